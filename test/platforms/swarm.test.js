import { expect, test } from "vitest";
import { Swarm } from "../../src/platforms/swarm/swarm.ts";
import { scratch } from "../support/files.js";
import { fakeDocker } from "./docker.js";
import { soon } from "./support.js";

async function swarmWith(options, state) {
  const docker = await fakeDocker(state);
  return { docker, service: docker.add("web", options), swarm: new Swarm({ type: "swarm", socket: docker.socket }) };
}

const spec = (replicas, image = "web:1") =>
  `{"Name":"web","Labels":{"n":"12345678901234567890"},"Mode":{"Replicated":{"Replicas":${replicas}}},` +
  `"TaskTemplate":{"Resources":{},"ContainerSpec":{"Image":"${image}","Ulimits":[{"Hard":9223372036854775807}]}},"Future":[null,0.5,""]}`;

test("the spec goes back unchanged but for the count, and defaults are never asked for", async () => {
  const { docker, service, swarm } = await swarmWith({ spec: spec(2) });
  expect(await swarm.scale("web", 3, soon())).toEqual({ kind: "applied", replicas: 3 });
  expect(service.spec).toBe(spec(3));
  expect(docker.requests.join()).not.toContain("insertDefaults");
});

test("after a conflict it reads again and keeps the other writer's change", async () => {
  const { docker, service, swarm } = await swarmWith({ spec: spec(2) });
  docker.beforeUpdate = () => Object.assign(service, { spec: spec(2, "web:2"), index: 42 });
  await swarm.scale("web", 3, soon());
  expect(service.spec).toBe(spec(3, "web:2"));
});

test("it gives up after three conflicts, and notices a count that does not stay", async () => {
  const { docker, service, swarm } = await swarmWith({ spec: spec(2) });
  docker.beforeUpdate = () => service.index++;
  await expect(swarm.scale("web", 3, soon())).rejects.toThrow("second scaler");
  expect(docker.requests.filter((request) => request.startsWith("POST"))).toHaveLength(3);

  Object.assign(docker, { beforeUpdate: null, afterUpdate: () => Object.assign(service, { spec: spec(1) }) });
  expect(await swarm.scale("web", 3, soon())).toMatchObject({ kind: "overridden", replicas: 1 });
});

test("it speaks the engine's version, also after an upgrade", async () => {
  const { docker, swarm } = await swarmWith({}, { version: "1.43", minimum: "1.12" });
  await swarm.status("web", soon());
  expect(docker.requests.at(-1)).toMatch(/^GET \/v1\.43\//);
  Object.assign(docker, { version: "1.52", minimum: "1.44" });
  expect(await swarm.status("web", soon())).toMatchObject({ replicas: 1, ready: 1 });
  expect(docker.requests.at(-1)).toMatch(/^GET \/v1\.52\//);
});

test("only running tasks are ready, and pending ones are reported once with their reason", async () => {
  const { service, swarm } = await swarmWith({ replicas: 5 });
  const task = (DesiredState, State, Err) => ({ DesiredState, Status: { State, Err } });
  const full = "no suitable node (insufficient resources on 3 nodes)";
  service.tasks = [
    task("running", "running"),
    task("running", "starting"),
    task("shutdown", "running"),
    task("running", "pending", full),
    task("running", "pending", full),
  ];
  service.update = { State: "updating" };
  expect(await swarm.status("web", soon())).toEqual({
    replicas: 5,
    ready: 1,
    rollout: true,
    notices: [expect.stringContaining(full)],
  });
});

test("each fault is named with its fix", async () => {
  const { docker, swarm } = await swarmWith();
  docker.add("agent", { spec: '{"Name":"agent","Mode":{"Global":{}}}' });
  await expect(swarm.status("nothing", soon())).rejects.toThrow('has no service "nothing"');
  await expect(swarm.scale("abc", 9, soon())).rejects.toThrow('has no service "abc"');
  await expect(swarm.status("agent", soon())).rejects.toThrow("make it replicated");
  docker.isWorker = true;
  await expect(swarm.status("web", soon())).rejects.toThrow("run the daemon on a manager");
  const socket = `${scratch()}/none.sock`;
  await expect(new Swarm({ type: "swarm", socket }).status("web", soon())).rejects.toThrow(
    `cannot reach Docker at ${socket}: no such file`,
  );
});
