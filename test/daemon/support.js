import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { stringify } from "yaml";
import { spawnDaemon } from "../support/daemon.js";
import { server } from "../support/servers.js";

export const PASSWORD = "not-for-the-log";

/** The bytes of a file in the state directory that the last release wrote. */
export const released = (path) => readFileSync(join("test/fixtures/released/state", path));

/**
 * A gateway and a Prometheus in one server, whose state the test sets: `rate`, `latency` and `history` are the
 * answers to the custom queries of `target()`; `down` and `hung` hold parts of the paths that fail. With `router`, which
 * is what our own provider adds to a status, it is that provider.
 */
export async function fakeCluster(state = {}) {
  const cluster = {
    replicas: { app: 1 },
    rate: 50,
    latency: 0.1,
    history: true,
    down: [],
    hung: [],
    writes: [],
    objectives: [],
    ...state,
  };
  const historyAnswers = { quantile: 50, stddev: 10, max: 100, count: 1e6 };

  function answer(query) {
    const statistic = /(quantile|stddev|max|count)_over_time/.exec(query)?.[1];
    if (statistic) return cluster.history ? historyAnswers[statistic] : null;
    return { test_rate: cluster.rate, test_latency: cluster.latency }[query] ?? null;
  }

  const { url: address } = await server(async (request, response) => {
    const url = new URL(request.url, "http://cluster");
    const reply = (status, body = "") =>
      response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body));
    if (cluster.hung.some((part) => url.pathname.includes(part))) return;
    if (cluster.down.some((part) => url.pathname.includes(part))) return response.destroy();
    if (url.pathname === "/api/v1/query_range") {
      const form = new URLSearchParams(await text(request));
      const [start, end, step] = ["start", "end", "step"].map((name) => Number.parseFloat(form.get(name)));
      const values = Array.from({ length: Math.round((end - start) / step) + 1 }, (_, i) => [start + i * step, "50"]);
      const isLoad = form.get("query").startsWith("avg_over_time");
      const result = cluster.history && isLoad ? [{ metric: {}, values }] : [];
      return reply(200, { status: "success", data: { resultType: "matrix", result } });
    }
    if (url.pathname === "/api/v1/query") {
      const form = request.method === "POST" ? new URLSearchParams(await text(request)) : url.searchParams;
      const value = answer(form.get("query"));
      const result = value === null ? [] : [{ metric: {}, value: [0, String(value)] }];
      return reply(200, { status: "success", data: { resultType: "vector", result } });
    }
    if (request.headers.authorization !== `Basic ${btoa(`admin:${PASSWORD}`)}`)
      return reply(401, "invalid credentials");
    const name = url.pathname.split("/")[3];
    if (!(name in cluster.replicas)) return reply(404);
    if (request.method === "GET") {
      const count = cluster.replicas[name];
      return reply(200, { name, replicas: count, availableReplicas: count, fuzzyscale: cluster.router });
    }
    if (url.pathname.startsWith("/system/objective/")) {
      const { seconds } = await json(request);
      cluster.objectives.push(seconds);
      if (cluster.isBehindGateway) return reply(404, "404 page not found\n");
      cluster.router.objective = seconds;
      return reply(202);
    }
    const { replicas } = await json(request);
    cluster.writes.push(replicas);
    cluster.replicas[name] = Math.min(replicas, cluster.clamp ?? Infinity);
    return reply(202);
  });
  cluster.config = {
    monitor: { type: "prometheus", url: address },
    platform: { type: "openfaas", url: address, password: { env: "GATEWAY_PASSWORD" } },
    targets: [target("app")],
  };
  return cluster;
}

export function target(name) {
  const queries = { rate: "test_rate", meanLatency: "test_latency" };
  return {
    name,
    policy: "fuzzy",
    slo: { latency: 1 },
    replicas: { max: 21 },
    fuzzy: { adjustmentFactor: 0 },
    metrics: { queries },
  };
}

const MISSED_ROUNDS = 4;

/** Starts `fuzzyscale run` in `directory`, by default with short windows, and waits until it serves. */
export async function runDaemon(directory, config, { flags = [], password = PASSWORD, env = {} } = {}) {
  const file = join(directory, "config.yml");
  writeFileSync(file, stringify({ interval: "100ms", window: "400ms", api: { listen: 0 }, ...config }));
  const { child, log, url } = await spawnDaemon(file, { flags, env: { GATEWAY_PASSWORD: password, ...env } });
  const get = (path) => fetch(url + path);
  const steps = async () => Number(/^fuzzyscale_steps_total (\d+)/m.exec(await (await get("/metrics")).text())[1]);
  return {
    url,
    signal(name) {
      child.kill(name);
      return child;
    },
    get,
    log,
    closeLog: () => child.stderr.destroy(),
    said: (pattern) => log.map(({ msg }) => msg).filter((message) => pattern.test(message)),
    /** On a busy machine a round may end before its reads do, so such a round is given a few more to be replaced. */
    async status() {
      for (let left = MISSED_ROUNDS; ; left--) {
        const status = await (await get("/status")).json();
        const causes = Object.values(status.targets ?? {}).map(({ decision }) => decision?.proposal?.cause);
        if (left === 0 || !causes.includes("no-observation")) return status;
        await sleep(100);
      }
    },
    /** Resolves after the loop has turned `count` more times. */
    async turns(count) {
      const wanted = (await steps()) + count;
      await expect.poll(steps).toBeGreaterThanOrEqual(wanted);
    },
    stop() {
      child.kill("SIGTERM");
      return child;
    },
  };
}
