import { join } from "node:path";
import { expect, test } from "vitest";
import { readStack } from "../../../src/adapters/platforms/openfaas/stack.ts";
import { InputError } from "../../../src/util/errors.ts";
import { scratch, scratchFile } from "../../support/files.js";

const read = (text, environment = {}) => readStack(scratchFile("stack.yml", text), environment);
const app = (lines) => `functions:\n  app:\n    image: app\n    ${lines.replaceAll("\n", "\n    ")}\n`;

test("every deployment key is read, and build keys are ignored", () => {
  const keys = `lang: dockerfile
handler: ./app
fprocess: node main.mjs
namespace: edge
environment: { mode: http }
secrets: [mqtt]
labels: { com.openfaas.scale.min: 2 }
annotations: { topic: cars }
constraints: [node.role == worker]
limits: { memory: 64m, cpu: 250000000 }
requests: { memory: 32m }
readonly_root_filesystem: true`;
  expect(read(`version: 1.0\nprovider: { name: openfaas }\n${app(keys)}`)).toEqual([
    {
      service: "app",
      image: "app",
      envProcess: "node main.mjs",
      namespace: "edge",
      envVars: { mode: "http" },
      secrets: ["mqtt"],
      labels: { "com.openfaas.scale.min": "2" },
      annotations: { topic: "cars" },
      constraints: ["node.role == worker"],
      limits: { memory: "64m", cpu: "250000000" },
      requests: { memory: "32m" },
      readOnlyRootFilesystem: true,
    },
  ]);
});

test("values stay as they are written", () => {
  const [spec] = read(app("environment: { a: 1.10, b: 007, c: True, d: 12345678901234567890, e: }\nlabels:"));
  expect(spec.envVars).toEqual({ a: "1.10", b: "007", c: "True", d: "12345678901234567890", e: "" });
});

test("anchors and merge keys work", () => {
  const [spec] = read(`common: &common { a: 1, b: 2 }\n${app("environment: { <<: *common, b: 3 }")}`);
  expect(spec.envVars).toEqual({ a: "1", b: "3" });
});

test.for([
  [`\${SET}/x-\${SET}`, "1.10/x-1.10"],
  [`\${SET:-other}`, "1.10"],
  [`\${UNSET:-mqtt://broker:1883}`, "mqtt://broker:1883"],
  [`\${EMPTY:-other}`, "other"],
  [`a\${UNSET}\${toString}`, "a"],
  [`$\${SET} $share/$SET`, `\${SET} $share/$SET`],
  [`\${ODD}`, `x\n  b: "\${SET}" # $&`],
])("%s becomes %j", ([written, value]) => {
  const environment = { SET: "1.10", EMPTY: "", ODD: `x\n  b: "\${SET}" # $&` };
  expect(read(app(`environment:\n  a: ${written}`), environment)[0].envVars).toEqual({ a: value });
});

test("a function's name may come from a variable", () => {
  expect(read(`functions:\n  app-\${STAGE}: { image: app }`, { STAGE: "test" })[0].service).toBe("app-test");
});

test("environment files lie beside the stack, and the last one wins", () => {
  const directory = scratch({
    "stack.yml": app("environment: { a: 0, b: 0, c: 0 }\nenvironment_file: [one.yml, env/two.yml]"),
    "one.yml": "environment: { b: 1.0, c: 1 }",
    "env/two.yml": "environment: { c: 2 }",
  });
  expect(readStack(join(directory, "stack.yml"), {})[0].envVars).toEqual({ a: "0", b: "1.0", c: "2" });
});

test.for([
  ["", "stack.yml:1:1: functions: is required"],
  ["functions: [", "not valid YAML"],
  ["functions:\n  app: { lang: go }", "stack.yml:2:3: functions.app.image: is required"],
  [`functions:\n  app:\n    image: \${UNSET}`, "stack.yml:3:5: functions.app.image: is empty"],
  ["functions:\n  a/b: { image: x }", "expected a function name"],
  [app("environment: [a=1]"), "stack.yml:4:5: functions.app.environment: expected"],
  [app(`fprocess: \${A/x/y}`), `functions.app.fprocess: expected \${NAME} or`],
  [app(`fprocess: \${A:-\${B}}`), `functions.app.fprocess: expected \${NAME} or`],
  [app("readonly_root_filesystem: maybe"), "expected true or false"],
  [app("environment_file: [gone.yml]"), "gone.yml: cannot read it"],
])("the stack %j is refused with the place and the cause", ([text, message]) => {
  expect(() => read(text)).toThrow(InputError);
  expect(() => read(text)).toThrow(message);
});
