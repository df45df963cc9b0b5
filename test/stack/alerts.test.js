import { readFileSync } from "node:fs";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { createMetrics } from "../../src/daemon/metrics.ts";
import { routerMetrics } from "../../src/provider/router/metrics.ts";
import { packagePath } from "../../src/util/files.ts";
import { scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";

const FILE = packagePath("stack/alerts.yml");
const { rules } = parse(readFileSync(FILE, "utf8")).groups[0];
const app = (name, labels = "") => `fuzzyscale_${name}{job="fuzzyscale",target="app"${labels}}`;
const calls = (outcome) => `fuzzyscale_router_calls_total{job="provider",function_name="app",outcome="${outcome}"}`;
const own = (name) => `${name}{job="fuzzyscale"}`;

/** Each series as its first value and its step per minute. A write or a call fails now and then, and a small debt is owed. */
const WELL = {
  [own("up")]: "1+0",
  'up{job="provider"}': "1+0",
  [calls("ok")]: "0+1000",
  [calls("refused")]: "0+5",
  [own("fuzzyscale_steps_total")]: "0+12",
  [own("fuzzyscale_faults")]: "0+0",
  [own("fuzzyscale_reload_failed")]: "0+0",
  [app("conflict")]: "0+0",
  [app("paused")]: "0+0",
  [app("cluster_full")]: "0+0",
  [app("replicas_desired")]: "3+0",
  [app("replicas_requested")]: "3+0",
  [app("scalings_total", ',result="failed"')]: "0+1",
  [app("error_budget_left_requests")]: "-10+0",
  [app("error_budget_daily_requests")]: "1000+0",
};
const CAUSES = {
  FuzzyscaleDown: { [own("up")]: "0+0" },
  FuzzyscaleStalled: { [own("fuzzyscale_steps_total")]: "7+0" },
  FuzzyscaleFault: { [own("fuzzyscale_faults")]: "2+0" },
  FuzzyscaleReloadFailed: { [own("fuzzyscale_reload_failed")]: "1+0" },
  FuzzyscaleConflict: { [app("conflict")]: "1+0" },
  FuzzyscaleCannotScale: { [app("replicas_desired")]: "6+0" },
  FuzzyscaleBlind: { [app("replicas_requested")]: null },
  FuzzyscaleClusterFull: { [app("cluster_full")]: "1+0" },
  FuzzyscaleObjectiveOutOfReach: { [app("obstacle", ',obstacle="maximum-too-low"')]: "1+0" },
  FuzzyscaleBudgetOverspent: { [app("error_budget_left_requests")]: "-300+0" },
  FuzzyscaleLeftOverridden: { [app("pinned_replicas")]: "3+0" },
  FuzzyscaleProviderDown: { 'up{job="provider"}': "0+0" },
  FuzzyscaleCallsRefused: { [calls("refused")]: "0+20" },
};

function scenario(change, firing, minutes) {
  const series = Object.entries({ ...WELL, ...change }).filter(([, values]) => values);
  return {
    interval: "1m",
    input_series: series.map(([name, values]) => ({ series: name, values: `${values}x${minutes}` })),
    promql_expr_test: [
      {
        // A gateway would scale on one that names a function.
        expr: 'count by (alertname, function_name) (ALERTS{alertstate="firing"})',
        eval_time: `${minutes}m`,
        exp_samples: firing.map((name) => ({ labels: `{alertname="${name}"}`, value: 1 })),
      },
    ],
  };
}

test("each alert fires on its own cause alone, and none while all is well", async (context) => {
  const tests = rules.map(({ alert, for: wait }) => scenario(CAUSES[alert], [alert], wait === "1d" ? 1445 : 35));
  const file = scratchFile("test.yml", stringify({ rule_files: [FILE], tests: [scenario({}, [], 35), ...tests] }));
  expect((await execa(needProgram(context, "promtool"), ["test", "rules", file])).stdout).toContain("SUCCESS");
});

test("the alerts use only metrics that the daemon or the router has, and the manual lists them", () => {
  const { registry } = createMetrics({}, {});
  routerMetrics(registry);
  const used = rules.flatMap(({ expr }) => expr.match(/fuzzyscale_\w+/g) ?? []);
  expect(used.filter((name) => !registry.getSingleMetric(name))).toEqual([]);
  const manual = readFileSync(packagePath("docs/operations.md"), "utf8");
  expect(rules.filter(({ alert }) => !manual.includes(`\`${alert}\``))).toEqual([]);
});
