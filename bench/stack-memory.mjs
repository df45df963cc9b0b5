import { createWriteStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { connectAsync } from "mqtt";
import { parse } from "yaml";
import { fuzzyscale, importSource, root, scratch, stop } from "./support.mjs";

const DAYS = 90;
const SCRAPE_INTERVAL = 5;
const WINDOW = 20;
const NAMES = 18_000;
const FLOOD_SECONDS = 90;
const MAX_NODES = 1000;
const MAX_LOG_LINES = 50;
const MAX_STATUS_BYTES = 500_000;

export const method = `Prometheus with the stack's flags and environment, the metrics function, and the daemon with a stand-in for the
provider. Prometheus holds ${DAYS} days at ${SCRAPE_INTERVAL} s of the gatherer's load and of a function's, by both the gateway and the router.
The daemon calibrates both and fetches their past load. Then ${NAMES} node names report once each within ${FLOOD_SECONDS} s, beside a node that
keeps reporting, and a second daemon scrapes the page itself. Last, the first ${MAX_NODES} names all report while the daemon
starts and calibrates again. Memory is the highest anonymous resident memory, read ten times a second on Linux, which is
what a container's limit cannot reclaim; in brackets, with the mapped files.`;

const { startEmbeddedBroker, findProgram, freePort, serve, sendJson } = await importSource(
  "src/adapters/mqtt/local-brokers.ts",
  "src/util/processes.ts",
  "src/util/address.ts",
  "src/util/http-server.ts",
);

const { services } = parse(readFileSync(root("docker-compose.yml"), "utf8"), { merge: true });
const capOf = (service) => Number.parseInt(services[service].deploy.resources.limits.memory, 10);
const functions = parse(readFileSync(root("functions/stack.yml"), "utf8"), { merge: true }).functions;

const COUNTERS = [
  "messages_total",
  'fuzzyscale_router_arrivals_total{function_name="app"}',
  'gateway_function_invocation_started{function_name="app"}',
];

function* history(end) {
  for (const series of [...COUNTERS, 'gateway_service_count{function_name="app"}']) {
    let count = 0;
    for (let hour = end - DAYS * 86400; hour < end; hour += 3600) {
      let text = "";
      for (let time = hour; time < hour + 3600; time += SCRAPE_INTERVAL) {
        count += Math.round(SCRAPE_INTERVAL * (50 + 40 * Math.sin((2 * Math.PI * time) / 86400) + 10 * Math.random()));
        text += `${series} ${COUNTERS.includes(series) ? count : 3} ${time}\n`;
      }
      yield text;
    }
  }
  yield "# EOF\n";
}

async function startPrometheus(page) {
  const directory = scratch();
  const [samples, data, config] = ["samples.txt", "data", "prometheus.yml"].map((name) => join(directory, name));
  await pipeline(history(Math.floor(Date.now() / 1000) - 3 * 3600), createWriteStream(samples));
  await execa("promtool", ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1000h", samples, data]);
  const job = { job_name: "traffic", metrics_path: "/appmetrics", static_configs: [{ targets: [new URL(page).host] }] };
  const { global } = parse(readFileSync(root("stack/prometheus.yml"), "utf8"));
  writeFileSync(config, JSON.stringify({ global, scrape_configs: [job] }));
  const address = `127.0.0.1:${await freePort()}`;
  const own = { "config.file": config, "web.listen-address": address, "storage.tsdb.path": data };
  const flags = services.prometheus.command.map((flag) => {
    const [name, value] = flag.slice(2).split("=");
    return `--${name}=${own[name] ?? value.replace(/\$\{\w+:-(.*)\}/, "$1")}`;
  });
  const child = execa("prometheus", flags, { env: services.prometheus.environment, reject: false });
  return { child, url: `http://${address}` };
}

async function until(what, isSo) {
  for (let seconds = 0; !(await isSo()); seconds++) {
    if (seconds > 900) throw new Error(`${what} did not happen`);
    await sleep(1000);
  }
}

const answers = async (url) => (await fetch(url).catch(() => null))?.ok;

/** Returns what gives the highest figures since it was last called. */
function watchMemory({ pid }) {
  let peak = [0, 0];
  const timer = setInterval(() => {
    try {
      const status = readFileSync(`/proc/${pid}/status`, "utf8");
      const now = [/RssAnon:\s+(\d+)/, /VmRSS:\s+(\d+)/].map((pattern) => pattern.exec(status)[1] / 1024);
      peak = peak.map((most, index) => Math.max(most, now[index]));
    } catch {
      clearInterval(timer);
    }
  }, 100).unref();
  return (label, cap) => {
    const [anonymous, all] = peak;
    peak = [0, 0];
    const figure = `${anonymous.toFixed(0)} MiB (${all.toFixed(0)})`;
    return { label, figure, target: `under ${cap} MiB`, met: anonymous > 0 && anonymous < cap };
  };
}

function startDaemon(monitor, provider) {
  const directory = scratch();
  const target = (name, metrics) => ({ name, metrics, slo: { latency: "2s" }, replicas: { max: 8 } });
  const targets = [target("gatherer", { preset: "traffic" }), target("app", {})];
  const config = { monitor, platform: { type: "openfaas", url: provider }, api: { listen: 0 }, targets };
  writeFileSync(join(directory, "config.yml"), JSON.stringify(config));
  const child = fuzzyscale(["run", "--config", join(directory, "config.yml")]);
  const log = [];
  createInterface({ input: child.stderr }).on("line", (line) => log.push(JSON.parse(line)));
  const status = async () => (await fetch(`${log.find(({ url }) => url).url}/status`)).text();
  async function calibrated() {
    await until("the calibration", () => log.filter(({ calibration }) => calibration).length === targets.length);
    // A query that times out is asked again at a longer step, which takes less memory.
    const points = Math.min(...log.flatMap(({ calibration }) => calibration?.samples ?? []));
    if (points < ((DAYS - 1) * 86400) / WINDOW) throw new Error(`a calibration had only ${points} points`);
    // For the past load, which is fetched next.
    await sleep(15_000);
  }
  return { child, log, status, calibrated, memory: watchMemory(child) };
}

const FLAGS = { underVoltage: false, frequencyCapped: false, throttled: false, softTemperatureLimit: false };
const REPORT = JSON.stringify({
  ...{ online: true, interval: 5, cpu: 0.25, memory: 0.5, cores: 4, totalMemory: 2 ** 30, memoryCgroup: false },
  ...{ temperature: 61.8, throttle: FLAGS, throttleSinceBoot: FLAGS },
});

async function* daemonRows(label, { log, status, memory }, linesBefore) {
  const text = await status();
  const { nodes } = JSON.parse(text);
  const isKept = nodes.some(({ name, state }) => name === "real" && state === "sound");
  const lines = log.length - linesBefore;
  yield memory(label, capOf("daemon"));
  yield {
    label: "  its nodes",
    figure: `${nodes.length}, the real one ${isKept ? "among them" : "lost"}`,
    target: `at most ${MAX_NODES}`,
    met: nodes.length <= MAX_NODES && isKept,
  };
  yield { label: "  its log lines", figure: `${lines}`, target: `under ${MAX_LOG_LINES}`, met: lines < MAX_LOG_LINES };
  yield {
    label: "  its /status",
    figure: `${(text.length / 1000).toFixed(0)} kB`,
    target: `under ${MAX_STATUS_BYTES / 1000} kB`,
    met: text.length < MAX_STATUS_BYTES,
  };
}

export async function* run() {
  if (process.platform !== "linux" || !findProgram("prometheus") || !findProgram("promtool")) {
    yield { label: "the stack's memory", figure: "skipped: needs Linux, prometheus and promtool" };
    return;
  }
  const broker = await startEmbeddedBroker();
  const provider = await serve({ host: "127.0.0.1", port: 0 }, ({ url }, response) =>
    url.startsWith("/system/function/")
      ? sendJson(response, 200, { name: url.split(/[/?]/)[3], replicas: 1, availableReplicas: 1 })
      : sendJson(response, 404, {}),
  );
  const port = `${await freePort()}`;
  const page = `http://127.0.0.1:${port}/appmetrics`;
  const env = { host: "127.0.0.1", port, mqtt_url: broker.url };
  const children = [execa(process.execPath, [root("dist/functions/metrics.mjs")], { env, reject: false })];
  const metricsMemory = watchMemory(children[0]);
  const client = await connectAsync(broker.url);
  const report = (name) => client.publish(`nodes/${name}/metrics`, REPORT);
  const steady = ["real"];
  const reporting = setInterval(() => steady.map(report), 5000);
  const daemonOn = (monitor) => {
    const daemon = startDaemon(monitor, provider.url);
    children.push(daemon.child);
    return daemon;
  };
  try {
    const prometheus = await startPrometheus(page);
    children.push(prometheus.child);
    const prometheusMemory = watchMemory(prometheus.child);
    await until("the start of Prometheus", () => answers(`${prometheus.url}/-/ready`));
    const first = daemonOn({ type: "prometheus", url: prometheus.url });
    await first.calibrated();
    yield prometheusMemory(`Prometheus, calibrating on ${DAYS} days`, capOf("prometheus"));

    const scraping = daemonOn({ type: "scrape", url: page });
    const linesBefore = first.log.length;
    for (let sent = 0; sent < NAMES; await sleep(1000))
      for (let count = 0; count < NAMES / FLOOD_SECONDS; count++) report(`flood-${sent++}`);
    yield* daemonRows(`daemon on Prometheus, ${NAMES} names`, first, linesBefore);
    yield* daemonRows(`daemon that scrapes, ${NAMES} names`, scraping, 0);
    yield prometheusMemory(`Prometheus, ${NAMES} names`, capOf("prometheus"));
    await stop(first.child, scraping.child);

    steady.push(...Array.from({ length: MAX_NODES }, (_, index) => `flood-${index}`));
    await sleep(10_000);
    const second = daemonOn({ type: "prometheus", url: prometheus.url });
    await second.calibrated();
    yield second.memory(`daemon, ${MAX_NODES} live nodes, calibrating`, capOf("daemon"));
    yield prometheusMemory(`Prometheus, ${MAX_NODES} live nodes, calibrating`, capOf("prometheus"));
    yield metricsMemory("metrics function, all of this", Number.parseInt(functions.metrics.limits.memory, 10));
  } finally {
    clearInterval(reporting);
    await stop(...children);
    await client.endAsync(true);
    await Promise.all([broker.close(), provider.close()]);
  }
}
