import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fuzzyscale, root, scratch } from "./support.mjs";

const TRACE = "../shared/traces/load/road_dodgers_5min.csv";
const DURATION = "10m";
const POLICIES = ["fuzzy", "predictive"];
const ALLOWED = 0.01;
const TOLERANCE = 0.1;

export const method = `\`demo --duration ${DURATION}\` on real processes under ${POLICIES.join(" and ")}, side by side, on the last day of
${TRACE}. Then \`backtest\` replays the load that each run saved, after the same
history, with that run's window and interval and the service and start-up time that its daemon measured.`;

async function resultOf(args) {
  const { exitCode, stdout, stderr } = await fuzzyscale([...args, "--json"]);
  if (exitCode !== 0) throw new Error(`${args[0]} failed: ${stderr}`);
  return JSON.parse(stdout);
}

async function demo(policy) {
  const saved = join(scratch(), "load.csv");
  const flags = ["--trace", root(TRACE), "--duration", DURATION, "--policy", policy, "--save-trace", saved];
  return { policy, saved, ...(await resultOf(["demo", ...flags])) };
}

async function backtest({ policy, saved, window, interval, serviceTime, startup }) {
  const config = join(scratch(), "config.yml");
  const target = { name: "gatherer", policy, slo: { latency: 2 }, replicas: { min: 1, max: 8 } };
  writeFileSync(config, JSON.stringify({ window, interval, targets: [target] }));
  const { policies } = await resultOf([
    ...["backtest", "--config", config, "--trace", saved, "--from", DURATION, "--policy", policy],
    // The gatherer waits the same time for each message, and the monitor gives means over the window.
    ...["--service-time", `${serviceTime}s`, "--spread", "0", "--startup", `${startup}s`, "--averaging", `${window}s`],
  ]);
  return { lateShare: policies[0].lateShare, replicaSeconds: 3600 * policies[0].replicaHours };
}

const percent = (share) => `${(100 * share).toFixed(2)} %`;
const figureOf = ({ replicaSeconds, lateShare }) =>
  `${replicaSeconds.toFixed(0)} replica-seconds, ${percent(lateShare)} late`;

export async function* run() {
  if (!existsSync(root(TRACE))) {
    yield { label: "demo", figure: `skipped: needs ${TRACE}` };
    return;
  }
  const [fuzzy, predictive] = await Promise.all(POLICIES.map(demo));
  yield { label: "fuzzy, real processes", figure: figureOf(fuzzy) };
  yield {
    label: "predictive, real processes",
    figure: figureOf(predictive),
    target: `at most ${percent(ALLOWED)} late, on fewer than fuzzy`,
    met: predictive.lateShare <= ALLOWED && predictive.replicaSeconds < fuzzy.replicaSeconds,
  };
  for (const real of [fuzzy, predictive]) {
    const replayed = await backtest(real);
    const error = replayed.replicaSeconds / real.replicaSeconds - 1;
    yield { label: `${real.policy}, backtest`, figure: figureOf(replayed) };
    yield {
      label: `${real.policy}, the backtest's error`,
      figure: percent(error),
      ...(real === predictive && { target: `within ${100 * TOLERANCE} %`, met: Math.abs(error) <= TOLERANCE }),
    };
  }
}
