import { execa } from "execa";
import { figuresOf, trial } from "./qpn-support.mjs";
import { root } from "./support.mjs";

const QUEUE = { instances: 15, rate: 30, serviceRate: 3, requests: 5_000_000, seed: 1 };
const SIMPY_REQUESTS = 200_000;
const ROUNDS = 5;

export const method = `The SPR net with ${QUEUE.instances} separate branches, H2 arrivals at ${QUEUE.rate} a second, each served at ${QUEUE.serviceRate} a second,
through \`simulate\` with all its statistics, minified as it ships. Beside it, the same queue as a hand-written loop
(qpn-loop.mjs) and in SimPy (simpy-queue.py). A run is ${QUEUE.requests} requests (SimPy: ${SIMPY_REQUESTS}) in a fresh process,
timed in CPU seconds, compiling included. The contenders take turns for ${ROUNDS} rounds and each one's best counts.`;

async function findSimpy() {
  const python = process.env.SIMPY_PYTHON ?? "python3";
  const { failed } = await execa(python, ["-c", "import simpy"], { reject: false });
  return failed ? null : python;
}

/** The quickest run of each contender, with its requests per CPU second. */
async function race(contenders) {
  const best = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, [start, changes]] of Object.entries(contenders)) {
      const settings = { ...QUEUE, ...changes };
      const figures = await start(settings);
      const speed = settings.requests / figures.cpuSeconds;
      if (speed > (best[name]?.speed ?? 0)) best[name] = { ...figures, speed };
    }
  }
  return best;
}

const perSecond = ({ speed }) => `${Math.round(speed).toLocaleString("en")} requests a CPU second`;
const times = (ratio) => `${ratio.toFixed(2)} ×`;
const atLeast = (label, ratio, least) => ({
  label,
  figure: times(ratio),
  target: `at least ${least} ×`,
  met: ratio >= least,
});
const atMost = (label, ratio, most, detail = "") => ({
  label,
  figure: times(ratio) + detail,
  target: `at most ${most} ×`,
  met: ratio <= most,
});

export async function* run() {
  const python = await findSimpy();
  const onEngine = (settings) => trial("engine", settings);
  const onSimpy = (settings) => figuresOf(python, [root("bench/simpy-queue.py")], settings);
  const { engine, loop, simpy, short, wide } = await race({
    engine: [onEngine],
    loop: [(settings) => trial("loop", settings)],
    short: [onEngine, { requests: QUEUE.requests / 10 }],
    wide: [onEngine, { instances: 10 * QUEUE.instances, rate: 10 * QUEUE.rate }],
    ...(python && { simpy: [onSimpy, { requests: SIMPY_REQUESTS }] }),
  });

  yield { label: "engine", figure: perSecond(engine) };
  yield { label: "hand-written loop", figure: perSecond(loop) };
  const install = "micromamba install -c conda-forge simpy, or name its Python in SIMPY_PYTHON";
  yield { label: "SimPy", figure: simpy ? perSecond(simpy) : `skipped: needs simpy (${install})` };
  yield atLeast("engine against the loop", engine.speed / loop.speed, 0.2);
  if (simpy) yield atLeast("engine against SimPy", engine.speed / simpy.speed, 10);
  const means = [engine, loop, simpy].flatMap((figures) => figures?.responseTime ?? []);
  yield {
    label: "their mean response times",
    figure: means.map((mean) => `${mean.toFixed(4)} s`).join(", "),
    target: "within 2 %",
    met: Math.max(...means) <= 1.02 * Math.min(...means),
  };

  yield atMost("ten times the requests: time", engine.cpuSeconds / short.cpuSeconds, 11);
  const peaks = ` (${short.megabytes.toFixed(1)} to ${engine.megabytes.toFixed(1)} MB)`;
  yield atMost("ten times the requests: peak memory", engine.megabytes / short.megabytes, 1.05, peaks);
  yield atMost("150 branches at ten times the rate: cost", engine.speed / wide.speed, 2);

  const { bytesPerEvent } = await trial("allocation", QUEUE);
  yield {
    label: "heap allocated, once warm",
    figure: `${bytesPerEvent.toFixed(3)} bytes an event`,
    target: "under 0.1",
    met: bytesPerEvent < 0.1,
  };
  const start = await trial("construction", { ...QUEUE, instances: 50 });
  yield {
    label: `starting a run of a net of ${start.places} places`,
    figure: `${(1000 * start.cpuSeconds).toFixed(3)} ms`,
    target: "under 0.1 ms",
    met: start.cpuSeconds < 0.0001,
  };
  const limit = await trial("overflow");
  yield {
    label: "a net that grows until the token limit",
    figure: `${limit.megabytes.toFixed(0)} MB, stopped in ${limit.cpuSeconds.toFixed(1)} s`,
    target: "under 300 MB",
    met: limit.megabytes < 300,
  };
}
