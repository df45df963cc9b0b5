import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { parseDuration } from "../../src/util/time.ts";
import { scratchFile } from "../support/files.js";

const APP = `targets:
  - name: app
    policy: fuzzy
    slo: { latency: 2s }
    replicas: { min: 1, max: 8 }
`;

function problemIn(text) {
  const file = scratchFile("c.yml", text);
  try {
    return loadConfig(file);
  } catch (error) {
    expect(error.exitCode).toBe(2);
    return error.message.replaceAll(file, "c.yml");
  }
}

test("a target is a whole config; the rest has defaults, and paths start at the file", () => {
  const file = scratchFile("c.yml", APP);
  expect(loadConfig(file)).toEqual({
    dryRun: false,
    interval: 5,
    window: 20,
    capacity: { keepFree: 256 * 2 ** 20 },
    journal: { size: 128 * 2 ** 20, age: 14 * 86400 },
    targets: [
      {
        name: "app",
        policy: "fuzzy",
        routing: "round-robin",
        concurrency: 1,
        slo: { latency: 2, attainment: 0.99 },
        replicas: { min: 1, max: 8 },
        fuzzy: { adjustmentFactor: 0.1, calmPeriod: 3600, checkStepDown: true },
        hpa: { metric: "cpu", target: 0.8 },
        kpa: { metric: "concurrency", target: 0.7 },
        openfaasAlert: { threshold: 5, factor: 20 },
        metrics: {},
        stated: { routing: false, concurrency: false, policies: expect.any(Object) },
      },
    ],
    calibration: { history: 90 * 86400, minimum: 86400, schedule: "17 3 * * *" },
    state: { directory: join(dirname(file), "fuzzyscale-state") },
    api: { listen: { host: "127.0.0.1", port: 9470 } },
    log: { level: "info" },
  });
});

test("in a Windows code page a comment is passed over, and a value that would be garbled is refused", () => {
  const load = (text) => loadConfig(scratchFile("c.yml", Buffer.from(text, "latin1")));
  expect(load(`# Größe\n${APP}`).targets).toEqual(load(APP).targets);
  expect(() => load(`state: { directory: /srv/zähler }\n${APP}`)).toThrow(/c\.yml:1:21: .*save the file as UTF-8/);
});

test("a file saved on Windows, as UTF-16, reads the same", () => {
  const bytes = Buffer.from(`\ufeff${APP.replaceAll("\n", "\r\n")}`, "utf16le");
  expect(loadConfig(scratchFile("c.yml", bytes)).targets).toEqual(loadConfig(scratchFile("c.yml", APP)).targets);
});

test.for([
  ["", "c.yml:1:1: targets: is required"],
  [APP.replace("min: 1", "min: 9"), "c.yml:5:5: targets[0].replicas: min (9) is above max (8)"],
  [APP.replace("min: 1", "min: 0"), "c.yml:5:17: targets[0].replicas.min: must be at least 1"],
  [APP.replace("2s", "soon"), "c.yml:4:12: targets[0].slo.latency: expected a duration"],
  [APP.replace("2s", "0s"), "c.yml:4:12: targets[0].slo.latency: expected 1 ms to 24 h"],
  [APP.replace("2s", "2s, attainment: 99"), "attainment: expected a share between 0 and 1"],
  [APP.replace("policy: fuzzy", "policy: magic"), "c.yml:3:5: targets[0].policy: expected one of"],
  [APP.replace("slo:", "sla:"), "c.yml:4:5: targets[0].sla: unknown key"],
  [APP.replace("name: app", 'name: a"}'), "targets[0].name: expected a function name"],
  [APP + APP.replace("targets:\n", ""), "c.yml:6:5: targets[1].name: app is named twice"],
  [
    `${APP}  - { name: b, replicas: { max: 2 }, group: { leader: b } }`,
    "group.leader: expected a target that has a policy: app",
  ],
  [`${APP}calibration: { schedule: daily }`, "c.yml:6:16: calibration.schedule: expected a cron expression"],
  [`${APP}api: { listen: "localhost:99999" }`, "api.listen: expected an address"],
  [
    `${APP}    metrics: { queries: { rate: up } }\nmonitor: { type: scrape, url: "http://x" }`,
    "PromQL needs `monitor.type: prometheus`",
  ],
  [`${APP}interval: 1s\ninterval: 2s`, "c.yml:7:1: not valid YAML: Map keys must be unique"],
  [APP.replace("policy: ", "policy:\u00a0"), "no-break space"],
  ["targets:\n\t- a", "c.yml:2:1: not valid YAML: Tabs"],
])("a fault is named with its place: %#", ([text, problem]) => {
  expect(problemIn(text)).toContain(problem);
});

test.for([
  'platform: { type: openfaas, url: "http://x", password: hunter2 }',
  'platform: { type: openfaas, url: "http://admin:hunter2@x" }',
  'platform: { type: openfaas, url: "http://x", password: "hunter2 }',
  'platform: { type: openfaas, url: "http://x", password: *hunter2 }',
  "platform:\n  password: |hunter2",
])("a secret written into the file is refused and not repeated: %#", (section) => {
  expect(problemIn(APP + section)).toMatch(/^c\.yml(?!.*hunter2)/s);
});

test.for([
  ["350ms", 0.35],
  ["1m30s", 90],
  ["1.5 h", 5400],
  ["90d", 7776000],
  ["20", 20],
  ["-1s", null],
  ["1 fortnight", null],
  ["", null],
])("the duration %j is %j seconds", ([text, seconds]) => {
  expect(parseDuration(text)).toBe(seconds);
});

test("a minimum of history that can never be reached is refused", () => {
  const text = `calibration: { history: 1h, minimum: 1d }
targets: [{ name: app, policy: fuzzy, slo: { latency: 2s }, replicas: { max: 4 } }]`;
  expect(() => loadConfig(scratchFile("c.yml", text))).toThrow("c.yml:1:29: calibration.minimum: is longer than");
});

test("old Mac line ends are line ends", () => {
  expect(loadConfig(scratchFile("c.yml", `# mine\n${APP}`.replaceAll("\n", "\r"))).targets).toHaveLength(1);
});
