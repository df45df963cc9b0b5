import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Engine } from "../../../src/adapters/platforms/swarm/engine.ts";
import { findFaults, waitForHealth } from "../../../src/setup/cluster/health/check.ts";
import { nodeFaults, readSwarm, reviewFunctions, stackFaults } from "../../../src/setup/cluster/health/faults.ts";
import { scratch, scratchFile } from "../../support/files.js";
import { engineReplies, serveEngine, serveGateway } from "../provision/services-stand-in.js";

const recorded = (name) => JSON.parse(readFileSync(`test/fixtures/docker-26.1.5/${name}.json`, "utf8"));
const swarmOf = (nodes, services, tasks) => {
  const files = { "/nodes": nodes, "/services": services, "/tasks": tasks };
  return readSwarm({ get: async (path, _query, schema) => schema.parse(recorded(files[path])) });
};
const causes = (faults) => Object.fromEntries(faults.map(({ subject, cause }) => [subject, cause]));

describe("on a real engine's records", () => {
  const workerLost = () => swarmOf("nodes-worker-lost", "services-restarts-exhausted", "tasks-restarts-exhausted");

  test("nameless nodes are not waited for, but a task that is starting is", async () => {
    const swarm = await swarmOf("nodes", "services", "tasks");
    expect(nodeFaults(swarm)).toEqual([]);
    expect(causes(stackFaults(swarm))).toEqual({
      fuzzyscale_gateway: "is not running: its task is starting, and the last error was: task: non-zero exit (137)",
      fuzzyscale_daemon: "Swarm is still updating it",
    });
  });

  test("a lost worker is named, and is not the stack's fault", async () => {
    const swarm = await workerLost();
    // That one was still starting.
    expect(stackFaults(swarm).map(({ subject }) => subject)).toEqual(["fuzzyscale_registry"]);
    expect(nodeFaults(swarm)).toEqual([
      { subject: "worker-1", cause: expect.stringMatching(/down/), kind: "external" },
    ]);
  });

  test("a task of the release before does not count, and a rollback is final", async () => {
    const swarm = await workerLost();
    const service = (name) => swarm.services.find(({ Spec }) => Spec.Name === `fuzzyscale_${name}`);
    service("agent").Spec.TaskTemplate.ContainerSpec.Image = "fuzzyscale:next";
    service("daemon").UpdateStatus = { State: "rollback_completed" };
    const Status = { Timestamp: "2099-01-01T00:00:00Z", State: "failed", Err: "the latest" };
    swarm.tasks.push({ ServiceID: service("daemon").ID, Spec: {}, DesiredState: "shutdown", Status });
    expect(stackFaults(swarm).slice(1)).toEqual([
      { subject: "fuzzyscale_agent", cause: "is not running on manager: Swarm starts no task" },
      { subject: "fuzzyscale_daemon", cause: "Swarm rolled its update back: the latest", kind: "permanent" },
    ]);
  });

  test("a function that is missing, outdated, dead or only on a lost node is not called", async () => {
    const bundled = new Map([
      ["metrics", "fuzzyscale-metrics:9853bbdb92f3"],
      ["calc", "fuzzyscale-calc:next"],
      ["absent", "absent:1"],
    ]);
    const { faults, toCall, outdated } = reviewFunctions(await workerLost(), bundled);
    expect([toCall, outdated]).toEqual([[], ["calc"]]);
    expect(causes(faults)).toMatchObject({
      absent: expect.stringContaining("has not deployed it"),
      who: expect.stringContaining("Swarm starts no task, and the last error was: task: non-zero exit (137)"),
      gatherer: expect.stringContaining("no suitable node"),
      metrics: expect.stringContaining("no replica is running"),
    });
    expect(faults.filter(({ kind }) => kind !== "external").map(({ subject }) => subject)).toEqual([
      "absent",
      "metrics",
    ]);
  });
});

