import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadWithStatedListen } from "../../../src/config/config.ts";
import { serveApi } from "../../../src/daemon/api/server.ts";
import { createMetrics } from "../../../src/daemon/metrics.ts";
import { freePort } from "../../../src/util/address.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch, scratchFile } from "../../support/files.js";
import {
  configWith,
  examine,
  fakeGateway,
  found,
  manager,
  mosquitto,
  PASSWORD,
  realPrometheus,
  scrapeMonitor,
  startAgent,
  target,
} from "./support.js";

const configFile = async (changes) => scratchFile("config.yml", JSON.stringify(await configWith(changes)));

/** The daemon's own API, after writes with these results. */
async function daemonAfter(results, healthy = true, status = {}) {
  const context = { faults: { current: () => [] }, config: { api: { listen: { host: "127.0.0.1", port: 0 } } } };
  const health = { round: null, hasReloadFailed: false, status: () => ({ stalled: !healthy, ...status }) };
  const { registry, countWrite } = createMetrics({ ...context, dryRun: false }, health);
  for (const result of results) countWrite("app", result);
  const api = await serveApi(context, { registry, health });
  onTestFinished(() => api.close());
  return api.url;
}

/** Accepts connections and never answers. */
async function hanging(...address) {
  const server = createServer((socket) => socket.on("error", () => {}).resume());
  await once(server.listen(...address), "listening");
  onTestFinished(() => void server.close());
  return server.address();
}

test("a healthy set-up has no finding, and is only read", async (context) => {
  const { node, reader } = await mosquitto(context);
  startAgent(node, "pi-1");
  const monitor = await realPrometheus(context, {
    page: 'gateway_service_count{function_name="app"} 1\n',
    interval: "500ms",
    flags: ["--storage.tsdb.retention.time=100d", "--storage.tsdb.retention.size=1GB"],
  });
  const { platform, requests } = await fakeGateway();
  const Env = ["DOCKER_API_VERSION=1.44", `token=${PASSWORD}`];
  const docker = await manager({ services: { provider: { Image: "openfaas/faas-swarm:0.9.0", Env } } });
  const { exitCode, stdout, stderr } = await fuzzyscale([
    ...["doctor", "--json", "--wait", "2s", "--config", await configFile({ monitor, platform })],
    ...["--broker", reader.url, "--user", reader.user, "--password-file", reader.password.file],
    ...["--docker-socket", docker.socket, "--daemon", await daemonAfter(["applied", "failed"])],
  ]);
  const { findings, checks } = JSON.parse(stdout);
  // This machine is not the manager.
  expect(checks.filter(({ status }) => status !== "ok")).toMatchObject([
    { check: "manager-address", status: "skipped" },
  ]);
  expect({ exitCode, findings, stderr }).toEqual({ exitCode: 0, findings: 0, stderr: "" });
  expect([...requests, ...docker.requests].filter((request) => !request.startsWith("GET "))).toEqual([]);
  expect(stdout).not.toContain(PASSWORD);
  const manual = readFileSync("docs/operations.md", "utf8");
  for (const { check } of checks) expect(manual).toContain(`| \`${check}\` |`);
});

test("a finding is printed with its fix and exits with 1, and no file is written", async () => {
  const file = await configFile({ platform: (await fakeGateway({ release: "0.27.14" })).platform });
  const { exitCode, stdout } = await fuzzyscale(["doctor", "--config", file], { cwd: dirname(file) });
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/^FINDING +replica-clamp +gateway "0.27.14".*\n +fix: run gateway 0.25.5/m);
  expect(stdout).toMatch(
    /^skipped +needs --docker-socket: docker, docker-api, manager-address, second-scaler, clock-skew$/m,
  );
  expect(stdout).toMatch(/\n1 finding, \d+ ok, \d+ skipped$/);
  expect(readdirSync(dirname(file))).toEqual(["config.yml"]);
});

