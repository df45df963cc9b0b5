import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadConfig } from "../../src/config/config.ts";
import { targetOfLabels } from "../../src/config/labels.ts";
import { scratchFile } from "../support/files.js";
import { faultsBy } from "./schemas.js";

const load = (text) => loadConfig(scratchFile("fuzzyscale.yml", text));
const CONFIG = `defaults:
  slo: { latency: 2s, attainment: 0.95 }
  replicas: { max: 6 }
  scaleToZero: { after: 15m }
targets:
  - name: plain
  - { name: own, slo: { latency: 500ms }, replicas: { min: 2 } }
  - { name: member, group: { leader: plain } }
  - { name: spare, background: true, replicas: { min: 0 } }
`;

test("a target takes each key that it does not state, if it can have it", () => {
  const [plain, own, member, spare] = load(CONFIG).targets;
  expect(plain).toMatchObject({ slo: { latency: 2, attainment: 0.95 }, scaleToZero: { after: 900 } });
  expect(own).toMatchObject({ slo: { latency: 0.5, attainment: 0.95 }, replicas: { min: 2, max: 6 } });
  expect(member).not.toHaveProperty("slo");
  expect(spare).toEqual({ name: "spare", background: true, replicas: { min: 0, max: 6 } });
});

test("labels win over the defaults, and those over discovery's maximum", () => {
  const { defaults } = load(CONFIG);
  const described = (labels, given) =>
    targetOfLabels({ name: "a", labels: { "fuzzyscale.slo.latency": "1s", ...labels } }, 8, given);
  expect(described({}, defaults)).toMatchObject({ slo: { latency: 1, attainment: 0.95 }, replicas: { max: 6 } });
  expect(described({ "com.openfaas.scale.max": "3" }, defaults).replicas.max).toBe(3);
  expect(described({}).replicas.max).toBe(8);
});

test.for([
  ["2s,", "2 sec.,", /^[^\n]*:2:\d+: defaults\.slo\.latency: expected a duration[^\n]*$/],
  ["scaleToZero", "scaleTozero", /^[^\n]*:4:\d+: defaults\.scaleTozero: unknown key.*scaleToZero[^\n]*$/],
  ["latency: 2s, ", "", /targets.*slo\.latency: /],
  ["min: 2", "min: 7", /:7:\d+: .*min \(7\) is above max \(6\)/],
])("with %s as %s, the error names its place once", ([from, to, message]) => {
  expect(() => load(CONFIG.replace(from, to))).toThrow(message);
});

test("an editor takes the defaults, and asks for a target's own keys only without them", () => {
  const config = parse(CONFIG);
  expect(faultsBy("config", config)).toEqual([]);
  expect(faultsBy("config", { ...config, defaults: { slo: { latncy: 1 } } })).not.toEqual([]);
  expect(faultsBy("config", { targets: config.targets })).toContainEqual(expect.stringContaining("'slo'"));
});
