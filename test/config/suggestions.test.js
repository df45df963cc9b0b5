import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { readStack } from "../../src/adapters/platforms/openfaas/stack.ts";
import { loadConfig } from "../../src/config/config.ts";
import { isTarget, targetOfLabels } from "../../src/config/labels.ts";
import { loadCluster } from "../../src/setup/cluster/cluster-file.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratchFile } from "../support/files.js";

const app = (more = "") => `targets: [{ name: app, slo: { latency: 2s }, replicas: { max: 8 }, ${more} }]\n`;
const edited = (file, from, to) => scratchFile("edited.yml", readFileSync(file, "utf8").replace(from, to));

test.for([
  [`${app()}dry_run: true`, 'c.yml:2:1: dry_run: unknown key; did you mean "dryRun"?'],
  [`${app()}intervall: 2s\nwindwo: 3s`, /intervall: .*"interval"\?\n.*windwo: .*"window"\?$/],
  [app("fuzzy: { calmPeriode: 1h }"), 'targets[0].fuzzy.calmPeriode: unknown key; did you mean "calmPeriod"?'],
  [app("backgound: true"), 'backgound: unknown key; did you mean "background"?'],
  [app("policy: fuzy"), /policy: expected one of: .*; did you mean "fuzzy"\?/],
  [`${app()}platform: { type: swram }`, /platform.type: .*; did you mean "swarm"\?/],
  [`${app()}platform: { type: swarm, sockett: a }`, 'did you mean "socket"?'],
  [`${app()}api: { token: { fiel: a } }`, 'did you mean "file"?'],
  [app().replace("}]", "}, { name: b, replicas: { max: 2 }, group: { leader: apq } }]"), 'did you mean "app"?'],
])("a slip in the config gets a suggestion: %#", ([text, message]) => {
  expect(() => loadConfig(scratchFile("c.yml", text))).toThrow(message);
});

test.for([`${app()}colour: red`, app("fuzzy: { backgound: true }")])(
  "a key that is like none in its place gets no guess: %#",
  (text) => {
    expect(() => loadConfig(scratchFile("c.yml", text))).toThrow(/: unknown key; check its spelling and indentation$/);
  },
);

test("a mistyped key that is required is reported once as unknown", () => {
  const file = scratchFile("c.yml", app().replace("latency", "latancy").replace("replicas", "replica"));
  expect(() => loadConfig(file)).toThrow(/replicas: is required\n.*replica: unknown key; did you mean "replicas"\?$/);
});

test("slips in a cluster file and a net get suggestions", async () => {
  const cluster = (from, to) => () => loadCluster(edited("examples/cluster-3.yml", from, to));
  expect(cluster("subnet:", "subnett:")).toThrow('network.subnett: unknown key; did you mean "subnet"?');
  expect(cluster("role: manager", "role: manger")).toThrow('did you mean "manager"?');
  const { stderr } = await fuzzyscale(["simulate", edited("test/fixtures/net-v1.yml", "outputs:", "ouputs:")]);
  expect(stderr).toContain('ouputs: unknown key; did you mean "outputs"?');
});

test("a stack file's slips are warned of, and faas-cli's own keys are not", () => {
  const entry = "{ image: a, lang: node, handler: a, build_args: {}, enviroment: {}, limits: { memroy: 1M } }";
  const warnings = [];
  const [spec] = readStack(scratchFile("s.yml", `functions: { a: ${entry} }`), {}, (text) => warnings.push(text));
  expect(JSON.stringify(spec.limits)).toBe("{}");
  expect(warnings).toEqual([
    expect.stringContaining('functions.a: the key "enviroment" is ignored; did you mean "environment"?'),
    expect.stringContaining('functions.a.limits: the key "memroy" is ignored; did you mean "memory"?'),
  ]);
  expect(() => readStack(scratchFile("s.yml", "functions:\n  a: { imgae: a }"), {})).toThrow(
    's.yml:2:8: functions.a.imgae: unknown key; did you mean "image"?',
  );
});

test.for([
  [{ "fuzzyscale.slo.latancy": "2s" }, '"fuzzyscale.slo.latancy": unknown key; did you mean "latency"?'],
  [{ "fuzzyscale.backgrund": "true" }, 'did you mean "background"?'],
  [{ "fuzzyscale.slo.latency": "2s", "fuzzyscale.routing": "roundrobin" }, 'did you mean "round-robin"?'],
])("a mistyped label gets a suggestion, even the one that makes a target: %#", ([labels, message]) => {
  expect(isTarget({ name: "app", labels })).toBe(true);
  expect(targetOfLabels({ name: "app", labels }, 8)).toContain(message);
});

test("other labels make no target", () => {
  expect(isTarget({ name: "app", labels: { "fuzzyscale.concurrency": "2", "slo.latency": "1s" } })).toBe(false);
});
