import { expect, test } from "vitest";
import { clusterVerdicts } from "../../../src/analysis/backtest/output/cluster-verdicts.ts";
import { briefInputRows } from "../../../src/analysis/backtest/output/inputs.ts";
import { briefScoreTable, worstHourText } from "../../../src/analysis/backtest/output/tables.ts";
import { verdicts } from "../../../src/analysis/backtest/output/verdicts.ts";
import { inputsReportOf } from "../../../src/analysis/backtest/report.ts";
import { textOf } from "../../../src/util/terminal.ts";
import { scenarioFor, WAVES } from "./support.js";

/** An hour, on 1 to 12 replicas. */
const scenario = scenarioFor(WAVES);
const size = (replicas) => ({ replicas, nodes: Math.ceil(replicas / 4) });

function row(policy, replicaHours, more = {}) {
  const settings = { ...(policy.includes(":") && { "hpa.target": 0.8 }), "replicas.min": 1 };
  return { policy, replicaHours, settings, holds: true, lateShare: 0, worstHour: 0, leastMinimum: null, ...more };
}

function reportOf(policies, fixed, more = {}) {
  const plan = { replicasPerNode: 4, peak: size(9), typical: size(4), fixed: size(fixed) };
  const seeds = { depends: false, overtaken: null, checks: [] };
  return { ...inputsReportOf(scenario), policies, shown: policies, plan, obstacle: null, seeds, ...more };
}

const raised = { holds: false, leastMinimum: { replicas: 2, replicaHours: 4 } };

test.for([
  [[row("predictive", 5), row("hpa:cpu", 6)], 8, /^predictive holds .* fewest replica-hours, 5. Next is hpa:cpu, on 6/],
  [[row("predictive", 5), row("hpa:cpu", 3, raised)], 8, /^hpa:cpu with replicas.min 2 holds .* fewest .*, 4\./],
  [[row("predictive", 5), row("hpa:cpu", 5.02), row("fuzzy", 6)], 8, /^A tie: predictive and hpa:cpu hold .* fuzzy/],
  [[row("predictive", 5)], 3, /^Scaling saved nothing here: a fixed count of 3 replicas .* on 3 replica-hours.$/],
  [[row("predictive", 1), row("fuzzy", 2), row("fixed", 1)], 1, /^No autoscaler is needed.* ties with predictive.$/],
])("the verdict names the cheapest way to hold, and a tie as a tie: %#", ([policies, fixed, verdict]) => {
  expect(verdicts(reportOf(policies, fixed))[0]).toMatch(verdict);
});

test("the verdict owns up to assumed values, to untuned peers and to a peak above the maximum", () => {
  const said = (fixed, more) => verdicts(reportOf([row("hpa:cpu", 5)], fixed, more)).join("\n");
  expect(said(8)).toMatch(/untuned.*--tune/);
  expect(said(8)).not.toMatch(/assumed|maximum/);
  expect(said(8, { tune: true }) + said(1)).not.toContain("--tune");
  expect(said(8, { assumed: { "--objective": "5s" } })).toContain("rests on an assumed objective;");
  expect(said(8, { replicas: { min: 1, max: 8 } })).toContain("above the maximum of 8");
});

test("the worst hour is never shown below the whole run", () => {
  expect([0.7, 0.9].map((worstHour) => worstHourText({ lateShare: 0.814, worstHour }))).toEqual(["≥ 81.4 %", "90 %"]);
});

test("at 80 columns nothing is lost or too long, and in a pipe no line is broken", () => {
  const tuned = { tuned: true, settings: { "openfaasAlert.threshold": 0.0123, "replicas.min": 12 } };
  const policies = [row("kpa:concurrency", 1234, { lateShare: 0.000123 }), row("openfaas-alert", 5, tuned)];
  const report = reportOf(policies, 8, { assumed: { "--service-time": "1s", "--objective": "10s" } });
  const labels = [...briefInputRows(report), ["Gaps", "a long remark ".repeat(9).trim()]];
  const blocks = [{ labels }, { table: briefScoreTable(report) }, { prose: verdicts(report) }];
  const [screen, pipe] = [80, Infinity].map((width) => textOf(blocks, width));
  expect(screen.split("\n").filter((line) => line.length > 80)).toEqual([]);
  expect(screen.split(/\s+/)).toEqual(pipe.split(/\s+/));
  expect(pipe.split("\n")).toEqual(expect.arrayContaining(verdicts(report)));
});

function clusterSays(holds, withNodeLost, target = {}, peakNeed = 22) {
  const inputs = inputsReportOf({ ...scenario, scale: 1.5 });
  const run = (answer) => ({ weightedLate: 0, targets: [{ name: "web", holds: answer !== "no", lateShare: 0.04 }] });
  return clusterVerdicts({
    answer: { holds, withNodeLost },
    cluster: { nodes: 4, replicas: 16, duration: 3600, failures: [], sizedBy: "assumption" },
    targets: [{ ...inputs, name: "web", obstacle: null, ...target }],
    peakNeed,
    arrangements: [run(holds), run(holds)],
    nodeLost: run(withNodeLost),
    seeds: { shared: null, nodeLost: null },
  }).join("\n");
}

test.for([
  [
    ["yes", "yes"],
    /^Yes: 4 nodes hold 1.5 times the load, even with one node lost\..*assumes that a node holds 4 .*Only 1 h/s,
  ],
  [["yes", "no"], /^Yes, but with no node to spare.*With one node lost web is 4 % late; try --nodes 7/s],
  [["yes", "depends"], /^Yes: .* with one node lost it is too close to call/],
  [["depends", "depends", {}, 8], /^Enough nodes: 4 nodes have room .* depend on the seed/],
  [["depends", "no"], /^Too close to call: .* depend on the seed/],
  [["no", "no"], /^No: 4 nodes do not hold 1.5 times the load, since web misses.*try --nodes 6/s],
  [
    ["no", "no", { obstacle: { cause: "maximum", replicas: 15 } }],
    /^No, and more nodes alone would not help.*peak needs 15 replicas, and its replicas.max is 12/s,
  ],
  [["yes", "yes", { assumed: { "--service-time": "40ms" } }], /^Cannot tell .* --service-time web=TIME/],
])("the answer for a cluster comes first, and says what to do: %j", ([given, said]) => {
  expect(clusterSays(...given)).toMatch(said);
});
