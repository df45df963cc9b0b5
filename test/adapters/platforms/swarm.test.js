import { expect, test } from "vitest";
import { Swarm } from "../../../src/adapters/platforms/swarm/swarm.ts";
import { scratch } from "../../support/files.js";
import { fakeDocker } from "./docker.js";
import { soon } from "./support.js";

async function swarmWith(options, state) {
  const docker = await fakeDocker(state);
  return { docker, service: docker.add("web", options), swarm: new Swarm({ type: "swarm", socket: docker.socket }) };
}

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
    hazard: "spoils-rollback",
    unplaced: true,
    reservation: {},
    notices: [expect.stringContaining(full)],
  });
});

test.for([
  [5, [2, 5]],
  [3, [2, 3]],
  [2, [2]],
  [1, [1]],
  [4, []],
])(
  "with 2 of 4 tasks waiting for a node, a count of %d leaves none that Swarm gives up on",
  async ([count, expected]) => {
    const { docker, service, swarm } = await swarmWith({ replicas: 4 });
    const states = ["running", "starting", "pending", "pending"];
    service.tasks = states.map((State) => ({ DesiredState: "running", Status: { State } }));
    const written = [];
    docker.afterUpdate = () => written.push(docker.replicas("web"));
    expect(await swarm.scale("web", count, soon())).toEqual({ kind: "applied", replicas: count });
    expect(written).toEqual(expected);
  },
);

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

test("services that are asked about together take two requests, and one that is missing fails alone", async () => {
  const { docker, swarm } = await swarmWith({ replicas: 2 });
  docker.add("web2", { replicas: 3 }).tasks = [{ DesiredState: "running", Status: { State: "running" } }];
  docker.add("other", { replicas: 9 });
  const ask = (...names) => Promise.allSettled(names.map((name) => swarm.status(name, soon())));
  const found = [{ value: { replicas: 2, ready: 2 } }, { value: { replicas: 3, ready: 1 } }];
  expect(await ask("web", "web2", "gone")).toMatchObject([
    ...found,
    { reason: { message: expect.stringContaining('has no service "gone"') } },
  ]);
  docker.requests.length = 0;
  expect(await ask("web", "web2")).toMatchObject(found);
  expect(docker.requests).toHaveLength(2);
  docker.afterList = () => docker.services.pop();
  expect(await ask("web", "web2", "other")).toMatchObject([...found, { status: "rejected" }]);
});
