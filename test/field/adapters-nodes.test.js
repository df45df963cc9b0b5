import { describe, expect, test } from "vitest";
import { APP, FILLER, MIB, PI, reserving, serviceSpec, site, swarmNode } from "./adapters-support.js";

const DAY = 86400;
const three = () => ({ a: PI, b: PI, c: PI });
const SOUND = { a: 1, b: 1, c: 1 };
const speedsOf = (rounds) => [...new Set(rounds.map(({ speeds }) => JSON.stringify(speeds)))].map((s) => JSON.parse(s));

test("13. under-voltage slows a node silently: it is named once and counts for half, and past events change nothing", async () => {
  const flags = { underVoltage: true, frequencyCapped: false, throttled: true, softTemperatureLimit: false };
  const past = { ...PI, throttle: { ...flags, underVoltage: false, throttled: false }, throttleSinceBoot: flags };
  const cluster = await site({ agents: { ...three(), b: past }, template: reserving(128) });
  expect((await cluster.round()).speeds).toEqual(SOUND);
  expect(cluster.warnings).toEqual([]);

  for (let flicker = 0; flicker < 3; flicker++) {
    cluster.agents.b = { ...past, throttle: flags };
    const { capacity, nodes } = await cluster.round();
    expect([capacity.most.memory, capacity.sound.memory]).toEqual([18 * 128 * MIB, 15 * 128 * MIB]);
    expect(nodes[1]).toMatchObject({ state: "under-powered", throttle: flags });
    cluster.agents.b = past;
    expect((await cluster.round()).speeds).toEqual({ ...SOUND, b: 0.5 });
  }
  expect((await cluster.run(20)).at(-1).speeds).toEqual(SOUND);
  expect(cluster.warnings).toEqual([expect.stringContaining('"b" is under-powered')]);
});

test.for([
  [{ temperature: 79 }, 1],
  [{ throttle: { softTemperatureLimit: true } }, 0.85],
  [{ temperature: 81 }, 0.75],
  [{ throttle: { frequencyCapped: true } }, 0.75],
  [{ temperature: 85 }, 0.5],
  [{ throttle: { throttled: true } }, 0.5],
])("13. under-voltage slows a node silently, and so does heat: %j gives the speed %d", async ([report, speed]) => {
  const cluster = await site({ agents: { a: { ...PI, ...report } }, nodes: [swarmNode("a")] });
  expect((await cluster.round()).speeds).toEqual({ a: speed });
  expect(cluster.warnings).toEqual(speed < 1 ? [expect.stringContaining('"a" is hot')] : []);
});

test("15. memory reads as zero: use is unknown, it is said once, and 1 GiB holds 6 replicas of 128 MiB", async () => {
  const agents = { a: { ...PI, memory: 0, memoryCgroup: false } };
  const cluster = await site({ agents, targets: [{ ...FILLER, reservation: { memory: "128MiB" } }] });
  const { nodes } = (await cluster.run(90)).at(-1);
  expect(nodes[0].memory).toEqual({ total: 1024 * MIB, room: 768 * MIB, used: null });
  expect(cluster.docker.replicas("filler")).toBe(6);
  expect(cluster.warnings).toEqual([expect.stringMatching(/"a" has its memory cgroup off.*cgroup_enable=memory/)]);
});

