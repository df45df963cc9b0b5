import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { importSource } from "./support.mjs";

const MEAN_RATE = 50;
const HISTORY_DAYS = 7;
const DAY = 86400;
const PEAK_BUSY_REPLICAS = 16;

const source = await importSource(
  "src/analysis/backtest/target-scenario.ts",
  "src/analysis/backtest/scenario.ts",
  "src/analysis/backtest/policies.ts",
  "src/analysis/backtest/replay.ts",
  "src/analysis/backtest/load.ts",
  "src/traffic/load.ts",
);
const [POLICY] = source.POLICY_CHOICES;

export const method = `The ${POLICY} policy replays generated road traffic after ${HISTORY_DAYS} days of history, deciding every 2 s, on 1 to 32
round-robin replicas of which the peak keeps about ${PEAK_BUSY_REPLICAS} busy. Times are the processor time of one replay. Memory is the heap
and the buffers that a full collection leaves near the end of the replay.`;

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

function liveBytes() {
  // Buffers are freed by the collection after the one that finds them dead.
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

function measure(days, meanRate) {
  const parts = source.split(source.generatedTrace(HISTORY_DAYS + days), {
    from: { back: days * DAY },
    history: Infinity,
  });
  const scale = (meanRate * parts.scored.rates.length) / parts.scored.rates.reduce((sum, rate) => sum + rate);
  const serviceTime = PEAK_BUSY_REPLICAS / (scale * source.peakOf(parts.scored));
  const stated = { scale, serviceTime, interval: 2, replicas: { min: 1, max: 32 }, seed: 1 };
  const inputs = source.withDemand(source.inputsOf(parts, stated, null));
  const scenario = source.alone(inputs, source.underPolicy(POLICY, inputs.target, inputs.service));
  let bytes = null;
  const began = process.cpuUsage();
  const { targets } = source.replay(scenario, {
    proceed(share) {
      if (share > 0.99) bytes ??= liveBytes();
      return true;
    },
  });
  const { user, system } = process.cpuUsage(began);
  return { requests: targets[0].score.requests, seconds: (user + system) / 1e6, megabytes: bytes / 2 ** 20 };
}

const millions = ({ requests }) => `${(requests / 1e6).toFixed(1)} M requests`;

export function* run() {
  // Compiling by V8 is not what is compared.
  measure(1, MEAN_RATE / 10);
  const short = measure(2, MEAN_RATE);
  const week = measure(7, MEAN_RATE);
  yield {
    label: `a week at ${MEAN_RATE} a second`,
    figure: `${week.seconds.toFixed(1)} s, ${millions(week)}`,
    target: "under 120 s",
    met: week.seconds < 120,
  };
  const growth = week.seconds / 7 / (short.seconds / 2);
  yield {
    label: "time per day, a week against two days",
    figure: `${growth.toFixed(2)} ×`,
    target: "under 1.25 ×",
    met: growth < 1.25,
  };
  const light = measure(7, MEAN_RATE / 10);
  yield { label: `memory for ${millions(light)}`, figure: `${light.megabytes.toFixed(1)} MB` };
  yield {
    label: `memory for ${millions(week)}`,
    figure: `${week.megabytes.toFixed(1)} MB`,
    target: "at most 2 MB more",
    met: week.megabytes <= light.megabytes + 2,
  };
}
