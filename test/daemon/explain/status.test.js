import { expect, onTestFinished, test } from "vitest";
import { reportOf } from "../../../src/cli/commands/status.ts";
import { serve } from "../../../src/util/http-server.ts";
import { fuzzyscale } from "../../support/cli.js";

const gatherer = {
  settings: { policy: "predictive", replicas: { min: 1, max: 32 }, slo: { latency: 2, attainment: 0.99 } },
  replicas: 12,
  ready: 10,
  budgetLeft: 1234.4,
  decision: {
    previous: 12,
    replicas: 14,
    traffic: { rate: 112.5, meanLatency: 0.523, lateShare: 0.0125 },
    proposal: { kind: "fixed", replicas: 20 },
    guards: [{ code: "cluster-full", before: 20, after: 14 }],
  },
};
const calc = {
  settings: { policy: "background", replicas: { min: 1, max: 7 }, slo: null },
  replicas: null,
  ready: null,
  budgetLeft: null,
  decision: {
    previous: null,
    replicas: 1,
    proposal: { kind: "hold", cause: "no-observation", replicas: 1 },
    guards: [],
  },
};
const node = {
  name: "pi-1",
  state: "hot",
  readings: "fresh",
  cpu: { used: 0.914 },
  memory: { used: null },
  temperature: 82.3,
};
const STATUS = {
  version: "1.0.0",
  dryRun: false,
  interval: 5,
  time: 1767600000,
  age: 1,
  stalled: false,
  faults: [],
  overrides: { calc: { kind: "pause", seconds: 600 } },
  targets: { gatherer, calc },
  nodes: [{ ...node, throttle: { underVoltage: false, throttled: true } }],
  capacity: { most: { replicas: null, cpu: 8, memory: 2 ** 31 }, taken: { replicas: 15, cpu: 7.5, memory: 2 ** 30 } },
};
const linesOf = (changes) => reportOf({ ...STATUS, ...changes }, 80).map(({ text }) => text);

test("a routing other than the default is named under its target", () => {
  const under = (routing, concurrency) =>
    linesOf({ targets: { gatherer: { ...gatherer, settings: { ...gatherer.settings, routing, concurrency } } } })[5];
  expect(under("shared-queue", 4)).toBe("  shared-queue routing, and a stated concurrency of 4");
  expect(under("round-robin", 1)).toBe("");
});

test("it tells why requests were late, whether that is an estimate, and what a replica can do", () => {
  const linesWith = (outcomes, more) => {
    const decision = { ...gatherer.decision, traffic: { ...gatherer.decision.traffic, ...outcomes }, ...more };
    const model = { description: "a replica takes at least 40/s; no limit seen yet" };
    return linesOf({ targets: { gatherer: { ...gatherer, decision, model } } });
  };
  expect(linesWith({ refusedShare: 0.01, failedShare: 0 }, { isLateEstimated: true }).slice(3, 8)).toEqual([
    "gatherer  predictive  10/12  1-32   113/s  523 ms / 2 s  ~1.25 %  1234",
    "  going to 14: capped at 14, its share of the cluster",
    "  late: 1 % refused, 0.25 % slow",
    "  a replica takes at least 40/s; no limit seen yet",
    "~ the late share is an estimate, as the objective is no bound of the histogram",
  ]);
  expect(linesWith({ failedShare: 0.01 })[5]).toBe("  late: 1 % failed, 0.25 % otherwise");
  expect(linesWith({ lateShare: 0, refusedShare: 0, failedShare: 0 })[5]).toMatch(/^ {2}a replica takes/);
});

test("targets, nodes and capacity fit 80 columns, and what is unknown is no zero", () => {
  expect(linesOf().slice(2)).toEqual([
    "TARGET    POLICY      READY  RANGE  LOAD   LATENCY/GOAL  LATE    BUDGET",
    "gatherer  predictive  10/12  1-32   113/s  523 ms / 2 s  1.25 %  1234",
    "  going to 14: capped at 14, its share of the cluster",
    "calc      background  -/-    1-7    -      -             -       -",
    "  calc is paused for 10 min",
    "  its policy proposes 1: nothing was observed, so holding 1 replica",
    "",
    "NODE  STATE  CPU   MEMORY  TEMPERATURE  THROTTLING",
    "pi-1  hot    91 %  -       82 °C        throttled",
    "capacity: 7.5 of 8 cores, 1 GiB of 2 GiB taken",
  ]);
});

