import { expect, test } from "vitest";
import { Swarm } from "../../src/adapters/platforms/swarm/swarm.ts";
import { gatewayPage } from "../adapters/monitors/support.js";
import { fakeDocker } from "../adapters/platforms/docker.js";
import { localPlatform, soon } from "../adapters/platforms/support.js";
import { APP, site } from "./adapters-support.js";

async function swarmWith(options) {
  const docker = await fakeDocker();
  return { docker, service: docker.add("web", options), swarm: new Swarm({ type: "swarm", socket: docker.socket }) };
}

const spec = (replicas, image = "web:1") =>
  `{"Name":"web","Labels":{"n":"12345678901234567890"},"Mode":{"Replicated":{"Replicas":${replicas}}},` +
  `"TaskTemplate":{"Resources":{},"ContainerSpec":{"Image":"${image}","Ulimits":[{"Hard":9223372036854775807}]}},"Future":[null,0.5,""]}`;

test("6. scaling restarts every task: the spec goes back unchanged but for the count, and defaults are never asked for", async () => {
  const { docker, service, swarm } = await swarmWith({ spec: spec(2) });
  expect(await swarm.scale("web", 3, soon())).toEqual({ kind: "applied", replicas: 3 });
  expect(service.spec).toBe(spec(3));
  expect(docker.requests.join()).not.toContain("insertDefaults");
});

test("7. update out of sequence: after a conflict it reads again and keeps the other writer's change", async () => {
  const { docker, service, swarm } = await swarmWith({ spec: spec(2) });
  docker.beforeUpdate = () => Object.assign(service, { spec: spec(2, "web:2"), index: 42 });
  await swarm.scale("web", 3, soon());
  expect(service.spec).toBe(spec(3, "web:2"));
});

test("7. update out of sequence: it gives up after three conflicts, and notices a count that does not stay", async () => {
  const { docker, service, swarm } = await swarmWith({ spec: spec(2) });
  docker.beforeUpdate = () => service.index++;
  await expect(swarm.scale("web", 3, soon())).rejects.toThrow("second scaler");
  expect(docker.requests.filter((request) => request.startsWith("POST"))).toHaveLength(3);

  Object.assign(docker, { beforeUpdate: null, afterUpdate: () => Object.assign(service, { spec: spec(1) }) });
  expect(await swarm.scale("web", 3, soon())).toMatchObject({ kind: "overridden", replicas: 1 });
});

test("6. scaling restarts every task: a count that is held already is not written", async () => {
  const { service, swarm } = await swarmWith({ spec: spec(2) });
  expect(await swarm.scale("web", 2, soon())).toEqual({ kind: "applied", replicas: 2 });
  expect(service.index).toBe(41);
});

const SLEEPER = { ...APP, scaleToZero: { after: "30s" } };
const counts = (rounds) => rounds.map(({ app }) => app.replicas);

test("5. scale-down kills running requests: a call of 120 s keeps its replica, and then the idle period does", async () => {
  const cluster = await site({ targets: [SLEEPER] });
  expect(counts(await cluster.run(60)).at(-1)).toBe(0);
  expect(cluster.docker.replicas("app")).toBe(0);

  cluster.traffic = () => gatewayPage("app", [], { running: 1 });
  expect(new Set(counts(await cluster.run(120)))).toEqual(new Set([1]));
  expect(cluster.warnings).toEqual([]);
  cluster.traffic = () => gatewayPage("app", [{ count: 1, code: 200, seconds: 120 }]);
  expect(new Set(counts(await cluster.run(30)))).toEqual(new Set([1]));
  expect(counts(await cluster.run(30)).at(-1)).toBe(0);
  expect(cluster.faults.current()).toEqual([
    expect.stringMatching(/^within the last hour, .* app outlasted its stop grace period of 10 s.*too few replicas/),
  ]);
  expect(cluster.warnings).toHaveLength(1);
});

test("5. scale-down kills running requests: a call that waits uncounted for a slow start keeps it going", async () => {
  const cluster = await site({ targets: [SLEEPER] });
  cluster.docker.services[0].tasks = [{ DesiredState: "running", Status: { State: "preparing" } }];
  expect(new Set(counts(await cluster.run(90)))).toEqual(new Set([1]));
});

test.for([
  { slowShare: 0.02, seconds: 12, grace: undefined, warnings: 1 },
  { slowShare: 0.005, seconds: 12, grace: undefined, warnings: 0 },
  { slowShare: 0.02, seconds: 9, grace: undefined, warnings: 0 },
  { slowShare: 0.02, seconds: 3, grace: 2, warnings: 1 },
  { slowShare: 0.02, seconds: 20, grace: 30, warnings: 0 },
  { slowShare: 0.02, seconds: 120, grace: 30, warnings: 1 },
])(
  "5. scale-down kills running requests: $slowShare of calls at $seconds s and a grace of $grace give $warnings warnings",
  async ({ slowShare, seconds, grace, warnings }) => {
    const cluster = await site({ template: { ContainerSpec: { StopGracePeriod: grace && grace * 1e9 } } });
    cluster.traffic = (time) =>
      gatewayPage("app", [
        { count: 200 * time * (1 - slowShare), code: 200, seconds: 0.1 },
        { count: 200 * time * slowShare, code: 200, seconds },
      ]);
    await cluster.run(15);
    expect(cluster.warnings.filter((line) => line.includes("stop grace period"))).toHaveLength(warnings);
  },
);

test("5. scale-down kills running requests: calls wake a function on the local platform, and are answered", async () => {
  const { gateway, spec, scale, call, platform, pids, touch } = await localPlatform();
  await gateway.deploy(spec({ readyWhen: "warm" }, { labels: { "com.openfaas.scale.min": "0" } }), soon());
  const first = call();
  await expect.poll(() => pids("listening")).toHaveLength(1);
  const second = call();
  touch("warm");
  expect([(await first).status, (await second).status]).toEqual([200, 200]);
  expect(await scale(0)).toEqual({ kind: "applied", replicas: 0 });
  expect((await call()).status).toBe(200);
  expect(platform.replicas("tiny")).toEqual({ replicas: 1, ready: 1 });
});

test("10. replicas that cannot be placed: only a task with Swarm's refusal is unplaced, and it is named once", async () => {
  const cluster = await site({ replicas: 6 });
  const task = (State, Err) => ({ DesiredState: "running", Status: { State, Err } });
  const four = Array(4).fill(task("running"));
  const [service] = cluster.docker.services;
  service.tasks = [...four, task("pending"), task("starting")];
  expect((await cluster.round()).seen).toMatchObject({ ready: 4, unplaced: false });
  service.tasks = [...four, ...Array(2).fill(task("pending", "no suitable node (insufficient resources on 3 nodes)"))];
  for (const { seen } of await cluster.run(15)) expect(seen).toMatchObject({ ready: 4, unplaced: true });
  expect(cluster.warnings).toEqual([expect.stringContaining("replicas of app cannot be placed")]);
  service.tasks = four;
  expect((await cluster.round()).seen.unplaced).toBe(false);
});
