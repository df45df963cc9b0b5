import { expect, test } from "vitest";
import { recorded } from "../../adapters/monitors/support.js";
import { fakeDocker } from "../../adapters/platforms/docker.js";
import { PASSWORD as LOCAL_PASSWORD, localPlatform } from "../../adapters/platforms/support.js";
import { server } from "../../support/servers.js";
import { examine, fakeGateway, found, HOST, manager, scrapeMonitor, secret, target } from "./support.js";

const withGateway = async (state, changes) => examine({ platform: (await fakeGateway(state)).platform, ...changes });
const provider = (...Env) => ({ provider: { Image: "openfaas/faas-swarm:0.9.0-arm64", Env } });
const AT_144 = provider("DOCKER_API_VERSION=1.44");

test("a refused gateway login is one finding, and what builds on it is skipped", async () => {
  const { findings, of } = await examine({ platform: { ...(await fakeGateway()).platform, password: secret("old") } });
  expect(findings).toEqual([found("gateway-login", 'refused the login of "admin"', "check platform.user")]);
  expect([...of("replica-clamp"), ...of("targets")]).toEqual(
    Array(2).fill("skipped: needs an answer from the gateway"),
  );
});

test("a password file that cannot be read is a finding, and the other checks go on", async () => {
  const platform = { ...(await fakeGateway()).platform, password: { file: "missing" } };
  const { findings, of } = await examine({ platform });
  expect(findings).toEqual([found("gateway-login", "missing: cannot read the secret", "run doctor again")]);
  expect(of("series")).toEqual(["ok: the monitor has the load of app"]);
});

test.for([
  ["asks for no login", { open: true }, "basic_auth=true"],
  ["gets no answer from its provider", { provider: null }, "provider runs"],
])("a gateway that %s is a finding", async ([message, state, fix]) => {
  expect((await withGateway(state)).findings).toEqual([found("gateway-login", message, fix)]);
});

test("a clamping gateway is a finding for each target that leaves its range, at either end", async () => {
  const member = (name, replicas) => ({ name, replicas, group: { leader: "app" } });
  const targets = [target("app"), member("idle", { min: 0, max: 3 }), member("fits", { min: 1, max: 5 })];
  expect((await withGateway({ release: "0.26.4", functions: targets }, { targets })).findings).toEqual([
    found("replica-clamp", "app needs 1 to 8", "0.25.5"),
    found("replica-clamp", "idle needs 0 to 3", "0.25.5"),
  ]);
  expect((await withGateway({ release: "0.26.3", functions: targets }, { targets })).findings).toEqual([]);
});

test.for([
  ["gateway-0.18.18", /^ok/],
  ["gateway-0.25.4", /^ok/],
  ["gateway-0.27.14", /^finding/],
])("the clamp is told from the recorded reply of %s", async ([source, expected]) => {
  const { responseBody } = recorded(source).exchanges.find(({ name }) => name === "info");
  const { url } = await server((_, response) => response.end(responseBody));
  expect((await examine({ platform: { type: "openfaas", url } })).of("replica-clamp")[0]).toMatch(expected);
});

test("a gateway that names no release is not declared free of the clamp", async () => {
  expect((await withGateway({ release: "dev" })).of("replica-clamp")[0]).toMatch(/^skipped/);
});

test("the local platform's release is not taken for a gateway's", async () => {
  const { url } = (await localPlatform()).platform;
  const { of } = await examine({ platform: { type: "openfaas", url, password: secret(LOCAL_PASSWORD) } });
  expect(of("replica-clamp")).toEqual(["ok: no gateway stands between the daemon and the provider"]);
});

test("a target that is not deployed is a finding", async () => {
  expect((await withGateway({ functions: [] })).findings).toEqual([found("targets", 'no function "app"', "deploy it")]);
});

test("targets that labels describe are checked too", async () => {
  const functions = [
    { name: "new", labels: { "fuzzyscale.slo.latency": "1s" } },
    { name: "wrong", labels: { "fuzzyscale.slo.latency": "soon" } },
  ];
  expect((await withGateway({ release: "0.27.14", functions }, { targets: [], discovery: {} })).findings).toEqual([
    found("replica-clamp", "new needs 1 to 8", "0.25.5"),
    found("targets", '"wrong" are wrong', "correct the labels"),
    found("series", "new: ", "is scraped"),
  ]);
});

test("a metrics page that lacks a target is a finding", async () => {
  const monitor = await scrapeMonitor('gateway_service_count{function_name="other"} 1\n');
  expect((await examine({ monitor })).findings).toEqual([found("series", 'function_name "app"', "metrics.preset")]);
});

