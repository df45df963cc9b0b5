// A gateway with no replicas behind it: a hundred functions would not fit beside what is measured.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, Infinity];
const SERVICE_TIME = 0.1;
const MAX_UTILISATION = 0.9;
/** Seconds that a wave of load takes. */
const PERIOD = 600;

/** The calls so far of a load that swings between 5 and 35 a second, out of step with the other functions. */
function callsOf(index, seconds) {
  const pace = (2 * Math.PI) / PERIOD;
  return Math.floor(20 * seconds + (15 / pace) * (1 + Math.sin(pace * seconds + index)));
}

const noCalls = () => ({ time: 0, calls: 0, seconds: 0, within: BOUNDS.map(() => 0) });

/** Counts the calls until `time`, with the latencies of replicas that each serve one at a time. */
function serve(counters, index, time, replicas) {
  const added = callsOf(index, time) - counters.calls;
  const utilisation = Math.min(MAX_UTILISATION, (added * SERVICE_TIME) / (time - counters.time) / replicas);
  const mean = SERVICE_TIME / (1 - utilisation);
  counters.time = time;
  counters.calls += added;
  counters.seconds += added * mean;
  counters.within = counters.within.map((count, i) => count + added * (1 - Math.exp(-BOUNDS[i] / mean)));
  return counters;
}

function pageOf(name, { calls, seconds, within }, replicas) {
  const owner = `function_name="${name}"`;
  const labels = `code="200",${owner}`;
  const bucket = (le, i) =>
    `gateway_functions_seconds_bucket{${labels},le="${le === Infinity ? "+Inf" : le}"} ${Math.floor(within[i])}`;
  return [
    `gateway_service_count{${owner}} ${replicas}`,
    `gateway_function_invocation_started{${owner}} ${calls + 1}`,
    `gateway_function_invocation_total{${labels}} ${calls}`,
    ...BOUNDS.map(bucket),
    `gateway_functions_seconds_sum{${labels}} ${seconds}`,
    `gateway_functions_seconds_count{${labels}} ${calls}\n`,
  ].join("\n");
}

/** The series of functions that are no targets, up to so many bytes. */
function othersOf(bytes) {
  let text = "";
  for (let index = 0; text.length < bytes; index++) text += pageOf(`other-${index}`, noCalls(), 1);
  return Buffer.from(text);
}

/** Requests about a function in `hung` get no reply. `askedAt` has the wall times of each function's last reads. */
export async function startGateway(names, { otherBytes = 0 } = {}) {
  const others = othersOf(otherBytes);
  const replicas = new Map(names.map((name) => [name, 1]));
  const counters = names.map(noCalls);
  const gateway = { hung: new Set(), askedAt: new Map(), scalings: 0 };
  const server = createServer(async (request, response) => {
    if (request.url === "/metrics") {
      const seconds = performance.now() / 1000;
      response.setHeader("content-type", "text/plain; version=0.0.4");
      response.write(others);
      const own = (name, i) => pageOf(name, serve(counters[i], i, seconds, replicas.get(name)), replicas.get(name));
      return response.end(names.map(own).join(""));
    }
    const name = request.url.split(/[/?]/)[3];
    if (!replicas.has(name)) return response.writeHead(404).end();
    if (gateway.hung.has(name)) return;
    if (request.method === "POST") {
      replicas.set(name, (await json(request)).replicas);
      gateway.scalings++;
      return response.writeHead(202).end();
    }
    gateway.askedAt.set(name, [...(gateway.askedAt.get(name) ?? []).slice(-3), Date.now() / 1000]);
    response.end(JSON.stringify({ name, replicas: replicas.get(name), availableReplicas: replicas.get(name) }));
  });
  // Like a real gateway, it keeps a connection from one round to the next.
  server.keepAliveTimeout = 60_000;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return Object.assign(gateway, { url: `http://127.0.0.1:${server.address().port}`, close });
}
