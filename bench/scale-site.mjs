// A daemon with many targets, its gateway and its monitor.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { saveFullHabits, urlOf } from "./daemon-support.mjs";
import { startGateway } from "./scale-gateway.mjs";
import { fuzzyscale, importSource, scratch, stop } from "./support.mjs";

/** The default, in seconds. */
export const INTERVAL = 5;
/** Linux counts CPU time in hundredths of a second. */
const TICKS = 100;

export const { startPrometheus, findProgram, withTeardown } = await importSource(
  "src/adapters/monitors/prometheus/server.ts",
  "src/util/processes.ts",
  "src/util/async.ts",
);

export function usageOf({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
  const [, kilobytes] = /^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
  const cpu = (Number(fields[11]) + Number(fields[12])) / TICKS;
  return { time: performance.now() / 1000, cpu, megabytes: kilobytes / 1024 };
}

export async function prepare(type, count, teardown, gatewayOptions) {
  const names = Array.from({ length: count }, (_, index) => `function-${index}`);
  const gateway = await startGateway(names, gatewayOptions);
  teardown.add(async () => gateway.close());
  let url = `${gateway.url}/metrics`;
  if (type === "prometheus") {
    const prometheus = await startPrometheus({ scrape: [url], scrapeInterval: INTERVAL });
    teardown.add(prometheus.close);
    url = prometheus.url;
  }
  const directory = scratch();
  await saveFullHabits(directory, names);
  const config = {
    monitor: { type, url },
    platform: { type: "openfaas", url: gateway.url },
    state: { directory },
    api: { listen: 0 },
    targets: names.map((name) => ({ name, policy: "predictive", slo: { latency: "1s" }, replicas: { max: 16 } })),
  };
  writeFileSync(join(directory, "config.yml"), JSON.stringify(config));
  const serverSeconds = async () =>
    Number(/^process_cpu_seconds_total (.*)/m.exec(await (await fetch(`${url}/metrics`)).text())[1]);
  return { type, names, gateway, ...(type === "prometheus" && { serverSeconds }), file: join(directory, "config.yml") };
}

export async function start(site, teardown) {
  const child = fuzzyscale(["run", "--config", site.file], { buffer: false });
  teardown.add(() => stop(child));
  const url = await urlOf(child);
  return { ...site, child, url, status: async () => (await fetch(`${url}/status`)).json() };
}

export const isDecided = (status, name) => status.targets[name]?.decision.proposal.kind === "predictive";

/** An idle daemon would be cheap too. On a busy machine a read can miss a round, so several are looked at. */
export async function checkWorked(daemon) {
  if (daemon.gateway.scalings === 0) throw new Error("the daemon never scaled");
  let blind = daemon.names;
  for (let round = 0; round < 12; round++) {
    const status = await daemon.status();
    blind = blind.filter((name) => !isDecided(status, name));
    if (blind.length === 0) return;
    await sleep(INTERVAL * 1000);
  }
  throw new Error(`nothing was decided for ${blind.join(", ")}`);
}