test.for([
  ["too old for 1.44", { version: "1.43", minimum: "1.12", services: AT_144 }, '"1.44"', "upgrade to Docker Engine 25"],
  ["too new for 1.44", { version: "1.60", minimum: "1.50", services: AT_144 }, '"1.44"', "min-api-version"],
  ["too new for the stock stack", { services: provider("DOCKER_API_VERSION=1.30") }, '"1.30"', "VERSION=1.44"],
  ["too new for the provider's default", { services: provider() }, '"1.39"', "VERSION=1.44"],
])("an engine that is %s is a finding", async ([, state, message, fix]) => {
  const { findings } = await examine({}, { docker: await manager({ version: "1.52", minimum: "1.44", ...state }) });
  expect(findings).toEqual([found("docker-api", message, fix)]);
});

test("without faas-swarm, an engine of any age will do", async () => {
  const { findings, of } = await examine({}, { docker: await manager({ version: "1.41", minimum: "1.12" }) });
  expect(findings).toEqual([]);
  expect(of("docker-api")).toEqual([expect.stringMatching(/^ok.*"1.41"/)]);
});

test("the swarm platform is checked through its own socket, and suits any engine", async () => {
  const { socket, requests } = await manager({ version: "1.43", minimum: "1.12", services: { app: {} } });
  const { findings, of } = await examine({ platform: { type: "swarm", socket } });
  expect(findings).toEqual([]);
  expect([...of("docker-api"), ...of("targets")]).toEqual(Array(2).fill(expect.stringMatching(/^ok/)));
  expect(requests.filter((request) => !request.startsWith("GET "))).toEqual([]);
});

test("a socket proxy that refuses everything is a finding for the targets, which the daemon needs", async () => {
  const { url } = await server((_, response) => response.writeHead(403).end());
  const { findings, of } = await examine({ platform: { type: "swarm", url, socket: "unused.sock" } });
  expect(findings).toEqual([found("targets", "refuses the request", "allow services")]);
  expect(of("docker")[0]).toMatch(/^skipped.*allows info and nodes/);
});

test("an engine that is no manager is a finding, and its address is still checked", async () => {
  const docker = await manager({ isWorker: true, info: { Swarm: { NodeAddr: "192.0.2.99" } } });
  expect((await examine({}, { docker })).findings.map(({ check }) => check)).toEqual(["docker", "manager-address"]);
});

test("a node that joined and never described itself does not hide the swarm", async () => {
  const docker = await fakeDocker({
    info: {},
    nodes: [{ ID: "k3x9", Description: { Platform: {}, Engine: {} }, Status: { State: "unknown" } }],
  });
  expect((await examine({}, { docker })).of("docker")).toEqual(["ok: it manages a swarm of 1 node"]);
});

test("a changed manager address is a finding, but only where the node's addresses can be seen", async () => {
  const docker = await manager();
  const moved = { ...HOST, addresses: ["192.0.2.77"] };
  expect((await examine({}, { docker, host: moved })).findings).toEqual([
    found("manager-address", "advertises 192.0.2.10", "DHCP reservation"),
  ]);
  for (const elsewhere of [{ name: "laptop" }, { inContainer: true }]) {
    const { of } = await examine({}, { docker, host: { ...moved, ...elsewhere } });
    expect(of("manager-address")[0]).toMatch(/^skipped.*on the manager itself/);
  }
});

test("scale_from_zero on a service is a second scaler", async () => {
  const services = { gateway: { Env: ["scale_from_zero=true"] }, other: { Env: ["scale_from_zero=false"] } };
  expect((await examine({}, { docker: await manager({ services }) })).findings).toEqual([
    found("second-scaler", "gateway has scale_from_zero=true", "scale_from_zero=false"),
  ]);
});

test("behind our router, scaleToZero needs nothing of the gateway", async () => {
  const docker = await manager({ services: { gateway: { Env: ["scale_from_zero=false"] } } });
  const behind = async (name) => {
    const { platform } = await fakeGateway({ provider: { provider: name } });
    return (await examine({ platform, targets: [target("app", { scaleToZero: { after: 60 } })] }, { docker })).findings;
  };
  expect(await behind("fuzzyscale-swarm")).toEqual([]);
  expect(await behind("faas-swarm")).toEqual([found("second-scaler", "fail while at zero", "scale_from_zero=true")]);
});

test("the callers' gateway is checked too, where the daemon goes to the provider", async () => {
  const { url } = (await localPlatform()).platform;
  const platform = { type: "openfaas", url, password: secret(LOCAL_PASSWORD) };
  const callersGateway = { ...(await fakeGateway()).platform, user: "admin", password: platform.password };
  expect((await examine({ platform }, { callersGateway })).of("gateway-login")).toEqual([
    "ok: the provider accepts the login",
    expect.stringContaining(`finding: OpenFaaS at ${callersGateway.url} refused the login`),
  ]);
});

test("the engine's clock and memory cgroup are checked without an agent", async () => {
  const SystemTime = new Date(Date.now() - 3 * 86400e3).toISOString().replace("Z", "456789+00:00");
  expect((await examine({}, { docker: await manager({ info: { SystemTime, MemoryLimit: false } }) })).findings).toEqual(
    [
      found("memory-cgroup", '"pi-1"', "cgroup_enable=memory"),
      found("clock-skew", "Docker is 3 days behind", "time server"),
    ],
  );
});
