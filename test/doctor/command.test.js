import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveApi } from "../../src/daemon/api/server.ts";
import { createMetrics } from "../../src/daemon/metrics.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch, scratchFile } from "../support/files.js";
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
} from "./support.js";

const configFile = async (changes) => scratchFile("config.yml", JSON.stringify(await configWith(changes)));

/** The daemon's own API, after writes with these results. */
async function daemonAfter(results, healthy = true) {
  const context = { faults: { current: () => [] }, config: { api: { listen: { host: "127.0.0.1", port: 0 } } } };
  const vitals = { round: null, hasReloadFailed: false, status: () => ({ stalled: !healthy }) };
  const { registry, countWrite } = createMetrics({ ...context, dryRun: false }, vitals);
  for (const result of results) countWrite("app", result);
  const api = await serveApi(context, { registry, vitals });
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
  expect(stdout).toMatch(/^skipped +docker +needs --docker-socket$/m);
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

test.for([
  [["--user", "reader"], "need --broker"],
  [["--daemon", "manager:9470"], "--daemon must look like"],
  [["--broker", "manager"], "--broker must look like"],
])("bad flags exit with 2 and an empty stdout: %j", async ([flags, message]) => {
  const { exitCode, stdout, stderr } = await fuzzyscale(["doctor", "--json", "--config", await configFile(), ...flags]);
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: "" });
  expect(stderr).toContain(message);
});