test("it ends when every service hangs, with one finding for each", async () => {
  const address = `127.0.0.1:${(await hanging(0, "127.0.0.1")).port}`;
  const url = `http://${address}`;
  const file = await configFile({ monitor: { type: "prometheus", url }, platform: { type: "openfaas", url } });
  const { exitCode, stdout } = await fuzzyscale([
    ...["doctor", "--json", "--wait", "500ms", "--config", file, "--broker", `mqtt://${address}`, "--daemon", url],
    ...["--docker-socket", await hanging(join(scratch(), "docker.sock"))],
  ]);
  expect(exitCode).toBe(1);
  expect(JSON.parse(stdout).checks.filter(({ check, status }) => status !== "skipped" && check !== "capacity")).toEqual(
    ["gateway-login", "docker", "daemon", "prometheus", "broker-login"].map((check) =>
      found(check, "no answer in time", "check that it runs"),
    ),
  );
});

test("the daemon's overridden writes show a second scaler", async () => {
  const daemonUrl = await daemonAfter(["applied", "overridden", "overridden"]);
  expect((await examine({}, { daemonUrl })).findings).toEqual([
    found("second-scaler", '2 replica counts that the daemon set for "app"', "stop whatever else"),
  ]);
});

test("a stalled daemon, and something else in its place, are findings", async () => {
  const findingsAt = async (daemonUrl) => (await examine({}, { daemonUrl })).findings;
  expect(await findingsAt(await daemonAfter([], false))).toEqual([found("daemon", "stalled", "restart")]);
  expect(await findingsAt((await scrapeMonitor()).url)).toEqual([found("daemon", "not answer like", "api.listen")]);
});

const statusOf = (traffic) => ({
  settings: { slo: { latency: 1, attainment: 0.99 }, replicas: { min: 1, max: 1 } },
  replicas: 1,
  decision: { traffic },
});
const OVERLOADED = {
  faults: ["the disk is full"],
  targets: { app: statusOf({ lateShare: 1, meanLatency: 12 }), calm: statusOf({ lateShare: 0, meanLatency: 0.1 }) },
};

test("it finds the daemon at the config's api.listen, and remarks on lateness, faults and a doubtful unit", async () => {
  const listen = new URL(await daemonAfter([], true, OVERLOADED)).host;
  const file = await configFile({ api: { listen }, targets: [target("app", { slo: { latency: "500m" } })] });
  const { exitCode, stdout } = await fuzzyscale(["doctor", "--config", file]);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^ok +daemon /m);
  expect(stdout).toMatch(/^REMARK +late +app is missing its objective of 1 s: 100 % .* 12 s .*replicas.max/m);
  expect(stdout).toMatch(/^REMARK +fault +the disk is full\nREMARK +unit +the slo.latency of app is 8.33 h/m);
  expect(stdout).toMatch(/\n0 findings, 3 remarks, \d+ ok, \d+ skipped$/);
});

test("--url alone checks the daemon", async () => {
  const { stdout } = await fuzzyscale(["doctor", "--json", "--url", await daemonAfter([], true, OVERLOADED)]);
  const { findings, checks, remarks } = JSON.parse(stdout);
  expect(findings).toBe(0);
  expect(checks.filter(({ message }) => message !== "needs --config")).toMatchObject([
    { check: "daemon", status: "ok" },
    { check: "second-scaler", status: "ok" },
  ]);
  expect(remarks.map(({ kind }) => kind)).toEqual(["late", "fault"]);
});

test("no daemon at the config's api.listen is a skip that says so", async () => {
  const listenUrl = `http://127.0.0.1:${await freePort()}`;
  const { findings, of } = await examine({}, { listenUrl });
  expect(findings).toEqual([]);
  expect(of("daemon")).toEqual([
    expect.stringContaining(`skipped: needs a running daemon, and none answers at ${listenUrl}`),
  ]);
});

test("the default api.listen does not count as stated", async () => {
  for (const changes of [{}, { api: { token: { file: "token" } } }])
    expect(loadWithStatedListen(await configFile(changes)).listen).toBeUndefined();
});

test.for([
  [["--user", "reader"], "need --broker"],
  [
    ["--daemon", "manager:9470"],
    "--daemon: expected a URL that starts with http:// or https://, such as http://manager:9470",
  ],
  [["--broker", "manager"], "--broker must look like"],
])("bad flags exit with 2 and an empty stdout: %j", async ([flags, message]) => {
  const { exitCode, stdout, stderr } = await fuzzyscale(["doctor", "--json", "--config", await configFile(), ...flags]);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: "" });
  expect(stderr).toContain(message);
});
