import { importSource, mean, median, sum } from "./support.mjs";

const INTERVAL = 2;
const DAYS = 2;
const MEAN_RATE = 100;
const SERVICE_TIME = 0.1;
const STARTUP = 10;

export const method = `One target under each of our policies, 1 to 32 replicas, round-robin, ${DAYS} days of steps ${INTERVAL} s apart from an empty table.
Its load is the generated road traffic with a mean of ${MEAN_RATE} a second, its service takes ${SERVICE_TIME} s, replicas start in
${STARTUP} s, and arrivals are counted with Poisson noise. Times are elapsed times of step(), filling the table included.`;

const source = await importSource(
  "src/config/config.ts",
  "src/core/knowledge.ts",
  "src/core/step.ts",
  "src/core/calibration.ts",
  "src/util/random.ts",
  "src/traffic/load.ts",
);

export function* run() {
  for (const policy of ["fuzzy", "predictive"])
    for (const row of measure(policy)) yield { ...row, label: `${policy}: ${row.label}` };
}

function* measure(policy) {
  const trace = source.generatedTrace(DAYS);
  const scale = MEAN_RATE / mean(trace.rates);
  const load = source.traceLoad(trace, { scale });
  const app = { name: "app", policy, slo: { latency: 1 }, replicas: { max: 32 } };
  const settings = source.configSchema("/").parse({ interval: INTERVAL, targets: [app] });
  const knowledge = source.createKnowledge();
  source.adoptCalibration(
    knowledge,
    "app",
    source.calibrate(
      trace.rates.map((rate) => rate * scale),
      trace.step,
    ),
  );
  const random = source.seededRandom(1);
  const gap = () => -Math.log(random());

  let readyAt = [0];
  const times = { all: [], changes: [] };
  for (let time = 0; time < DAYS * 86400; time += INTERVAL) {
    let arrivals = 0;
    const expected = load(time) * INTERVAL;
    for (let at = gap(); at < expected; at += gap()) arrivals++;
    const rate = arrivals / INTERVAL;
    const ready = readyAt.filter((at) => at <= time).length;
    const utilisation = Math.min(0.98, (load(time) * SERVICE_TIME) / ready);
    const meanLatency = SERVICE_TIME * (1 + (0.5 * utilisation ** 2) / (1 - utilisation));
    const seen = {
      rate,
      throughput: rate,
      meanLatency,
      serviceTime: SERVICE_TIME,
      inFlight: rate * meanLatency,
      replicas: readyAt.length,
      ready,
    };
    const { seed } = knowledge.modelCache;
    const began = performance.now();
    const { decision } = source.step(settings, knowledge, { time, targets: new Map([["app", seen]]) });
    times.all.push(performance.now() - began);
    if (knowledge.modelCache.seed !== seed) times.changes.push(times.all.at(-1));
    readyAt = Array.from(
      { length: decision.targets.get("app").replicas },
      (_, index) => readyAt[index] ?? time + STARTUP,
    );
  }

  const overall = mean(times.all);
  const others = (sum(times.all) - sum(times.changes)) / (times.all.length - times.changes.length);
  const sorted = times.changes.toSorted((a, b) => a - b);
  const p99 = sorted[Math.floor(0.99 * sorted.length)];
  yield {
    label: `mean of all ${times.all.length} steps`,
    figure: `${overall.toFixed(3)} ms`,
    target: "under 0.1 ms",
    met: overall < 0.1,
  };
  yield { label: "mean of those with no simulation", figure: `${others.toFixed(3)} ms` };
  yield { label: `median of the ${sorted.length} with one`, figure: `${median(sorted).toFixed(1)} ms` };
  yield { label: "their 99th percentile", figure: `${p99.toFixed(1)} ms`, target: "under 20 ms", met: p99 < 20 };
  yield { label: "the slowest, V8's compiling included", figure: `${sorted.at(-1).toFixed(1)} ms` };
}
