import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { providerOn, withFunction } from "./swarm-support.js";

// Its replicas listen on loopback addresses beyond 127.0.0.1.
describe.runIf(process.platform === "linux")("on a stand-in Swarm", () => {
  const imageOf = ({ Spec }) => Spec.TaskTemplate.ContainerSpec.Image;

  async function failTrial({ swarm, update }) {
    for (const _ of [1, 2]) swarm.addTask(swarm.trials()[0], { State: "rejected", Err: "No such image" }, "shutdown");
    await expect.poll(async () => (await update()).state).toBe("failed");
  }

  test("a trial pulls with the function's login, unless its update brings another", async () => {
    const client = await withFunction({ registryAuth: btoa("me:right") });
    async function passwordOfTrial(more) {
      await client.accepted("PUT", "functions", { service: "f", image: "f:2", ...more });
      const { login } = client.swarm.writes.findLast(({ url }) => url.endsWith("/services/create"));
      return login && JSON.parse(Buffer.from(login, "base64url")).password;
    }
    expect(await passwordOfTrial({ registryAuth: btoa("me:wrong") })).toBe("wrong");
    await failTrial(client);
    expect(await passwordOfTrial()).toBe("right");
  });

  describe("a secret's update after a restart, whose trial lands on a node that cannot pull the image,", () => {
    const constraintsOf = ({ Spec }) => Spec.TaskTemplate.Placement.Constraints;
    const secretOf = ({ Spec }) => Spec.TaskTemplate.ContainerSpec.Secrets[0].SecretID;

    async function movedTrial() {
      const { swarm, service, task, provider, accepted } = await withFunction({ registryAuth: btoa("me:right") });
      await accepted("POST", "secrets", { name: "key", value: "old" });
      service.Spec.TaskTemplate.ContainerSpec.Secrets = [{ SecretID: swarm.secrets[0].ID, SecretName: "key" }];
      await provider.close();
      const client = await providerOn(swarm);
      await client.accepted("PUT", "secrets", { name: "key", value: "new" });
      const stated = constraintsOf(service);
      swarm.addTask(swarm.trials()[0], { State: "rejected", Err: "No such image: f:1" }, "shutdown");
      await expect.poll(() => swarm.trials().map(constraintsOf)).toEqual([[...stated, `node.id == ${task.NodeID}`]]);
      return { ...client, swarm, service, stated };
    }

    test("is tried where the function runs, and leaves the function free to run anywhere", async () => {
      const { swarm, service, stated } = await movedTrial();
      await swarm.run(swarm.trials()[0]);
      await expect.poll(() => secretOf(service)).toBe(swarm.secrets[1].ID);
      expect(constraintsOf(service)).toEqual(stated);
      // Without a login of its own, the write leaves the stored one.
      expect(swarm.writes.findLast(({ url }) => url.includes("/update")).login).toBeUndefined();
    });

    test("fails if the image is missing there too", async () => {
      await failTrial(await movedTrial());
    });
  });

  test("a rollback gives its own reason, not that of the failed update before it", async () => {
    const client = await withFunction();
    const { swarm, service, accepted, update } = client;
    await accepted("PUT", "functions", { service: "f", image: "f:bad" });
    await failTrial(client);
    await accepted("PUT", "functions", { service: "f", image: "f:2" });
    await swarm.run(swarm.trials()[0]);
    await expect.poll(async () => (await update()).state).toBe("rolling");
    const UpdateStatus = { State: "rollback_completed", Message: "rollback completed" };
    Object.assign(service, { Spec: service.PreviousSpec, PreviousSpec: undefined, UpdateStatus });
    await expect.poll(async () => (await update()).state).toBe("failed");
    expect((await update()).message).toBe("rollback completed");
  });

  test("an update is not blamed for the replica before it that found no room", async () => {
    const { swarm, service, task, accepted, status } = await withFunction();
    task.Status = { State: "pending", Err: "no suitable node" };
    await expect.poll(async () => (await status()).fuzzyscale.unplaced).toBe("no suitable node");
    await accepted("PUT", "functions", { service: "f", image: "f:2" });
    await swarm.run(swarm.trials()[0]);
    await expect.poll(() => imageOf(service)).toBe("f:2");
    await expect.poll(async () => (await status()).fuzzyscale.unplaced).toBeNull();
    expect([(await status()).fuzzyscale.update.state, swarm.trials().length]).toEqual(["rolling", 1]);
  });

  test("an update whose trial another provider has ended does not look done", async () => {
    const { swarm, service, accepted, update } = await withFunction();
    await accepted("PUT", "functions", { service: "f", image: "f:2" });
    swarm.services = [service];
    await expect.poll(update).toEqual({ state: "failed", message: expect.stringContaining("trial was ended") });
  });

  test("an update drops the labels that it no longer states, and keeps those that were added to the service", async () => {
    const { swarm, service, accepted } = await withFunction({ labels: { stated: "once" } });
    service.Spec.Labels.team = "roads";
    await accepted("PUT", "functions", { service: "f", image: "f:2" });
    await swarm.run(swarm.trials()[0]);
    await expect.poll(() => imageOf(service)).toBe("f:2");
    expect([service.Spec.Labels.team, service.Spec.Labels.stated]).toEqual(["roads", undefined]);
  });

  test("a replica that waited for a node while the count changed is made anew, once", async () => {
    const { swarm, service, scale, status } = await withFunction();
    const counts = () => swarm.writes.slice(1).map(({ body }) => body.Mode.Replicated.Replicas);
    const addWaiting = () => swarm.addTask(service, { State: "pending", Err: "no suitable node" });
    await scale(3);
    const stranded = addWaiting();
    await sleep(5);
    await scale(2);
    await expect.poll(() => counts().slice(0, 3)).toEqual([3, 2, 1]);
    stranded.DesiredState = "remove";
    expect((await status()).replicas).toBe(2);
    await expect.poll(counts).toEqual([3, 2, 1, 2]);

    addWaiting();
    // Each of these reads the swarm, and makes the write that is due.
    for (const _ of [1, 2]) await scale(2);
    expect(counts()).toEqual([3, 2, 1, 2]);
  });

  test("a count of zero does not strand the call that woke the function", async () => {
    const { swarm, service, task, call, scale } = await withFunction();
    const count = () => service.Spec.Mode.Replicated.Replicas;
    task.DesiredState = "remove";
    await scale(0);
    const held = call();
    await expect.poll(count).toBe(1);
    await scale(0);
    expect(count()).toBe(1);
    const { ID } = await swarm.run(service);
    expect(await held).toBe(ID);
  });
});
