import { expect, test } from "vitest";
import { fakeDocker } from "../adapters/platforms/docker.js";
import { FILLER, MIB, reserving, serviceSpec, swarmNode } from "../field/adapters-support.js";
import { scratch } from "../support/files.js";
import { fakeCluster, runDaemon } from "./support.js";

test("the daemon fills the swarm's nodes, gives back what a lost one held, and shows both in /status", async () => {
  const docker = await fakeDocker({ nodes: [swarmNode("a"), swarmNode("b")] });
  docker.add("filler", { spec: serviceSpec("filler", 1, reserving(128)) });
  const { monitor } = (await fakeCluster()).config;
  const platform = { type: "swarm", socket: docker.socket };
  const daemon = await runDaemon(scratch(), { window: "100ms", monitor, platform, targets: [FILLER] });
  await expect.poll(() => docker.replicas("filler")).toBe(12);
  docker.nodes[1].Status.State = "down";
  await expect.poll(() => docker.replicas("filler")).toBe(6);
  expect(await daemon.status()).toMatchObject({
    faults: [expect.stringContaining('"b" is lost')],
    nodes: [
      { name: "a", state: "sound", cpu: { total: 4 } },
      { name: "b", state: "lost" },
    ],
    capacity: { sound: { memory: 768 * MIB }, taken: { replicas: 6 } },
  });
  await daemon.stop();
});
