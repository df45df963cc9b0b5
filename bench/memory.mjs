import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { saveFullHabits, urlOf } from "./daemon-support.mjs";
import { firstLine, fuzzyscale, importSource, scratch, stop } from "./support.mjs";

const TARGETS = 10;
const SECONDS = 60;
const MAX_DAEMON_MEGABYTES = 110;
/** Times the memory of idle Node. */
const MAX_AGENT_RATIO = 1.6;

export const method = `Resident memory by ps, sampled each second: the highest of the last 20 s of a ${SECONDS} s run.
The daemon scales ${TARGETS} functions of the local platform under \`predictive\`, all under load, stepping 10 times a second
(50 times the default), so it is as warm as after 50 minutes. Each starts with a saved diary of 15 days and every
regime, the most that it can hold, and has its warm start still to do. The agent reports 20 times a second.
Both run as \`node dist/cli.js\`, with no flags from outside. Idle Node is \`node -e "setInterval(() => {}, 1000)"\`.`;

const { startPrometheus, startEmbeddedBroker, findProgram } = await importSource(
  "src/adapters/monitors/prometheus/server.ts",
  "src/adapters/mqtt/local-brokers.ts",
  "src/util/processes.ts",
);

async function warmMegabytes(child, seconds = SECONDS) {
  const samples = [];
  for (let second = 0; second < seconds; second++) {
    await sleep(1000);
    samples.push(Number((await execa("ps", ["-o", "rss=", "-p", `${child.pid}`])).stdout) / 1024);
  }
  return Math.max(...samples.slice(-20));
}

const names = Array.from({ length: TARGETS }, (_, index) => `function-${index}`);
const env = { FUZZYSCALE_GATEWAY_PASSWORD: "bench" };

async function daemonMegabytes(gateway, monitor) {
  const directory = scratch();
  await saveFullHabits(directory, names);
  const functions = Object.fromEntries(names.map((name) => [name, { image: "fuzzyscale-decision" }]));
  writeFileSync(join(directory, "stack.yml"), JSON.stringify({ functions }));
  const config = {
    interval: "100ms",
    window: "4s",
    monitor,
    platform: { type: "openfaas", url: gateway, password: { env: "FUZZYSCALE_GATEWAY_PASSWORD" } },
    deploy: { stack: "stack.yml" },
    state: { directory },
    api: { listen: 0 },
    targets: names.map((name) => ({ name, policy: "predictive", slo: { latency: "1s" }, replicas: { max: 2 } })),
  };
  writeFileSync(join(directory, "config.yml"), JSON.stringify(config));
  const daemon = fuzzyscale(["run", "--config", join(directory, "config.yml")], { env });
  const url = await urlOf(daemon);
  const call = (address, init) =>
    fetch(address, init).then(
      (reply) => reply.text(),
      () => {},
    );
  const load = setInterval(() => {
    for (const name of names)
      void call(`${gateway}/function/${name}`, { method: "POST", body: '{"position":1,"speed":9}' });
    void call(`${url}/metrics`);
  }, 250);
  try {
    const megabytes = await warmMegabytes(daemon);
    const { targets } = await (await fetch(`${url}/status`)).json();
    const blind = names.filter((name) => !(targets[name]?.decision.traffic?.rate > 0));
    if (blind.length > 0) throw new Error(`the daemon saw no load on ${blind.join(", ")}`);
    if (!names.some((name) => targets[name].decision.proposal.rehearsed > 0))
      throw new Error("the daemon was not rehearsing");
    return megabytes;
  } finally {
    clearInterval(load);
    await stop(daemon);
  }
}

export async function* run() {
  const idleNode = execa(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { reject: false });
  const idle = await warmMegabytes(idleNode, 3);
  await stop(idleNode);
  yield { label: "idle Node", figure: `${idle.toFixed(1)} MB` };
  const row = (label, megabytes, limit = MAX_DAEMON_MEGABYTES) => ({
    label,
    figure: `${megabytes.toFixed(1)} MB, ${(megabytes / idle).toFixed(2)} × idle`,
    target: `under ${limit.toFixed(0)} MB`,
    met: megabytes < limit,
  });

  const platform = fuzzyscale(["local", "--listen", "0"], { env });
  try {
    const gateway = await firstLine(platform.stdout);
    const page = `${gateway}/metrics`;
    yield row(
      `daemon, ${TARGETS} targets, direct scrape`,
      await daemonMegabytes(gateway, { type: "scrape", url: page }),
    );
    const label = `daemon, ${TARGETS} targets, Prometheus`;
    if (findProgram("prometheus")) {
      const prometheus = await startPrometheus({ scrape: [page], scrapeInterval: 1 });
      const megabytes = await daemonMegabytes(gateway, { type: "prometheus", url: prometheus.url }).finally(
        prometheus.close,
      );
      yield row(label, megabytes);
    } else {
      yield { label, figure: "skipped: needs the program prometheus" };
    }
  } finally {
    await stop(platform);
  }

  const broker = await startEmbeddedBroker();
  const agent = fuzzyscale(["agent", "--broker", broker.url, "--interval", "50ms"]);
  try {
    yield row("agent", await warmMegabytes(agent), MAX_AGENT_RATIO * idle);
  } finally {
    await stop(agent);
    await broker.close();
  }
}
