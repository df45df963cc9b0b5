import { writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { importSource, median, root, scratch } from "./support.mjs";

const WINDOW = 5;
const PHASE = 15;
const SERVICE_TIME = 0.05;
const CONCURRENCY = 4;

/** Replicas, and how many of them the load keeps busy. Either the load or the count changes, never both. */
const PHASES = [
  [2, 0.6],
  [2, 1],
  [2, 1.4],
  [2, 1.7],
  [3, 1.7],
  [2, 1.7],
  [4, 1.7],
  [3, 1.7],
  [3, 2.1],
  [3, 2.55],
  [4, 2.55],
  [3, 2.55],
  [5, 2.55],
  [4, 2.55],
  [4, 1.2],
  [2, 1.2],
  [2, 0.7],
  [1, 0.7],
  [1, 0.85],
  [2, 0.85],
];

export const method = `The daemon watches real processes on the local platform by direct scrape, with a ${WINDOW} s window, through ${PHASES.length} phases
of ${PHASE} s that change either the load or the replica count. It starts knowing nothing. Every prediction that it checks
is counted, under the phase in which it was made, even one that a change of load then spoiled. "No model" is the
error of predicting that the last window's latency will go on.
  gatherer: vehicles over MQTT, ${SERVICE_TIME} s each, one at a time; it reports its service time.
  concurrent: Poisson calls through the router, lognormal service of ${SERVICE_TIME} s, ${CONCURRENCY} at once, which it does not state.`;

const source = await importSource(
  "src/config/config.ts",
  "src/adapters/monitors/create-monitor.ts",
  "src/daemon/daemon.ts",
  "src/provider/local/platform.ts",
  "src/adapters/platforms/openfaas/gateway.ts",
  "src/util/log.ts",
  "src/util/async.ts",
  "src/traffic/local-cluster.ts",
  "src/traffic/vehicles.ts",
);
const log = await source.createLogger("error");
const { signal } = new AbortController();
const DURATION = PHASES.length * PHASE;
const phaseAt = (elapsed) => PHASES[Math.min(PHASES.length - 1, Math.floor(elapsed / PHASE))];

async function gatherer(teardown) {
  const cluster = await source.startLocalCluster(
    { broker: "embedded", decision: "inline", messageCost: SERVICE_TIME, log, signal },
    teardown,
  );
  const load = (elapsed) => phaseAt(elapsed)[1] / SERVICE_TIME;
  const broker = { url: cluster.brokerUrl };
  return {
    target: { name: "gatherer", metrics: { preset: "traffic" } },
    gateway: cluster.gateway,
    page: cluster.metricsUrl,
    drive: () =>
      source.runVehicles({ broker, load, duration: DURATION, objective: 2, timeout: 10, seed: 1, signal, log }),
  };
}

async function concurrent(teardown) {
  const credentials = { user: "admin", password: "bench" };
  const commandFor = () => [process.execPath, root("bench/concurrent-function.mjs")];
  const platform = await source.startLocalPlatform({
    address: { host: "127.0.0.1", port: 0 },
    credentials,
    commandFor,
    log,
  });
  teardown.add(platform.close);
  const password = { file: join(scratch(), "password") };
  writeFileSync(password.file, credentials.password);
  const gateway = { type: "openfaas", url: platform.url, user: credentials.user, password };
  const envVars = { concurrency: `${CONCURRENCY}`, service_time: `${SERVICE_TIME}` };
  await new source.Gateway(gateway).deploy({ service: "concurrent", image: "concurrent", envVars }, signal);
  while (platform.replicas("concurrent").ready === 0) await sleep(20);
  async function drive() {
    const began = performance.now();
    for (
      let time = 0;
      time < DURATION;
      time += (-Math.log(1 - Math.random()) * SERVICE_TIME) / (CONCURRENCY * phaseAt(time)[1])
    ) {
      const early = began + 1000 * time - performance.now();
      if (early > 0) await sleep(early);
      get(`${platform.url}/function/concurrent`, (reply) => reply.resume()).on("error", () => {});
    }
  }
  return { target: { name: "concurrent" }, gateway, page: `${platform.url}/metrics`, drive };
}

/** Every prediction that the daemon checked, with the phase and the latency at the time that it was made. */
function measure(setUp) {
  return source.withTeardown(async (teardown) => {
    const { target, gateway, page, drive } = await setUp(teardown);
    const config = source.configSchema(scratch()).parse({
      interval: 1,
      window: WINDOW,
      api: { listen: 0 },
      targets: [{ ...target, policy: "fuzzy", slo: { latency: 2.5 }, replicas: { max: 1 } }],
    });
    const began = performance.now();
    const phase = () => phaseAt((performance.now() - began) / 1000);
    // A range of one count makes the daemon take the phases' steps.
    const count = { get: () => phase()[0] };
    Object.defineProperties(config.targets[0].replicas, { min: count, max: count });
    const made = new Map();
    const checks = [];
    function onRound({ targets }) {
      const { decision, checked } = targets[target.name];
      made.set(decision.predicted, { utilisation: phase()[1] / phase()[0], before: decision.traffic?.meanLatency });
      checks.push(...checked.map((check) => ({ ...check, ...made.get(check.predicted) })));
    }
    const stop = new AbortController();
    const monitor = source.monitorFor(config, { type: "scrape", url: page });
    const daemon = await source.startDaemon(
      { config, monitor, platform: new source.Gateway(gateway), log, onRound },
      stop.signal,
    );
    await drive().finally(() => stop.abort());
    await daemon.stopped;
    return checks;
  });
}

function row(label, checks) {
  const error = (predict) => median(checks.map((check) => Math.abs(predict(check) / check.measured.meanLatency - 1)));
  const percent = (share) => `${(100 * share).toFixed(1)} %`;
  const ours = error(({ predicted }) => predicted.meanLatency);
  const latency = (1000 * median(checks.map(({ measured }) => measured.meanLatency))).toFixed(0);
  return {
    label: `${label} (${checks.length}, ${latency} ms)`,
    figure: `${percent(ours)}; no model ${percent(error(({ before }) => before))}`,
    error: ours,
  };
}

export async function* run() {
  yield { label: "(predictions, median measured latency)", figure: "median error of the mean latency" };
  const runs = await Promise.all([gatherer, concurrent].map(async (setUp) => [setUp, await measure(setUp)]));
  for (const [setUp, checks] of runs) {
    const steady = checks.filter(({ kind }) => kind === "steady");
    for (const [low, high] of [
      [0.3, 0.45],
      [0.5, 0.65],
      [0.7, 0.7],
      [0.85, 0.85],
    ]) {
      const band = steady.filter(({ utilisation }) => utilisation > low - 0.01 && utilisation < high + 0.01);
      yield row(`  utilisation ${low === high ? low : `${low} to ${high}`}`, band);
    }
    const changes = checks.filter(({ kind }) => kind === "change");
    if (changes.length === 0) throw new Error(`${setUp.name} was never scaled`);
    yield row("  scaling steps", changes);
    const all = row(`${setUp.name}, all`, checks);
    yield { ...all, target: "under 15 %", met: all.error < 0.15 };
  }
}
