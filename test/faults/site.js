// The traffic application under a steady load, with every service in a process that can be killed.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { ensureDeployed } from "../../src/adapters/platforms/openfaas/deploy.ts";
import { Gateway } from "../../src/adapters/platforms/openfaas/gateway.ts";
import { readStack } from "../../src/adapters/platforms/openfaas/stack.ts";
import { bundledFunction, startLocalPlatform } from "../../src/provider/local/platform.ts";
import { freePort } from "../../src/util/address.ts";
import { packagePath } from "../../src/util/files.ts";
import { startSupervised } from "../../src/util/processes.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";

/** Each vehicle sends one status a second. */
export const VEHICLES = 25;
export const MESSAGE_COST = 0.1;
export const PATIENTLY = { timeout: 60_000 };

const PASSWORD = "not-for-the-log";
const GATEWAY = fileURLToPath(new URL("gateway.mjs", import.meta.url));

/** `start` resolves when the service is back. */
function service(argv, isReady) {
  let running;
  async function kill() {
    running?.kill("SIGKILL");
    await running?.exited;
  }
  onTestFinished(kill);
  return {
    kill,
    signal: (name) => running.kill(name),
    async start() {
      running = startSupervised({ argv, environment: {} });
      await expect.poll(() => isReady(running.stderr()), PATIENTLY).toBe(true);
    },
  };
}

function mosquittoOn(context, port) {
  const config = join(scratch(), "mosquitto.conf");
  // Only the end of its log is kept, and the clients that return would push the word "running" out of it.
  const settings = ["allow_anonymous true", "set_tcp_nodelay true", "connection_messages false"];
  writeFileSync(config, [`listener ${port} 127.0.0.1`, ...settings, ""].join("\n"));
  return service([needProgram(context, "mosquitto"), "-c", config], (said) => /version \S+ running/.test(said));
}

function prometheusOn(context, port, page) {
  const job = { job_name: "traffic", metrics_path: page.pathname, static_configs: [{ targets: [page.host] }] };
  const config = { global: { scrape_interval: "500ms" }, scrape_configs: [job] };
  const directory = scratch({ "prometheus.yml": JSON.stringify(config) });
  const url = `http://127.0.0.1:${port}`;
  const argv = [
    needProgram(context, "prometheus"),
    `--config.file=${join(directory, "prometheus.yml")}`,
    `--storage.tsdb.path=${join(directory, "data")}`,
    `--web.listen-address=127.0.0.1:${port}`,
  ];
  const lastScrape = async () => (await (await fetch(`${url}/api/v1/targets`)).json()).data.activeTargets[0];
  // It answers some five seconds before it first scrapes, and until then has nothing to tell.
  const isScraping = async () => (await lastScrape())?.health === "up";
  return { ...service(argv, isScraping), url, lastScrape };
}

async function startProvider(directory, brokerUrl) {
  const platform = await startLocalPlatform({
    address: { host: "127.0.0.1", port: 0 },
    credentials: { user: "admin", password: PASSWORD },
    commandFor: (spec) => [
      ...["/bin/sh", "-c", 'echo $$ >>"$0"; exec "$@"', join(directory, `${spec.service}.pids`)],
      ...bundledFunction(spec),
    ],
    log: pino({ level: "silent" }),
  });
  onTestFinished(() => platform.close());
  const login = { type: "openfaas", user: "admin", password: { file: join(directory, "password") } };
  const variables = { MQTT_URL: brokerUrl, GATEWAY_URL: platform.url, MESSAGE_COST: `${MESSAGE_COST}s` };
  const specs = readStack(packagePath("functions/stack.yml"), { ...variables, COST_MODE: "wait" });
  for (const spec of specs.filter((one) => ["gatherer", "metrics"].includes(one.service))) {
    await ensureDeployed(new Gateway({ ...login, url: platform.url }), spec, AbortSignal.timeout(PATIENTLY.timeout));
  }
  return { platform, login };
}

/** An id that has ended may have gone to another process, so the command is checked too. */
function isGatherer(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(packagePath("dist/functions/gatherer.mjs"));
  } catch {
    return false;
  }
}

export async function openSite(context) {
  const directory = scratch({ password: PASSWORD });
  const brokerPort = await freePort();
  const brokerUrl = `mqtt://127.0.0.1:${brokerPort}`;
  const broker = mosquittoOn(context, brokerPort);
  await broker.start();
  const { platform, login } = await startProvider(directory, brokerUrl);
  const gatewayPort = await freePort();
  const gateway = service([process.execPath, GATEWAY, `${gatewayPort}`, new URL(platform.url).port], (said) =>
    said.includes("listening"),
  );
  const prometheus = prometheusOn(context, await freePort(), new URL("/function/metrics/appmetrics", platform.url));
  await Promise.all([gateway.start(), prometheus.start()]);
  fuzzyscale(["vehicles", "--broker", brokerUrl, "--count", `${VEHICLES}`, "--duration", "30d", "--json"]);
  const pids = () => readFileSync(join(directory, "gatherer.pids"), "utf8").trim().split("\n").map(Number);
  return {
    broker,
    gateway,
    prometheus,
    replicas: () => platform.replicas("gatherer"),
    gatherers: () => pids().filter(isGatherer),
    config: {
      monitor: { type: "prometheus", url: prometheus.url },
      platform: { ...login, url: `http://127.0.0.1:${gatewayPort}` },
    },
  };
}
