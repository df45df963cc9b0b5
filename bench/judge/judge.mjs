// Scores a policy through `fuzzyscale decide` against peers that were tuned in hindsight.
// Usage: node judge.mjs [--suite FILE] [--only REGEX] [--policy NAME] [--degraded | --routed] -- node dist/cli.js
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { cells, readSuite } from "./cells.mjs";
import { drive } from "./drive.mjs";
import { PEERS } from "./peers.mjs";
import { routed } from "./plant.mjs";

const { values: options, positionals: command } = parseArgs({
  allowPositionals: true,
  options: {
    suite: { type: "string", default: fileURLToPath(new URL("suite.json", import.meta.url)) },
    only: { type: "string", default: "" },
    policy: { type: "string", default: "predictive" },
    degraded: { type: "boolean", default: false },
    routed: { type: "boolean", default: false },
  },
});

const suite = readSuite(options.suite);
const view = options.routed ? "routed" : options.degraded ? "degraded" : (suite.view ?? "exact");
const target = suite.targets[view];
if (!target) throw new Error(`this suite has no marks for the ${view} view`);
const rows = cells(options.suite, suite)
  .filter(({ name }) => new RegExp(options.only).test(name))
  .map(({ name, plant, load }) => {
    const figures = suite.figures[name];
    const [peer] = Object.keys(PEERS)
      .filter((p) => figures[p])
      .sort((a, b) => figures[a].replicaHours - figures[b].replicaHours);
    const result = drive(command, options.routed ? routed(plant) : plant, load(), { policy: options.policy, view });
    const ratio = result.replicaHours / figures[peer].replicaHours;
    console.log(
      name.padEnd(38),
      `${(100 * result.lateShare).toFixed(2)} % late`.padStart(13),
      `(worst hour ${(100 * result.worstHour).toFixed(0)} %)`.padStart(18),
      `${result.replicaHours.toFixed(0)} replica-hours`.padStart(19),
      `${result.actionsPerHour.toFixed(0)} changes/h`.padStart(14),
      `  ${ratio.toFixed(2)} x ${peer}`,
    );
    return { ...result, ratio };
  });

const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
const holds = (row) => row.lateShare <= target.lateShare;
const held = rows.filter(holds).length;
// A cell that misses the objective earns no credit for being cheap.
const meanRatio = Math.exp(mean(rows.map((row) => Math.log(holds(row) ? row.ratio : Math.max(1, row.ratio)))));
const worstRatio = Math.max(...rows.map((row) => row.ratio));
const actionsPerHour = mean(rows.map((row) => row.actionsPerHour));
console.log(
  `objective held in ${held} of ${rows.length} cells; cost ${meanRatio.toFixed(3)} x the best tuned peer (worst ${worstRatio.toFixed(2)}); ${actionsPerHour.toFixed(0)} changes/h`,
);
const met =
  held === rows.length &&
  meanRatio <= target.meanRatio &&
  worstRatio <= target.worstRatio &&
  actionsPerHour <= target.actionsPerHour;
process.exitCode = met ? 0 : 1;
