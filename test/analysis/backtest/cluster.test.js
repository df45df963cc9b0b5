import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Scheduler } from "../../../src/analysis/backtest/scheduler.ts";
import { SimulatedTarget } from "../../../src/analysis/backtest/simulated-target.ts";
import { ROUTINGS } from "../../../src/core/settings.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { onPhone } from "./phone.js";
import { csvOf, SERVICE, traceOf } from "./support.js";

test.for(ROUTINGS)("under %s, a replica that dies fails its requests, and the others carry on", (routing) => {
  const load = { times: [0, 1], values: [200, 0] };
  const service = { ...SERVICE, routing, concurrency: 2, serviceTime: 2, spread: 0, timeout: 1000 };
  const target = new SimulatedTarget({ service, load, seed: 1, latency: 1000, replicas: { initial: 2, max: 2 } });
  target.advance(1.5);
  target.kill(0);
  const { arrived, late, timedOut, completed } = target.counters();
  expect([timedOut, completed, target.ready]).toEqual([late, late, 1]);
  if (routing === "shared-queue") expect(late).toBe(2);
  else expect(late / arrived).toBeCloseTo(0.5, 0.7);
  target.advance(1000);
  expect(target.counters()).toMatchObject({ completed: arrived, late });
  expect(target.replicaSeconds).toBeCloseTo(1001.5);
});

function tenant() {
  const self = { count: 0, killed: 0, scale: (count) => Object.assign(self, { count }), kill: () => self.killed++ };
  return self;
}

test("replicas wait for room in the order of asking, and those of a lost node join the line", () => {
  const [a, b] = [tenant(), tenant()];
  const scheduler = new Scheduler({ nodes: 2, replicas: 5, outages: [{ node: 1, from: 10, to: 20 }] });
  const ask = (first, second) => scheduler.scale(new Map().set(a, first).set(b, second));
  ask(4, 3);
  ask(5, 3);
  expect([a.count, b.count]).toEqual([4, 1]);
  ask(3, 3);
  expect([a.count, b.count]).toEqual([3, 2]);
  scheduler.pass(10);
  expect([a.killed + b.killed, a.count + b.count, scheduler.due]).toEqual([3, 2, 20]);
  expect(scheduler.nodes.map(({ speed }) => speed)).toEqual([0, 1]);
  scheduler.pass(20);
  expect([a.count + b.count, scheduler.due]).toEqual([5, Infinity]);
});

/** `batch` has filled the cluster by the time that the load of `web` rises. The traces are a year apart. */
function threeTargets() {
  const common = { slo: { latency: 3 }, replicas: { min: 1, max: 12 } };
  const targets = [
    { name: "batch", ...common },
    { name: "web", priority: 5, ...common },
    { name: "calc", background: true, replicas: { min: 1, max: 4 } },
  ];
  const cwd = scratch({
    "c.yml": JSON.stringify({ targets }),
    "<b>.csv": csvOf(traceOf([...Array(5).fill(1), ...Array(15).fill(8)])),
    "batch.csv": csvOf(traceOf(Array(30).fill(20), 60, 1_735_689_600)),
  });
  const stated = ["--from", "start", "--service-time", "500ms", "--service-time", "batch=400ms", "--spread", "0.5"];
  const run = (...flags) => fuzzyscale(["backtest", "--config", "c.yml", ...stated, ...flags], { cwd });
  return { cwd, run };
}
const TRACES = ["--trace", "web=<b>.csv", "--trace", "batch=batch.csv"];

test("a cluster is replayed shared and first come, first served, and a lost node's room is not used", async () => {
  const { cwd, run } = threeTargets();
  const { stdout, stderr } = await run(...TRACES, "--nodes", "3", "--fail", "3@15m", "--json", "--out", "out");
  expect(stdout, stderr).not.toBe("");
  const { cluster, targets, arrangements } = JSON.parse(stdout);
  expect(cluster).toMatchObject({
    nodes: 3,
    replicas: 12,
    duration: 1200,
    failures: [{ node: 3, from: 900, to: 1200 }],
  });
  expect(targets.map(({ plant }) => plant.serviceTime)).toEqual([0.4, 0.5]);
  const [shared, firstCome] = arrangements;
  expect(shared.weightedLate).toBe(shared.targets[0].late + 5 * shared.targets[1].late);
  expect(shared.weightedLate).toBeLessThan(0.7 * firstCome.weightedLate);
  for (const one of arrangements) {
    const hours = [...one.targets, ...one.followers].reduce((sum, { replicaHours }) => sum + replicaHours, 0);
    // Replicas that drain are paid for, and take no room.
    expect(hours).toBeLessThan((1.05 * (12 * 15 + 8 * 5)) / 60);
  }
  const read = (name) => readFileSync(join(cwd, "out", name), "utf8");
  expect(read("targets.csv")).toContain(`shared,web,5,false,${shared.targets[1].late},`);
  expect(read("series.csv")).toContain("\nfirst-come,web,1767225600,");
  expect(read("report.html")).toContain(`<td>${shared.weightedLate}</td>`);
  expect(read("report.html")).not.toMatch(/<b>|NaN|undefined/);
});

test("it answers whether the nodes hold, with one lost too, on a page that fits a phone", async (context) => {
  const name = "a-function-with-a-name-too-long-for-a-phone";
  const target = { name, policy: "hpa", slo: { latency: 3 }, replicas: { min: 2, max: 8 } };
  const cwd = scratch({ "c.yml": JSON.stringify({ targets: [target] }), "t.csv": csvOf(traceOf(Array(20).fill(8))) });
  // The load keeps 3 replicas busy.
  const load = ["--trace", `${name}=t.csv`, "--scale", "1.5", "--service-time", "250ms", "--spread", "0"];
  const size = ["--nodes", "2", "--replicas-per-node", "2"];
  const { stdout } = await fuzzyscale(["backtest", "--config", "c.yml", ...load, ...size, "--out", "out"], { cwd });
  expect(stdout).toMatch(/^Yes, but with no node to spare: 2 nodes hold 1.5 times the load.*try --nodes 3/s);
  const page = readFileSync(join(cwd, "out", "report.html"), "utf8");
  expect(page).toContain("on 2 nodes, at 1.5 times the load</h1>");
  expect(await onPhone(context, page)).toEqual({ overflow: 0, costsShown: [true, true, true] });
});

test.for([
  [[...TRACES], "give its size with --nodes"],
  [["--nodes", "3", "--trace", "batch.csv"], "write NAME=FILE"],
  [["--nodes", "3", "--trace", "batch=batch.csv"], "add --trace web=FILE"],
  [["--nodes", "3", ...TRACES, "--startup", "wbe=5s"], 'unknown target "wbe"; targets with a policy: batch, web'],
  [["--nodes", "3", ...TRACES, "--fail", "4@1m"], "no node 4 among 3 nodes"],
  [["--nodes", "1", "--replicas-per-node", "2", ...TRACES], "the minimums come to 3 replicas"],
])("%j is refused", async ([flags, message]) => {
  const { exitCode, stdout, stderr } = await threeTargets().run(...flags);
  expect([exitCode, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(message);
});
