// Each real proxy before real processes that serve one call at a time. A relay stands in for Swarm's virtual address.
import { once } from "node:events";
import { Agent, get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { NAME, startGateway } from "../../bench/ordinary-gateway.mjs";
import { startPrometheus } from "../../src/adapters/monitors/prometheus/server.ts";
import { freePort } from "../../src/util/address.ts";
import { never, prometheusMonitor } from "../adapters/monitors/support.js";
import { spawnDaemon } from "../support/daemon.js";
import { scratch, scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";

const [WORK, OBJECTIVE, HOST] = [0.1, 1.2, "app.test"];
/** Calls a second, and seconds. One replica serves ten a second. */
const [CALM, OVERLOAD] = [
  { rate: 5, seconds: 6 },
  { rate: 20, seconds: 36 },
];
const now = () => performance.now() / 1000;

const PROXIES = {
  traefik: (upstream, port, metrics) => ({
    service: "app@file",
    files: {
      "routes.yml": stringify({
        http: {
          routers: { app: { rule: `Host(\`${HOST}\`)`, service: "app", entryPoints: ["web"] } },
          services: { app: { loadBalancer: { servers: [{ url: `http://${upstream}` }] } } },
        },
      }),
    },
    args: [
      "--global.checknewversion=false",
      "--global.sendanonymoususage=false",
      `--entrypoints.web.address=127.0.0.1:${port}`,
      `--entrypoints.metrics.address=127.0.0.1:${metrics}`,
      "--metrics.prometheus.entrypoint=metrics",
      "--providers.file.filename=routes.yml",
    ],
  }),
  caddy: (upstream, port, metrics) => ({
    service: HOST,
    // A call passes several handlers, and must count once.
    files: {
      Caddyfile: `{
        admin off
        default_bind 127.0.0.1
        metrics {
          per_host
        }
      }
      http://${HOST}:${port} {
        encode gzip
        handle /function/* {
          reverse_proxy ${upstream}
        }
      }
      :${metrics} {
        metrics
      }\n`,
    },
    args: ["run"],
  }),
  haproxy: (upstream, port, metrics) => ({
    files: {
      "haproxy.cfg": `global
        maxconn 1000
      defaults
        mode http
        timeout connect 5s
        timeout client 60s
        timeout server 60s
      frontend web
        bind 127.0.0.1:${port}
        default_backend app
      frontend metrics
        bind 127.0.0.1:${metrics}
        http-request use-service prometheus-exporter
      backend app
        server vip ${upstream}\n`,
    },
    args: ["-f", "haproxy.cfg"],
  }),
};

async function startSite(context, preset) {
  const program = needProgram(context, preset);
  const swarm = await startGateway({ seconds: WORK, slots: Infinity, inTurn: true });
  onTestFinished(() => swarm.close());
  const [port, metricsPort] = [await freePort(), await freePort()];
  const { service, files, args } = PROXIES[preset](new URL(swarm.url).host, port, metricsPort);
  const cwd = scratch(files);
  const env = { HOME: cwd, XDG_DATA_HOME: join(cwd, "data"), XDG_CONFIG_HOME: join(cwd, "config") };
  const proxy = execa(program, args, { cwd, env, reject: false });
  const agent = new Agent({ keepAlive: true });
  onTestFinished(async () => {
    agent.destroy();
    proxy.kill("SIGKILL");
    await proxy;
  });
  async function call() {
    const time = now();
    const [reply] = await once(
      get(`http://127.0.0.1:${port}/function/${NAME}`, { agent, headers: { host: HOST } }),
      "response",
    );
    return { time, status: reply.resume().statusCode, latency: now() - time };
  }
  await expect.poll(() => call().catch(String), { timeout: 30_000 }).toMatchObject({ status: 200 });
  const target = { name: NAME, slo: { latency: OBJECTIVE }, replicas: { max: 8 }, metrics: { preset, service } };
  return { preset, swarm, target, call, page: `http://127.0.0.1:${metricsPort}/metrics` };
}

async function overload({ preset, swarm, target, call, page }, prometheus) {
  const platform = { type: "openfaas", url: swarm.url };
  const config = { interval: "1s", window: "4s", monitor: { type: "scrape", url: page }, platform, targets: [target] };
  const daemon = await spawnDaemon(scratchFile("fuzzyscale.yml", stringify({ ...config, api: { listen: 0 } })));
  const status = async () => (await fetch(`${daemon.url}/status`)).json();
  const [calls, readings] = [[], []];
  for (const { rate, seconds } of [CALM, OVERLOAD]) {
    for (let [sent, began] = [0, now()]; sent < rate * seconds; sent++) {
      calls.push(call());
      if (sent % rate === 0) readings.push(status());
      await sleep(1000 * (began + (sent + 1) / rate - now()));
    }
  }
  const stored = await prometheusMonitor(prometheus.url, { window: 8 }).read(target, never);
  const [all, last] = [await Promise.all(calls), (await Promise.all(readings)).slice(-8)];
  const scraped = last.reduce((sum, { targets }) => sum + targets[NAME].decision.traffic.rate / last.length, 0);
  for (const rate of [scraped, stored.rate]) expect.soft(Math.abs(rate / OVERLOAD.rate - 1), preset).toBeLessThan(0.05);
  expect.soft(last.at(-1).faults, preset).toEqual([]);
  expect.soft(stored.notices, preset).toEqual([]);

  const lately = all.slice(-4 * OVERLOAD.rate);
  expect.soft(swarm.replicas(), preset).toBeGreaterThan(OVERLOAD.rate * WORK);
  expect
    .soft(
      lately.filter(({ status, latency }) => status !== 200 || latency > OBJECTIVE),
      preset,
    )
    .toEqual([]);
}

test("behind each proxy the load is what was sent, under both monitors, and an overload is scaled out of", {
  timeout: 180_000,
}, async (context) => {
  needProgram(context, "prometheus");
  const sites = await Promise.all(Object.keys(PROXIES).map((preset) => startSite(context, preset)));
  const prometheus = await startPrometheus({ scrape: sites.map(({ page }) => page), scrapeInterval: 1 });
  onTestFinished(() => prometheus.close());
  await Promise.all(sites.map((site) => overload(site, prometheus)));
});
