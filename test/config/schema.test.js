import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { PATTERNS, partsOf } from "../../scripts/json-schemas.ts";
import { loadConfig } from "../../src/config/config.ts";
import { CONFIG_KEYS } from "../../src/config/descriptions.ts";
import { BYTES_HINT, bytes } from "../../src/config/values.ts";
import { CLUSTER_KEYS } from "../../src/setup/cluster/cluster-file.ts";
import { DURATION_HINT, parseDuration } from "../../src/util/time.ts";
import { scratchFile } from "../support/files.js";
import { faultsBy, shipped } from "./schemas.js";

const read = (file) => parse(readFileSync(file, "utf8"));
const APP = { name: "App.v2", slo: { latency: "2s" }, replicas: { max: 8 } };
const withTarget = (more) => ({ targets: [{ ...APP, ...more }] });
const load = (config) => loadConfig(scratchFile("c.yml", stringify(config)));

test("the example configs and the manual's are valid", () => {
  const blocks = readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .flatMap((name) => [...readFileSync(`docs/${name}`, "utf8").matchAll(/```yaml\n(.*?)```/gs)])
    .filter(([, text]) => /^(monitor|platform|targets):/m.test(text))
    .map(([, text]) => parse(text));
  expect(blocks.length).toBeGreaterThan(3);
  for (const config of [read("examples/traffic.yml"), read("stack/fuzzyscale.yml"), ...blocks])
    expect(faultsBy("config", config), stringify(config)).toEqual([]);
});

test.for([
  withTarget({}),
  withTarget({ slo: { latency: 0.5 }, fuzzy: { calmPeriod: "never" }, reservation: { memory: "1gb" } }),
  { ...withTarget({}), api: { listen: 0, token: { env: "T" } }, platform: { type: "swarm" }, dryRun: true },
  { targets: [APP, { name: "b", replicas: { min: 0, max: 2 }, group: { leader: APP.name } }] },
  { discovery: {} },
])("what the loader takes is valid: %#", (config) => {
  expect(() => load(config)).not.toThrow();
  expect(faultsBy("config", config)).toEqual([]);
});

test.for([
  { ...withTarget({}), intervall: "1s" },
  { ...withTarget({}), interval: "soon" },
  { ...withTarget({}), dryRun: "yes" },
  { ...withTarget({}), capacity: { keepFree: "lots" } },
  { ...withTarget({}), platform: { type: "openfaas" } },
  { ...withTarget({}), platform: { type: "swarm", namespace: "a" } },
  { ...withTarget({}), api: { token: "hunter2" } },
  withTarget({ slo: undefined }),
  withTarget({ slo: {} }),
  withTarget({ slo: { latency: [1] } }),
  withTarget({ slo: { latency: 1, attainment: 99 } }),
  withTarget({ name: "a b" }),
  withTarget({ policy: "magic" }),
  withTarget({ replicas: { min: 0, max: 2 } }),
  withTarget({ replicas: { max: 2.5 } }),
  withTarget({ background: true }),
  withTarget({ schedules: [{ start: "0 7 * * *", min: 2 }] }),
])("what the loader refuses for its shape is invalid: %#", (config) => {
  expect(() => load(config)).toThrow("c.yml:");
  expect(faultsBy("config", JSON.parse(JSON.stringify(config)))).not.toEqual([]);
});

test("the example cluster files are valid, and a mistyped one is not", () => {
  for (const file of ["examples/cluster-3.yml", "examples/cluster-8.yml", "test/fixtures/cluster-v1.yml"])
    expect(faultsBy("cluster", read(file))).toEqual([]);
  for (const slip of [{ version: 2 }, { usr: "a" }, { nodes: [{ name: "a", role: "boss" }] }])
    expect(faultsBy("cluster", { ...read("examples/cluster-3.yml"), ...slip })).not.toEqual([]);
});

test.for([
  ["config", CONFIG_KEYS],
  ["cluster", CLUSTER_KEYS],
])("each key of the %s has a description, and each description a key", ([name, descriptions]) => {
  const keys = [...partsOf(shipped(name))].filter(({ isKey }) => isKey);
  expect(keys.filter(({ json }) => !/^\S.*\.$/.test(json.description ?? "")).map(({ path }) => path)).toEqual([]);
  expect(keys.map(({ path }) => path)).toEqual(expect.arrayContaining(Object.keys(descriptions)));
});

test("writing out the schema's defaults changes nothing", () => {
  const filled = withTarget({});
  const fill = (value, { properties = {} }) => {
    for (const [key, inner] of Object.entries(properties)) {
      value[key] ??= structuredClone(inner.default);
      if (value[key] && inner.properties) fill(value[key], inner);
    }
  };
  const schema = shipped("config");
  filled.targets = structuredClone(filled.targets);
  fill(filled, schema);
  fill(filled.targets[0], schema.properties.targets.items.anyOf[0]);
  expect(filled).toMatchObject({ interval: "5s", targets: [{ policy: "predictive", fuzzy: { calmPeriod: "1h" } }] });
  expect({ ...load(filled), state: null }).toEqual({ ...load(withTarget({})), state: null });
});

test.for([
  [DURATION_HINT, (text) => parseDuration(text) !== null, ["s", "ms", "m", "min", "h", "d", "w", "y"]],
  [BYTES_HINT, (text) => bytes.safeParse(text).success, ["k", "MiB", "gb", "G", "i", "B", "T"]],
])("the pattern for %s agrees with its parser", ([hint, isParsed, units]) => {
  const parts = fc.array(fc.constantFrom("1", "20", "0.5", ".", " ", "-", ...units), { maxLength: 5 });
  const pattern = new RegExp(PATTERNS[hint], "u");
  const agrees = (some) => void expect(pattern.test(some.join("")), some.join("")).toBe(isParsed(some.join("")));
  fc.assert(fc.property(parts, agrees), { numRuns: 2000 });
});

test("no command carries the descriptions", () => {
  const chunks = readdirSync("dist").filter((name) => /\.m?js$/.test(name));
  const code = chunks.map((name) => readFileSync(`dist/${name}`, "utf8")).join("");
  expect(Object.values(CONFIG_KEYS).filter((text) => text.length > 50 && code.includes(text))).toEqual([]);
});
