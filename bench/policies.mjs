import { existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { execa } from "execa";
import { mean, root } from "./support.mjs";

export const method = `The step, called directly, on the 21 cells of the judging suite in bench/judge: seven traces on three plants, two days
each. Cost is replica-hours against the cell's best peer as tuned in hindsight, in geometric mean. With no history, the
first hour is not scored. The parts are left out on seven of the cells: each trace once, with the plants in turn.`;

const PARTS = [
  "blending the averages",
  "the trend rules",
  "regimes",
  "seasonality",
  "the unannounced jump",
  "the backlog's risk",
  "the cost of a move",
  "dearer moves on restless load",
  "price feedback",
  "the base price's drift",
  "a reserve that grows",
  "warm start",
];
const VARIANTS = {
  predictive: {},
  "predictive, no history": { history: false },
  fuzzy: { policy: "fuzzy" },
  "openfaas-alert": { policy: "openfaas-alert" },
  "with every part": { sample: true },
  ...Object.fromEntries(PARTS.map((part) => [`without ${part}`, { part, sample: true }])),
};
const PEERS = ["hpa-cpu", "hpa-rps", "kpa-concurrency", "kpa-rps", "fixed"];

async function trial(variant) {
  const { stdout } = await execa(process.execPath, [root("bench/policies-trial.mjs"), JSON.stringify(variant)]);
  return stdout.split("\n").map((line) => JSON.parse(line));
}

export async function* run() {
  if (!existsSync(root("../shared/traces/load")))
    return yield { label: "skipped", figure: "../shared/traces is absent" };
  const file = root("bench/judge/suite.json");
  const { figures, targets } = JSON.parse(readFileSync(file, "utf8"));
  const bestIn = (name) => Math.min(...PEERS.map((peer) => figures[name][peer]?.replicaHours ?? Infinity));
  function rowOf(label, cells) {
    const held = cells.filter(({ lateShare }) => lateShare <= targets.exact.lateShare).length;
    const ratios = cells.map(({ name, replicaHours }) => replicaHours / bestIn(name));
    const cost = Math.exp(mean(ratios.map(Math.log)));
    const latest = 100 * Math.max(...cells.map(({ lateShare }) => lateShare));
    const changes = mean(cells.map(({ actionsPerHour }) => actionsPerHour));
    const figure = `holds ${held} of ${cells.length}, at most ${latest.toFixed(2)} % late, cost ${cost.toFixed(3)} (worst ${Math.max(...ratios).toFixed(2)}), ${changes.toFixed(0)} changes/h  `;
    if (label !== "predictive") return { label, figure };
    const { meanRatio } = targets.exact;
    return { label, figure, target: `holds all, at ${meanRatio}`, met: held === cells.length && cost <= meanRatio };
  }
  for (const peer of [...PEERS, "hpa-cpu-at-70", "clairvoyant"]) {
    yield rowOf(
      `${peer}, as the suite gives it`,
      Object.entries(figures).map(([name, all]) => ({ name, ...all[peer] })),
    );
  }
  const variants = Object.entries(VARIANTS);
  while (variants.length > 0) {
    const batch = variants.splice(0, availableParallelism());
    yield* await Promise.all(batch.map(async ([label, variant]) => rowOf(label, await trial(variant))));
  }
}
