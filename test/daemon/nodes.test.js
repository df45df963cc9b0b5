import { expect, test } from "vitest";
import { silentNode } from "../../src/adapters/monitors/node-health.ts";
import { createKnowledge } from "../../src/core/knowledge.ts";
import { Faults } from "../../src/daemon/faults.ts";
import { Nodes } from "../../src/daemon/nodes.ts";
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
      { name: "a", state: "sound", readings: "none", cpu: { total: 4 } },
      { name: "b", state: "lost" },
    ],
    capacity: { sound: { memory: 768 * MIB }, taken: { replicas: 6 } },
  });
  await daemon.stop();
});

test.for([
  ["the agents alone", [], 1000],
  ["the swarm's list", [{ name: "real", state: "ready" }], 1],
])("with %s, 18,000 names leave at most 1,000 nodes, the real one, and a few log lines", async ([, listed, most]) => {
  let now = 0;
  const lines = [];
  const log = { info: (line) => lines.push(line), warn: (line) => lines.push(line) };
  const report = (name) => ({ ...silentNode(name), up: true, memoryCgroup: false, temperature: 90 });
  const flood = () => Array.from({ length: now < 90 ? 1000 : 0 }, (_, n) => report(`${now}-${n}`));
  const context = {
    config: { interval: 5, window: 20, capacity: { keepFree: 0 } },
    targets: new Map(),
    platform: { nodes: async () => listed },
    monitor: { nodes: async () => [...(now > 0 ? flood() : []), report("real"), ...(now === 0 ? flood() : [])] },
    faults: new Faults(log, () => now),
    stopping: new AbortController().signal,
  };
  const nodes = new Nodes(context, () => now);
  for (; now < 150; now += 5) {
    const seen = await nodes.observe(60);
    expect(seen).toHaveLength(most);
    expect(seen.find(({ name }) => name === "real").speed).toBe(0.5);
  }
  expect(lines.length).toBeLessThan(10);
  expect(context.faults.current()).toContainEqual(expect.stringContaining('"real" is hot'));
});

test("readings that stop are told as stopped until the node's own agent is heard again, and its state stays", async () => {
  let [now, heard] = [0, []];
  const context = {
    config: { interval: 5, window: 20, capacity: { keepFree: 0 } },
    targets: new Map(),
    platform: { nodes: async () => ["a", "b", "c"].map((name) => ({ name, state: "ready" })) },
    monitor: { nodes: async () => heard.map((name) => ({ ...silentNode(name), up: true, memory: 0.5 })) },
    faults: new Faults({ info() {}, warn() {} }, () => now),
    stopping: new AbortController().signal,
  };
  const nodes = new Nodes(context, () => now);
  async function after(seconds, names) {
    [now, heard] = [now + seconds, names];
    await nodes.observe(60);
    return nodes.status(createKnowledge()).nodes.map(({ state, readings }) => `${state} ${readings}`);
  }
  expect(await after(5, ["a", "b"])).toEqual(["sound fresh", "sound fresh", "sound none"]);
  expect(await after(5, [])).toEqual(["sound stopped", "sound stopped", "sound none"]);
  expect(await after(600, ["a"])).toEqual(["sound fresh", "sound stopped", "sound none"]);
  expect(await after(5, ["a", "b"])).toEqual(["sound fresh", "sound fresh", "sound none"]);
  expect(await after(25, ["b"])).toEqual(["sound stopped", "sound fresh", "sound none"]);
});
