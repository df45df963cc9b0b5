import { setImmediate } from "node:timers/promises";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { configSchema } from "../../src/config/config.ts";
import { adoptPastLoad, createKnowledge, knowledgeOf, needsPastTraffic } from "../../src/core/knowledge.ts";
import { startCalibrating } from "../../src/daemon/calibrator.ts";
import { Faults } from "../../src/daemon/faults.ts";
import { Routings } from "../../src/daemon/router.ts";
import { DAY, prometheusMonitor } from "../adapters/monitors/support.js";
import { fakeCluster, target } from "./support.js";

vi.mock("../../src/core/knowledge.ts", async (original) => ({ ...(await original()), adoptPastLoad: vi.fn() }));

/** The first pass over `app`, which is predictive, and `other`, which is not. */
async function calibrated(
  cluster,
  { minimum = 0, interval = 0.005, pastTraffic, status, knowledge = createKnowledge() } = {},
) {
  adoptPastLoad.mockClear();
  const log = pino({ level: "silent" });
  const stop = new AbortController();
  const { targets } = configSchema("/").parse({
    targets: [{ ...target("app"), policy: "predictive" }, target("other")],
  });
  const context = {
    config: { interval, calibration: { history: 90 * DAY, minimum, schedule: "0 0 29 2 *" } },
    targets: new Map(targets.map((each) => [each.name, { ...each, metrics: { ...each.metrics, preset: "openfaas" } }])),
    monitor: { ...prometheusMonitor(cluster.config.monitor.url), pastTraffic },
    platform: { status },
    routings: new Routings(),
    log,
    faults: new Faults(log, () => 0),
    journal: { amend: vi.fn() },
    stopping: stop.signal,
  };
  const calibrate = vi.spyOn(context.monitor, "calibrate");
  const history = vi.spyOn(context.monitor, "history");
  const { firstPass, stopped, noteRound, add } = startCalibrating(context, knowledge);
  onTestFinished(() => {
    stop.abort();
    return stopped;
  });
  await firstPass;
  return {
    knowledge,
    calibrate,
    history,
    noteRound,
    add,
    faults: context.faults,
    learned: knowledgeOf(knowledge, "app").learned,
  };
}

test("a predictive target, and no other, is given its last 15 days", async () => {
  const { knowledge } = await calibrated(await fakeCluster());
  expect(adoptPastLoad).toHaveBeenCalledOnce();
  const [given, name, { times, step }] = adoptPastLoad.mock.calls[0];
  expect(given).toBe(knowledge);
  expect(name).toBe("app");
  expect((times.length * step) / DAY).toBeCloseTo(15, 2);
  expect((Date.now() / 1000 - times[0]) / DAY).toBeCloseTo(15, 2);
});

test("history too short for a calibration is still given", async () => {
  const { learned } = await calibrated(await fakeCluster(), { minimum: Infinity });
  expect(learned.calibration).toBeNull();
  expect(adoptPastLoad).toHaveBeenCalledOnce();
});

test("no history is no fault", async () => {
  const { faults } = await calibrated(await fakeCluster({ history: false }));
  expect(adoptPastLoad).not.toHaveBeenCalled();
  expect(faults.current()).toEqual([]);
});

test("a failed fetch is a fault that leaves the calibration, and it alone is tried again", async () => {
  const cluster = await fakeCluster({ down: ["query_range"] });
  const { faults, learned, calibrate } = await calibrated(cluster);
  expect(faults.current()).toEqual([
    expect.stringMatching(/^cannot fetch the past load of app: cannot reach Prometheus/),
  ]);
  expect(learned.calibration).toMatchObject({ median: 50 });

  cluster.down = [];
  await expect.poll(() => faults.current()).toEqual([]);
  expect(adoptPastLoad).toHaveBeenCalledOnce();
  expect(calibrate.mock.calls.map(([{ name }]) => name)).toEqual(["app", "other"]);
});

test("a failed fetch is tried again in the round in which the traffic is read again, and not in every round", async () => {
  const cluster = await fakeCluster({ down: ["query_range"] });
  const { faults, noteRound, history } = await calibrated(cluster, { interval: 60 });
  const round = (traffic) => noteRound({ targets: { app: { decision: { traffic } } } });
  round({ rate: 1 });
  await expect(history.mock.results[1].value).rejects.toThrow();
  await setImmediate();
  round({ rate: 1 });
  round(null);
  expect(history).toHaveBeenCalledTimes(2);

  cluster.down = [];
  round({ rate: 1 });
  await expect.poll(() => faults.current()).toEqual([]);
  expect(adoptPastLoad).toHaveBeenCalledOnce();
});

const MINUTE = { span: 60, ready: 2, rate: 25, throughput: 25, meanLatency: 0.2, servedLatency: 0.2, lateShare: 0 };
const routed = async () => ({ replicas: 2, ready: 2, routing: "shared-queue", concurrency: 4 });

test("a target with no evidence learns from its past traffic, once, and under the platform's routing", async () => {
  const [cluster, pastTraffic] = [await fakeCluster(), vi.fn(async () => Array(30).fill(MINUTE))];
  const { knowledge, add } = await calibrated(cluster, { pastTraffic, status: routed });
  expect(pastTraffic.mock.calls.map(([one]) => one)).toMatchObject(
    ["app", "other"].map((name) => ({ name, routing: "shared-queue", concurrency: 4 })),
  );
  expect(needsPastTraffic(knowledge, "app")).toBe(false);
  add("app");
  await calibrated(cluster, { pastTraffic, status: routed, knowledge });
  expect(pastTraffic).toHaveBeenCalledTimes(2);
});

test("the past traffic waits for the platform, and a failed fetch is a fault until it is made up for", async () => {
  const status = vi.fn().mockRejectedValue(new Error("no answer"));
  const pastTraffic = vi.fn().mockRejectedValue(new Error("too slow"));
  const { knowledge, faults } = await calibrated(await fakeCluster(), { pastTraffic, status });
  expect(pastTraffic).not.toHaveBeenCalled();
  status.mockImplementation(routed);
  await expect.poll(() => faults.current()).toContain("cannot fetch the past traffic of app: too slow");
  pastTraffic.mockResolvedValue(Array(30).fill(MINUTE));
  await expect.poll(() => faults.current()).toEqual([]);
  expect(needsPastTraffic(knowledge, "app")).toBe(false);
});
