import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { runAgent } from "../../../src/adapters/agent/agent.ts";
import { hostAt } from "../../../src/adapters/agent/host.ts";
import { configSchema } from "../../../src/config/config.ts";
import { gatherFacts, runChecks } from "../../../src/setup/doctor/doctor.ts";
import { freePort } from "../../../src/util/address.ts";
import { startServerProcess } from "../../../src/util/processes.ts";
import { recordingLog, startLockedBroker } from "../../adapters/mqtt/support.js";
import { fakeDocker } from "../../adapters/platforms/docker.js";
import { scratch, scratchFile } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { server } from "../../support/servers.js";

export const PASSWORD = "not-for-the-report";
export const HOST = { name: "pi-1", addresses: ["127.0.0.1", "192.0.2.10"], inContainer: false };

export const secret = (value = PASSWORD) => ({ file: scratchFile("password", value) });
export const target = (name, more) => ({ name, policy: "fuzzy", slo: { latency: 2 }, replicas: { max: 8 }, ...more });

/** A gateway with the function `app`, whose replies have the shape of the recorded ones. */
export async function fakeGateway({ release = "0.25.5", provider = { provider: "faas-swarm" }, ...state } = {}) {
  const { open = false, functions = [{ name: "app" }] } = state;
  const requests = [];
  const { url } = await server(({ method, url: path, headers }, response) => {
    requests.push(`${method} ${path}`);
    if (!open && headers.authorization !== `Basic ${btoa(`admin:${PASSWORD}`)}`)
      return response.writeHead(401).end("invalid credentials");
    const body = {
      "/system/info": { provider, version: { release } },
      "/system/functions": functions,
      ...Object.fromEntries(functions.map(({ name }) => [`/system/function/${name}`, { name, replicas: 1 }])),
    }[path];
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body));
  });
  return { requests, platform: { type: "openfaas", url, password: secret() } };
}

export async function scrapeMonitor(page = 'gateway_service_count{function_name="app"} 1\n') {
  return { type: "scrape", url: (await server((_, response) => response.end(page))).url };
}

/** For what a real Prometheus cannot be made to show, or not quickly. `routes` holds the data by path. */
export async function fakePrometheus({ skew = 0, nodeSeries = [], routes = {} } = {}) {
  const { url } = await server(async (request, response) => {
    const query = new URLSearchParams(await text(request)).get("query");
    const series = query?.includes("node_") ? nodeSeries : [[{ job: "gateway", instance: "a" }, 1]];
    const answer =
      query === "time()"
        ? { resultType: "scalar", result: [0, `${Date.now() / 1000 + skew}`] }
        : { resultType: "vector", result: series.map(([metric, value]) => ({ metric, value: [0, `${value}`] })) };
    const data = query ? answer : routes[request.url];
    response.writeHead(data ? 200 : 404).end(JSON.stringify({ status: "success", data }));
  });
  return { type: "prometheus", url };
}

/** The installed Prometheus, once it has scraped `page` as the job "gateway". */
export async function realPrometheus(context, { page, interval, flags = [], rules = [], alertmanager = false }) {
  needProgram(context, "prometheus");
  const at = async (body) => {
    const { url } = await server((_, response) => response.writeHead(200, { "content-type": "text/plain" }).end(body));
    return { static_configs: [{ targets: [new URL(url).host] }] };
  };
  const directory = scratch({
    "rules.yml": JSON.stringify({ groups: [{ name: "all", rules }] }),
    "prometheus.yml": JSON.stringify({
      rule_files: ["rules.yml"],
      alerting: { alertmanagers: alertmanager ? [await at("")] : [] },
      scrape_configs: [
        { job_name: "gateway", scrape_interval: interval, ...(await at(page)) },
        { job_name: "unrelated", scrape_interval: "1m", ...(await at("")) },
      ],
    }),
  });
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const args = [
    `--config.file=${join(directory, "prometheus.yml")}`,
    `--storage.tsdb.path=${join(directory, "data")}`,
    `--web.listen-address=${address}`,
    ...flags,
  ];
  const holds = (path, part, signal) =>
    fetch(url + path, { signal }).then(
      async (reply) => (await reply.text()).includes(part),
      () => false,
    );
  const isReady = async (_, signal) =>
    (await holds("/api/v1/query?query=gateway_service_count", '"value"', signal)) &&
    (!alertmanager || (await holds("/api/v1/alertmanagers", '"url"', signal)));
  onTestFinished(await startServerProcess("prometheus", args, isReady));
  return { type: "prometheus", url };
}

const ACL = "user node\ntopic write nodes/+/metrics\n\nuser reader\ntopic read nodes/+/metrics\n";

/** A Mosquitto with the user "node" and one that reads. It returns their logins, and one without a user. */
export async function mosquitto(context, { acl = ACL, anonymous = false, reader = "reader" } = {}) {
  const { url } = await startLockedBroker(context, { node: PASSWORD, [reader]: PASSWORD }, { acl, anonymous });
  const login = (user) => ({ url, user, password: secret() });
  return { node: login("node"), reader: login(reader), nobody: { url } };
}

/** The real agent, on the files of a Pi. */
export function startAgent(broker, name, { throttled = "0", controllers = "cpu memory" } = {}) {
  const root = scratch({
    "sys/devices/platform/soc/soc:firmware/get_throttled": throttled,
    "sys/fs/cgroup/cgroup.controllers": controllers,
  });
  const stop = new AbortController();
  const host = hostAt(root, join(root, "no-vcgencmd"));
  const running = runAgent({ broker, name, interval: 0.05, host, signal: stop.signal, log: recordingLog() });
  onTestFinished(() => {
    stop.abort();
    return running;
  });
}

/** The manager pi-1. `nodes` has each node's state, and `services` each service's container. */
export async function manager({ nodes = { "pi-1": "ready" }, services = {}, info, ...state } = {}) {
  const docker = await fakeDocker({
    info: { Name: "pi-1", MemoryLimit: true, Swarm: { NodeAddr: "192.0.2.10" }, ...info },
    nodes: Object.entries(nodes).map(([Hostname, State], i) => ({
      ID: `n${i}`,
      Description: { Hostname },
      Status: { State },
    })),
    ...state,
  });
  for (const [Name, ContainerSpec] of Object.entries(services))
    docker.add(Name, {
      spec: JSON.stringify({ Name, Mode: { Replicated: { Replicas: 1 } }, TaskTemplate: { ContainerSpec } }),
    });
  return docker;
}

/** A config that is healthy but for `changes`. */
export async function configWith(changes = {}) {
  return {
    targets: [target("app")],
    monitor: changes.monitor ?? (await scrapeMonitor()),
    platform: changes.platform ?? (await fakeGateway()).platform,
    ...changes,
  };
}

/** Examines a set-up that is healthy but for what is given. */
export async function examine(changes, { docker, ...named } = {}) {
  const config = configSchema(scratch()).parse(await configWith(changes));
  const wait = named.broker ? 1 : 10;
  const results = runChecks(await gatherFacts({ config, host: HOST, wait, dockerSocket: docker?.socket, ...named }));
  return {
    findings: results.filter(({ status }) => status === "finding"),
    of: (check) => results.filter((result) => result.check === check).map((one) => `${one.status}: ${one.message}`),
  };
}

export const found = (check, message, fix) => ({
  check,
  status: "finding",
  message: expect.stringContaining(message),
  fix: expect.stringContaining(fix),
});
