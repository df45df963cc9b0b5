import { readFileSync, writeFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { firstLine, fuzzyscale, importSource, median, root, scratch, stop } from "./support.mjs";

const ROUNDS = 5;
const ROUND_SECONDS = 5;
const HELD = 1000;
const SERVICE_MS = 40;
const TAIL_SECONDS = 120;

export const method = `\`fuzzyscale local\` and HAProxy (one thread, leastconn, reused connections) each run on core 0, before the same
four replicas, which answer at once. The replicas and wrk share core 1. It needs Linux, wrk, haproxy and taskset.
Speed: ${ROUNDS} rounds of ${ROUND_SECONDS} s in turn, with 64 connections, after one to warm up; requests over the proxy's CPU time; medians.
Added latency: 10 connections that pause 20 ms on average, against the same straight at a replica.
Memory: the process's peak over all of that, and then with ${HELD} calls at a replica, and ${HELD} in the queue.
Tail: the same Poisson arrivals for ${TAIL_SECONDS} s, with the same exponential service times of ${SERVICE_MS} ms, go to three sets of four
one-at-a-time processes at 80 % utilisation: through HAProxy's roundrobin, and through the router with and without a limit.`;

const { freePort, seededRandom } = await importSource("src/util/address.ts", "src/util/random.ts");
const PASSWORD = "bench";
const folder = scratch();
const agent = new Agent({ keepAlive: true });

function saved(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const haproxyFile = (name, section) =>
  saved(
    name,
    `global\n nbthread 1\n maxconn 4000\ndefaults\n mode http\n timeout connect 5s\n timeout client 60s\n timeout server 60s\n${section}\n`,
  );

const call = (url) =>
  new Promise((resolve, reject) => {
    get(url, { agent }, async (reply) => {
      const body = await text(reply).catch(reject);
      if (reply.statusCode === 200) resolve(body);
      else reject(new Error(`${url} answered ${reply.statusCode}`));
    }).on("error", reject);
  });

async function until(isDone) {
  for (let tries = 0; !(await isDone().catch(() => false)); tries++) {
    if (tries === 300) throw new Error(`still waiting for ${isDone}`);
    await sleep(100);
  }
}

async function startRouter() {
  const quick = haproxyFile(
    "quick.cfg",
    'frontend f\n bind "$host:$port"\n http-request return status 200 content-type text/plain lf-string %[dst_port]',
  );
  const images = [
    `quick=taskset -c 1 haproxy -f ${quick}`,
    `serial=${process.execPath} ${root("bench/router-function.mjs")}`,
  ];
  const child = fuzzyscale(["local", "--listen", "0", ...images.flatMap((image) => ["--image", image])], {
    env: { FUZZYSCALE_GATEWAY_PASSWORD: PASSWORD },
  });
  const url = await firstLine(child.stdout);
  const gauge = async (name, of) =>
    Number(
      new RegExp(`^fuzzyscale_router_${name}{function_name="${of}"} (\\d+)`, "m").exec(await call(`${url}/metrics`))[1],
    );
  /** Gives the function's URL, and its replicas' ports. */
  async function deploy(service, image, count, envVars = {}) {
    const body = JSON.stringify({ service, image, envVars, labels: { "com.openfaas.scale.min": `${count}` } });
    const headers = { authorization: `Basic ${btoa(`admin:${PASSWORD}`)}` };
    await fetch(`${url}/system/functions`, { method: "POST", headers, body });
    await until(async () => (await gauge("replicas", service)) === count);
    const ports = new Set();
    while (ports.size < count) ports.add(await call(`${url}/function/${service}/0`));
    return { url: `${url}/function/${service}`, ports: [...ports] };
  }
  return { child, gauge, deploy };
}

async function startHaproxy(balance, ports) {
  const address = `127.0.0.1:${await freePort()}`;
  const servers = ports.map((port) => ` server s${port} 127.0.0.1:${port}`).join("\n");
  const file = haproxyFile(
    `${balance}.cfg`,
    `listen l\n bind ${address}\n balance ${balance}\n http-reuse always\n${servers}`,
  );
  const child = execa("taskset", ["-c", "0", "haproxy", "-f", file], { reject: false });
  await until(() => call(`http://${address}/0`));
  return { child, url: `http://${address}` };
}

const REPORT = `function done(summary, latency)
  local e = summary.errors
  print(summary.requests, latency:percentile(50), e.connect + e.read + e.write + e.status + e.timeout)
end\n`;

async function wrk(url, connections, seconds, script = "") {
  const flags = ["-t1", `-c${connections}`, `-d${seconds}s`, "-s", saved("wrk.lua", REPORT + script), url];
  const { stdout } = await execa("taskset", ["-c", "1", "wrk", ...flags]);
  const [requests, microseconds, errors] = stdout.split("\n").at(-1).split("\t").map(Number);
  if (errors !== 0) throw new Error(`${url} failed ${errors} requests:\n${stdout}`);
  return { requests, milliseconds: microseconds / 1000 };
}

/** Of all threads, user and system. Linux reports hundredths. */
function cpuSeconds({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

const peakMegabytes = ({ pid }) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

async function perCpuSecond({ child, url }) {
  const before = cpuSeconds(child);
  const { requests } = await wrk(url, 64, ROUND_SECONDS);
  return requests / (cpuSeconds(child) - before);
}

async function* speed(router) {
  const { url, ports } = await router.deploy("quick", "quick", 4);
  const ours = { child: router.child, url };
  const peer = await startHaproxy("leastconn", ports);
  try {
    const rounds = [];
    for (let round = 0; round <= ROUNDS; round++) rounds.push([await perCpuSecond(ours), await perCpuSecond(peer)]);
    const [own, theirs] = [0, 1].map((side) => median(rounds.slice(1).map((round) => round[side])));
    yield { label: "HAProxy: requests per CPU second", figure: theirs.toFixed(0) };
    const figure = `${own.toFixed(0)}, ${(own / theirs).toFixed(2)} × HAProxy`;
    yield { label: "router: requests per CPU second", figure, target: "at least 0.2 ×", met: own >= theirs / 5 };

    const paced = (address) => wrk(address, 10, 10, "function delay() return math.random(10, 29) end");
    const direct = await paced(`http://127.0.0.1:${ports[0]}`);
    for (const [name, proxy] of Object.entries({ HAProxy: peer, router: ours })) {
      const { requests, milliseconds } = await paced(proxy.url);
      const added = milliseconds - direct.milliseconds;
      const row = {
        label: `${name}: added at the median`,
        figure: `${added.toFixed(2)} ms at ${Math.round(requests / 10)} a second`,
      };
      yield proxy === ours ? { ...row, target: "under 1 ms", met: added < 1 } : row;
    }
  } finally {
    await stop(peer.child);
  }
}

async function* memory(router) {
  for (const [gauge, envVars] of Object.entries({ in_flight: {}, queued: { max_inflight: "1" } })) {
    const { url } = await router.deploy(gauge, "serial", 1, envVars);
    const calls = Array.from({ length: HELD + 1 }, () => get(`${url}/60000`, { agent: false }).on("error", () => {}));
    await until(async () => (await router.gauge(gauge, gauge)) >= HELD);
    await sleep(2000);
    const megabytes = peakMegabytes(router.child);
    for (const one of calls) one.destroy();
    const label = `router: peak memory, ${HELD} calls ${gauge.replace("_", " ")}`;
    yield { label, figure: `${megabytes.toFixed(1)} MB`, target: "under 90 MB", met: megabytes < 90 };
  }
}

async function* tail(router) {
  const peer = await startHaproxy("roundrobin", (await router.deploy("dealt", "serial", 4)).ports);
  const urls = {
    "round-robin": peer.url,
    "least-busy": (await router.deploy("least", "serial", 4)).url,
    "one queue": (await router.deploy("limited", "serial", 4, { max_inflight: "1" })).url,
  };
  const random = seededRandom(1);
  const exponential = (mean) => -mean * Math.log(1 - random());
  const timed = async (url) => {
    const began = performance.now();
    await call(url);
    return performance.now() - began;
  };
  const calls = [];
  const start = performance.now();
  try {
    for (let at = 0; at < TAIL_SECONDS * 1000; at += exponential(SERVICE_MS / (4 * 0.8))) {
      if (start + at > performance.now()) await sleep(start + at - performance.now());
      const milliseconds = Math.round(exponential(SERVICE_MS));
      calls.push(Promise.all(Object.values(urls).map((url) => timed(`${url}/${milliseconds}`))));
    }
    const latencies = await Promise.all(calls);
    const p99 = (side) => latencies.map((one) => one[side]).sort((a, b) => a - b)[Math.floor(0.99 * latencies.length)];
    for (const [side, name] of Object.keys(urls).entries()) {
      const ratio = p99(side) / p99(0);
      const row = {
        label: `${name}: 99th percentile of ${latencies.length}`,
        figure: `${p99(side).toFixed(0)} ms, ${ratio.toFixed(2)} ×`,
      };
      yield side === 0 ? row : { ...row, target: "at most 0.7 × round-robin", met: ratio <= 0.7 };
    }
  } finally {
    await stop(peer.child);
  }
}

export async function* run() {
  for (const parts of [[speed, memory], [tail]]) {
    const router = await startRouter();
    try {
      if (parts.includes(speed))
        await execa("taskset", ["--all-tasks", "--cpu-list", "--pid", "0", `${router.child.pid}`]);
      for (const part of parts) yield* part(router);
    } finally {
      await stop(router.child);
    }
  }
  agent.destroy();
}