test("an overspent budget is warned of, beside how the target is doing now", () => {
  const reportWith = (budgetLeft, traffic) => {
    const targets = { gatherer: { ...gatherer, budgetLeft, decision: { ...gatherer.decision, traffic } } };
    return reportOf({ ...STATUS, targets }, 80).slice(3, 5);
  };
  const inTime = { rate: 5, meanLatency: 0.1, lateShare: 0 };
  expect(reportWith(-2500.2, inTime)).toEqual([
    { text: expect.stringMatching(/ -2500$/), style: "yellow" },
    { text: "  in time now, but the error budget is overspent by 2500 requests", style: "yellow" },
  ]);
  expect(reportWith(-1, gatherer.decision.traffic)[1].text).toBe(
    "  late now, and the error budget is overspent by 1 request",
  );
  expect(reportWith(-7, null)[1].text).toBe("  the error budget is overspent by 7 requests");
  expect(reportWith(-0.4, inTime).map(({ style }) => style)).toEqual([undefined, "dim"]);
});

test.for([
  [{ state: "sound" }, "sound", undefined],
  [{ state: "sound", memory: { used: 0.99 } }, "low memory", "yellow"],
  [{ state: "hot", memory: { used: 0.9 } }, "hot, low memory", "yellow"],
  [
    { state: "sound", readings: "stopped" },
    "unknown",
    "yellow",
    "  its readings have stopped; its capacity counts in full",
  ],
  [{ state: "hot", readings: "stopped" }, "unknown", "yellow", "  its readings have stopped; it still counts as hot"],
  [
    { state: "sound", readings: "none" },
    "unknown",
    undefined,
    "  no agent has reported on it; its capacity counts in full",
  ],
  [{ state: "lost", readings: "stopped" }, "lost", "yellow"],
])("a node with %j is %s", ([changes, state, style, remark]) => {
  const [row, under] = reportOf({ ...STATUS, targets: {}, capacity: null, nodes: [{ ...node, ...changes }] }, 80).slice(
    5,
  );
  expect([row.text.split(/ {2,}/)[1], row.style, under?.text]).toEqual([state, style, remark]);
});

test("it says when it is a dry run, stale or stalled", () => {
  expect(linesOf({ dryRun: true })).toContain("  would go to 14: capped at 14, its share of the cluster");
  expect(linesOf({ age: 12 })[1]).toBe("stale: these figures are 12 s old");
  expect(linesOf({ age: 40, stalled: true })[1]).toMatch(/^stalled: the loop has not turned for 40 s/);
});

test("no control character in a name or a fault reaches the terminal", () => {
  const odd = "a\x1b[2J\x9b\r\u202e\nb";
  const text = linesOf({ faults: [odd], targets: { [odd]: calc }, nodes: [{ ...node, name: odd }] }).join("");
  expect(text).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(text.match(/a\ufffd\[2J/g)).toHaveLength(3);
});

test("in a pipe, --watch prints each round once, outlasts a restart, and ends at Ctrl-C", async () => {
  let status = STATUS;
  const { url, close } = await serve({ host: "127.0.0.1", port: 0 }, (_, response) =>
    status ? response.end(JSON.stringify(status)) : response.destroy(),
  );
  onTestFinished(() => close());
  const watch = fuzzyscale(["status", "--watch", "--url", url]);
  let text = "";
  watch.stdout.on("data", (chunk) => {
    text += chunk;
  });
  await expect.poll(() => text).toContain("gatherer");
  status = null;
  await expect.poll(() => text).toContain("still trying");
  status = { ...STATUS, time: null, targets: {} };
  await expect.poll(() => text).toMatch(/the daemon was away, and is back since .*\n.*no round yet/);
  watch.kill("SIGINT");
  expect(await watch).toMatchObject({ exitCode: 0, stderr: "" });
  expect(text.match(/^gatherer/gm)).toHaveLength(1);
  expect(text).not.toContain("\x1b");
});