describe("through the gateway", () => {
  const FUNCTION = { "com.openfaas.function": "" };

  function healthySwarm() {
    const daemon = {
      spec: { environment: { TAG: "2" }, configs: [{ target: "/etc/fuzzyscale/fuzzyscale.yml" }] },
      configs: { daemon: readFileSync("stack/fuzzyscale.yml", "utf8") },
    };
    const services = { fuzzyscale_daemon: daemon, fuzzyscale_gateway: {}, "fuzzyscale_basic-auth-plugin": {} };
    for (const name of ["gatherer", "decision", "calc", "metrics", "fuzzy", "resize"])
      services[name] = { Image: `fuzzyscale-${name}:2`, Labels: FUNCTION };
    for (const [Name, service] of Object.entries(services)) services[Name] = { Name, Image: "any:1", ...service };
    const nodes = recorded("nodes").filter(({ Description }) => Description?.Hostname);
    return { nodes, services, secrets: { "basic-auth-user": "admin", "basic-auth-password": "right" } };
  }

  async function faultsAfter(change) {
    const swarm = healthySwarm();
    change(swarm);
    const socket = join(scratch({}), "docker.sock");
    const servers = [await serveEngine(swarm, socket), await serveGateway(swarm, 0)];
    onTestFinished(() => {
      for (const server of servers) server.close().closeAllConnections();
    });
    return findFaults({
      engine: new Engine({ type: "swarm", socket }),
      gatewayUrl: `http://127.0.0.1:${servers[1].address().port}`,
      login: { user: "admin", password: { file: scratchFile("password", "right") } },
    });
  }

  test("the stand-in engine sends only fields that the real one sends", () => {
    const paths = (value, path = "") =>
      typeof value !== "object" || path.endsWith("Labels")
        ? [path]
        : Object.entries(value).flatMap(([key, each]) => paths(each, Array.isArray(value) ? path : `${path}.${key}`));
    const swarm = healthySwarm();
    swarm.services.resize.error = "No such image";
    for (const kind of ["services", "tasks"]) {
      const real = new Set(paths(JSON.parse(JSON.stringify(recorded(kind), (_key, value) => value ?? undefined))));
      expect(paths(engineReplies(swarm)[`/v1.45/${kind}`]).filter((path) => !real.has(path))).toEqual([]);
    }
  });

  test("a cluster whose functions all answer has no fault", async () => {
    expect(await faultsAfter(() => {})).toEqual([]);
  });

  const set = (name, fields) => (swarm) => Object.assign(swarm.services[name], fields);
  const failed = { state: "failed", message: "the trial replica exited" };

  test.each([
    ["gatherer", /has not deployed it/, ({ services }) => delete services.gatherer],
    ["gatherer", /does not answer through the gateway.*503/, set("gatherer", { mute: true })],
    ["calc", /not been updated to fuzzyscale-calc:2: the trial/, set("calc", { Image: "calc:1", update: failed })],
    ["fuzzyscale_gateway", /login does not work.*500/, set("fuzzyscale_basic-auth-plugin", { mute: true })],
    ["fuzzyscale_gateway", /refuses the login/, ({ secrets }) => Object.assign(secrets, { "basic-auth-password": "" })],
  ])("%s: %s", async (subject, cause, change) => {
    expect(await faultsAfter(change)).toEqual([{ subject, cause: expect.stringMatching(cause) }]);
  });

  test.each([
    [/does not answer through the gateway.*503/, { mute: true }],
    [/has no function "resize"/, { unknown: true }],
  ])("a user's function is not the stack's fault while another answers: %s", async (cause, fields) => {
    const fault = { subject: "resize", cause: expect.stringMatching(cause) };
    expect(await faultsAfter(set("resize", fields))).toEqual([{ ...fault, kind: "external" }]);
    const faults = await faultsAfter(({ services }) => {
      for (const service of Object.values(services)) if (service.Labels) Object.assign(service, fields);
    });
    expect(faults).toContainEqual(fault);
  });

  test.each(["provider", "faas-swarm"])("of two providers only the gateway's must be well: %s", async (used) => {
    const faults = await faultsAfter(({ services }) => {
      services.fuzzyscale_gateway.spec = { environment: { functions_provider_url: `http://${used}:8080/` } };
      for (const Name of ["fuzzyscale_provider", "fuzzyscale_faas-swarm"])
        services[Name] = { Name, Image: "any:1", error: "unhealthy container" };
    });
    expect(faults.map(({ subject }) => subject)).toEqual([`fuzzyscale_${used}`]);
  });
});

const [WELL, ILL] = [[], [{ subject: "a", cause: "ill" }]];
const [PERMANENT, EXTERNAL] = ["permanent", "external"].map((kind) => [{ ...ILL[0], kind }]);
const [LATER, DETAILED] = ["nearly well", "ill: again"].map((cause) => [{ subject: "a", cause }]);

test.each([
  ["three good checks in a row", [WELL, WELL, ILL, WELL], WELL, 6],
  ["the last try", [ILL], ILL, 50],
  ["the last try after the last progress", [...Array(40).fill(ILL), LATER], LATER, 90],
  ["the last try, whatever the details", [ILL, ILL, DETAILED], DETAILED, 50],
  ["the last try of a service that goes back and forth", Array(99).fill([ILL, LATER]).flat(), LATER, 52],
  ["a fault that cannot pass", [ILL, PERMANENT], PERMANENT, 2],
  ["24 checks with only faults outside the stack", [ILL, EXTERNAL], EXTERNAL, 25],
])("the wait ends with %s", async (_name, script, outcome, count) => {
  let checks = 0;
  const faults = await waitForHealth(async () => script[checks++] ?? script.at(-1), 50, 0);
  expect([faults, checks]).toEqual([outcome, count]);
});