describe("with the agents alone", () => {
  test("a lost node takes its room with it at once, is named once, and stops counting after a day", async () => {
    const cluster = await site({ agents: three(), targets: [FILLER], replicas: 18, template: reserving(128) });
    await cluster.round();
    expect(cluster.docker.replicas("filler")).toBe(18);
    cluster.agents.c = { online: false };
    expect((await cluster.round()).nodes[2]).toMatchObject({ state: "lost", speed: 0, temperature: null });
    expect(cluster.docker.replicas("filler")).toBe(12);
    delete cluster.agents.c;
    cluster.restartMetrics();
    expect(speedsOf(await cluster.run(30))).toEqual([{ ...SOUND, c: 0 }]);
    expect((await cluster.round(DAY)).speeds).toEqual({ a: 1, b: 1 });
    expect(cluster.warnings).toEqual([expect.stringContaining('"c" is lost')]);
    expect(cluster.faults.current()).toEqual([]);
  });

  test("no node is lost while their page is away, nor while they return one by one", async () => {
    const cluster = await site({ agents: three() });
    await cluster.round();
    cluster.page.status = 503;
    for (const name of ["a", "b", "c"]) delete cluster.agents[name];
    const away = await cluster.run(60);
    expect(away.at(-1).nodes[0].temperature).toBeNull();
    cluster.page.status = 200;
    const silent = await cluster.run(10);
    cluster.agents.a = PI;
    const first = await cluster.run(10);
    cluster.agents.b = PI;
    expect(speedsOf([...away, ...silent, ...first, await cluster.round()])).toEqual([SOUND]);
    expect(cluster.warnings).toEqual([expect.stringContaining("503"), expect.stringContaining("no node's agent")]);
    expect((await cluster.run(10)).at(-1).speeds).toEqual({ ...SOUND, c: 0 });
  });

  test("a node that fell silent just before all others did was not lost", async () => {
    const cluster = await site({ agents: three() });
    await cluster.round();
    delete cluster.agents.a;
    await cluster.round();
    for (const name of ["b", "c"]) delete cluster.agents[name];
    expect((await cluster.run(40)).at(-1).speeds).toEqual(SOUND);
  });

  test("the first agent to be heard is not taken for the whole cluster, and none at all is no fault", async () => {
    const cluster = await site();
    expect(await cluster.round()).toMatchObject({ speeds: null, nodes: [], capacity: null });
    cluster.agents.a = PI;
    expect((await cluster.round()).speeds).toBeNull();
    Object.assign(cluster.agents, three());
    expect(speedsOf(await cluster.run(20))).toEqual([null, SOUND]);
    expect(cluster.warnings).toEqual([]);
  });

  test("an agent that does not tell its node's size limits nothing", async () => {
    const cluster = await site({ agents: { a: PI, b: { cpu: 0.1 } }, template: reserving(128) });
    expect(await cluster.round()).toMatchObject({ speeds: { a: 1, b: 1 }, capacity: null });
  });
});

describe("with the swarm's list", () => {
  test("room is what other services and keepFree leave, and the config's reservation wins over the spec's", async () => {
    const targets = [APP, { ...FILLER, replicas: { min: 1, max: 1 }, reservation: { memory: "64MiB" } }];
    const nodes = [swarmNode("a"), swarmNode("b")];
    const cluster = await site({ nodes, targets, template: reserving(128), capacity: { keepFree: "128MiB" } });
    cluster.docker.add("db", { spec: serviceSpec("db", 1, reserving(512)) });
    for (const service of cluster.docker.services)
      service.tasks = [{ NodeID: "a", DesiredState: "running", Status: { State: "running" } }];
    const status = await cluster.round();
    expect(status.nodes.map(({ memory }) => memory.room / MIB)).toEqual([384, 896]);
    expect(status.capacity).toMatchObject({
      most: { replicas: null, memory: 1280 * MIB, cpu: null },
      taken: { replicas: 2, memory: 192 * MIB },
    });
    cluster.docker.requests.length = 0;
    await cluster.round();
    // The nodes, and the services and tasks of all targets.
    expect(cluster.docker.requests).toHaveLength(3);
  });

  test("the swarm says which nodes are lost, whatever their agents do, and a removed one stops counting", async () => {
    const nodes = [swarmNode("a"), swarmNode("b"), swarmNode("c"), swarmNode("boss", { Availability: "drain" })];
    const cluster = await site({ nodes, agents: { ...three(), a: { online: false } } });
    expect((await cluster.round()).speeds).toEqual(SOUND);
    nodes.splice(1, 2, swarmNode("b", { Availability: "drain" }), swarmNode("c", { State: "down" }));
    expect((await cluster.round()).speeds).toEqual({ a: 1, b: 0, c: 0 });
    for (const node of nodes) node.Status.State = "unknown";
    expect((await cluster.round()).speeds).toEqual({ a: 1, b: 0, c: 0 });
    expect(cluster.warnings).toEqual([expect.stringContaining('"c" is lost')]);
    nodes.splice(1, 2);
    expect((await cluster.round()).speeds).toEqual({ a: 1 });
    expect(cluster.faults.current()).toEqual([]);
    cluster.docker.isWorker = true;
    expect((await cluster.round()).speeds).toEqual({ a: 1 });
  });

  test("a node that was set up anew counts once, and two with one host name count twice", async () => {
    const nodes = [
      swarmNode("a", { ID: "1", State: "down" }),
      swarmNode("a", { ID: "2" }),
      swarmNode("a", { ID: "3" }),
    ];
    expect((await (await site({ nodes })).round()).speeds).toEqual({ a: 1, "a.3": 1 });
  });
});
