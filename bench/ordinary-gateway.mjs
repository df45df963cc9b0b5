// A stand-in for a stock gateway on Swarm, with one function of real processes. Unlike the local platform it takes the
// replicas in turn, tells nothing of its routing, and has only the gateway's series.
import { fork } from "node:child_process";
import { once } from "node:events";
import { Agent, createServer, get } from "node:http";
import { json } from "node:stream/consumers";
import { Counter, Gauge, Histogram, Registry } from "prom-client";

export const NAME = "app";
const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

function seriesIn(registry) {
  const common = { help: "As the gateway's.", registers: [registry], labelNames: ["function_name"] };
  const byCode = { ...common, labelNames: ["function_name", "code"] };
  return {
    count: new Gauge({ ...common, name: "gateway_service_count" }),
    started: new Counter({ ...common, name: "gateway_function_invocation_started" }),
    ended: new Counter({ ...byCode, name: "gateway_function_invocation_total" }),
    seconds: new Histogram({ ...byCode, name: "gateway_functions_seconds", buckets: BUCKETS }),
  };
}

/** The status of a GET, or 502. */
export function statusOf(url, agent) {
  return new Promise((resolve) => {
    get(url, { agent }, (reply) => resolve(reply.resume().statusCode)).on("error", () => resolve(502));
  });
}

/** Resolves once the first replica serves. */
export async function startGateway({ seconds, slots, inTurn = false }) {
  const registry = new Registry();
  const series = seriesIn(registry);
  const [replicas, exits] = [[], []];
  const ready = () => replicas.filter(({ url }) => url);
  const agent = new Agent();
  let turn = 0;

  function scale(count) {
    for (const { child } of replicas.splice(count)) child.disconnect();
    while (replicas.length < count) {
      const child = fork(new URL("ordinary-function.mjs", import.meta.url), [seconds, slots, Number(inTurn)], {
        execArgv: [],
      });
      const replica = { child, url: null };
      child.once("message", (port) => Object.assign(replica, { url: `http://127.0.0.1:${port}` }));
      exits.push(once(child, "exit"));
      replicas.push(replica);
    }
    series.count.labels(NAME).set(count);
  }

  async function relay() {
    series.started.labels(NAME).inc();
    const stopTimer = series.seconds.startTimer({ function_name: NAME });
    const serving = ready();
    const code = await statusOf(serving[turn++ % serving.length].url, agent);
    stopTimer({ code });
    series.ended.labels(NAME, code).inc();
    return code;
  }

  const server = createServer(async (request, response) => {
    const described = { name: NAME, replicas: replicas.length, availableReplicas: ready().length };
    switch (request.url.split("?")[0]) {
      case `/function/${NAME}`:
        return response.writeHead(await relay()).end();
      case "/metrics":
        return response.setHeader("content-type", registry.contentType).end(await registry.metrics());
      case "/system/info":
        return response.end(JSON.stringify({ version: { release: "0.25.5" }, provider: { provider: "stand-in" } }));
      case "/system/functions":
        return response.end(JSON.stringify([described]));
      case `/system/function/${NAME}`:
        return response.end(JSON.stringify(described));
      case `/system/scale-function/${NAME}`:
        scale((await json(request)).replicas);
        return response.writeHead(202).end();
      default:
        return response.writeHead(404).end();
    }
  });
  scale(1);
  await Promise.all([once(replicas[0].child, "message"), once(server.listen(0, "127.0.0.1"), "listening")]);
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    replicas: () => replicas.length,
    async close() {
      server.close().closeAllConnections();
      scale(0);
      await Promise.all(exits);
    },
  };
}
