import { existsSync } from "node:fs";
import { importSource, root, sum } from "./support.mjs";

const TARGETS = [
  { name: "nasa95", file: "nasa95_1min.csv", priority: 4 },
  { name: "clarknet95", file: "clarknet95_1min.csv", priority: 2 },
  { name: "road_dodgers", file: "road_dodgers_5min.csv", priority: 1 },
];
const MAX_REPLICAS = 32;
/** The judge's `paper` plant, at a peak that keeps 14 replicas busy. */
const PAPER = { peak: 42, serviceTime: 1 / 3, spread: 1, startup: 20, objective: 2, interval: 2 };
const PERCENTILE = 0.8;

export const method = `${TARGETS.map(({ name, priority }) => `${name} (priority ${priority})`).join(", ")}: the last two days, on the judge's
paper plant under predictive, in a cluster that holds the 80th percentile of their combined replicas when it has no limit.
Figures are priority-weighted late requests, then each target's late share. All runs meet the same arrivals.`;

const source = await importSource(
  "src/analysis/backtest/target-scenario.ts",
  "src/analysis/backtest/scenario.ts",
  "src/analysis/backtest/scheduler.ts",
  "src/analysis/backtest/replay.ts",
  "src/analysis/backtest/simulated-target.ts",
  "src/analysis/backtest/load.ts",
  "src/traces/read-trace.ts",
);

const scoresOf = ({ targets }) => targets.map(({ score }) => score);
const weighted = (scores) => sum(scores.map((score, i) => TARGETS[i].priority * score.lateShare * score.requests));

async function scenariosOf() {
  const scenarios = TARGETS.map(async ({ name, file, priority }, index) => {
    const trace = await source.readTrace(root(`../shared/traces/load/${file}`), {}, () => {});
    const parts = source.split(trace, { from: { back: 2 * 86400 }, history: 90 * 86400 });
    const inputs = source.inputsOf(parts, { ...PAPER, replicas: { min: 1, max: MAX_REPLICAS }, seed: 1 + index }, null);
    return source.withDemand({ ...inputs, target: { ...inputs.target, name, priority, policy: "predictive" } });
  });
  return source.sideBySide(await Promise.all(scenarios));
}

function together(scenarios, replicas, arrangement, onDecision) {
  const cluster = { nodes: 1, replicas, outages: [] };
  return scoresOf(source.replay({ cluster, targets: scenarios, followers: [], arrangement }, { onDecision }));
}

/** The run without a limit, and the counts that it asked for at each decision. */
function unlimited(scenarios) {
  const asked = [];
  const note = ({ targets }) => asked.push(TARGETS.map(({ name }) => targets.get(name).replicas));
  return { scores: together(scenarios, MAX_REPLICAS * TARGETS.length, "first-come", note), asked };
}

/** A policy that is refused reacts, and may make matters worse. Here each asks for just what it did when alone. */
function askingAsAlone(scenarios, replicas, asked) {
  const tenants = scenarios.map(({ service, load, seed, target }, i) => {
    const range = { initial: asked[0][i], max: MAX_REPLICAS };
    return new source.SimulatedTarget({ service, load, seed, latency: target.slo.latency, replicas: range });
  });
  const scheduler = new source.Scheduler({ nodes: 1, replicas, outages: [] });
  for (const [turn, counts] of [asked[0], ...asked].entries()) {
    scheduler.scale(new Map(tenants.map((tenant, i) => [tenant, counts[i]])));
    for (const tenant of tenants) tenant.advance((turn + 1) * PAPER.interval);
  }
  return tenants.map((tenant) => {
    const { late, completed } = tenant.counters();
    return { requests: completed, lateShare: late / completed, replicaHours: tenant.replicaSeconds / 3600 };
  });
}

/** The scores of a split. Targets are independent under one, so each is replayed once for each count. */
function splitScorer(scenarios, targetOn) {
  const known = scenarios.map(() => []);
  return (split) =>
    split.map(
      (count, i) =>
        (known[i][count] ??= scoresOf(
          source.replay(source.alone(scenarios[i], targetOn(scenarios[i].target, count))),
        )[0]),
    );
}

/** The splits of the same total in which no count is further than `reach` from that in `split`. */
function around([a, b, c], reach) {
  const shifts = Array.from({ length: 2 * reach + 1 }, (_, i) => i - reach);
  return shifts
    .flatMap((x) => shifts.filter((y) => Math.abs(x + y) <= reach).map((y) => [a + x, b + y, c - x - y]))
    .filter((split) => split.every((count) => count >= 1 && count <= MAX_REPLICAS));
}

/** Moves to the best split within reach until there is no better one. */
function bestSplit(scorer, from, reach) {
  const cost = (split) => weighted(scorer(split));
  const best = around(from, reach).reduce((a, b) => (cost(b) < cost(a) ? b : a), from);
  return best === from ? from : bestSplit(scorer, best, reach);
}

function figureOf(scores) {
  const shares = scores.map(({ lateShare }) => (100 * lateShare).toFixed(2)).join(", ");
  const hours = sum(scores.map(({ replicaHours }) => replicaHours));
  return `${weighted(scores).toFixed(0)} (${shares} %), ${hours.toFixed(0)} replica-hours`;
}

export async function* run() {
  if (!existsSync(root("../shared/traces/load")))
    return yield { label: "skipped", figure: "../shared/traces is absent" };
  const scenarios = await scenariosOf();
  const { scores: free, asked } = unlimited(scenarios);
  const totals = asked.map(sum);
  const room = totals.sort((a, b) => a - b)[Math.floor(PERCENTILE * totals.length)];
  yield { label: `no limit (${totals.at(-1)} replicas at most)`, figure: figureOf(free) };
  const shared = together(scenarios, room, "shared");
  yield { label: `shared, on ${room} replicas`, figure: figureOf(shared) };

  function* against(label, scores, most) {
    const ratio = weighted(shared) / weighted(scores);
    yield { label, figure: figureOf(scores) };
    yield {
      label: "  shared against that",
      figure: `${ratio.toFixed(2)} ×`,
      target: `at most ${most} ×`,
      met: ratio <= most,
    };
  }
  yield* against("first come, first served, asking as if alone", askingAsAlone(scenarios, room, asked), 0.7);
  yield* against("first come, first served, reacting", together(scenarios, room, "first-come"), 0.7);

  const running = splitScorer(scenarios, (target, n) => ({ ...target, policy: "fixed", replicas: { min: n, max: n } }));
  const third = Math.floor(room / 3);
  const always = bestSplit(running, [third, room - 2 * third, third], 1);
  yield* against(`best fixed split, always running: ${always.join(", ")}`, running(always), 1);
  const capped = splitScorer(scenarios, (target, max) => ({ ...target, replicas: { min: 1, max } }));
  const caps = bestSplit(capped, always, 1);
  yield* against(`best fixed split, as caps: ${caps.join(", ")}`, capped(caps), 1);
}
