// Plain Swarm services that are rolled out, confined to some nodes, or short of room.
import { describe, expect, test } from "vitest";
import { allows } from "../../src/adapters/platforms/swarm/nodes.ts";
import { Swarm } from "../../src/adapters/platforms/swarm/swarm.ts";
import { reasonOf } from "../../src/core/reason.ts";
import { seenLines } from "../../src/daemon/explain/decision-lines.ts";
import { gatewayPage } from "../adapters/monitors/support.js";
import { fakeDocker, recorded } from "../adapters/platforms/docker.js";
import { soon } from "../adapters/platforms/support.js";
import { timeline } from "../support/timeline.js";
import { APP, FILLER, MIB, PI, reserving, serviceSpec, site, swarmNode } from "./adapters-support.js";
import { codesOf } from "./support.js";

const image = (Image) => ({ ContainerSpec: { Image } });
const tracking = { policy: "hpa", hpa: { metric: "rate", target: 10 } };
const busy = (time) => gatewayPage("app", [{ count: 80 * time, code: 200, seconds: 0.02 }]);
const writesTo = (docker) => docker.requests.filter((request) => request.startsWith("POST"));

describe("a rollout", () => {
  test.for([
    ["updating", "as scaling would spoil Swarm's rollback", []],
    ["rollback_started", "as scaling would spoil Swarm's rollback", []],
    ["paused", "as scaling would resume a paused rollout", ["the rollout of app is paused"]],
    ["rollback_paused", "as scaling would resume a paused rollout", ["the rollout of app is paused"]],
  ])("that is %s holds the count, even under the minimum, until it ends", async ([State, reason, warnings]) => {
    const cluster = await site({ targets: [{ ...APP, replicas: { min: 4, max: 8 } }], template: image("app:bad") });
    const [service] = cluster.docker.services;
    const rollout = { previous: serviceSpec("app", 1, image("app:good")), update: { State } };
    Object.assign(service, rollout);
    expect(reasonOf((await cluster.run(30)).at(-1).app)).toContain(reason);
    expect(service).toMatchObject(rollout);
    expect(cluster.warnings.map((line) => line.split(",")[0])).toEqual(warnings);

    service.update = { State: "rollback_completed" };
    await cluster.round();
    expect(cluster.docker.replicas("app")).toBeGreaterThanOrEqual(4);
  });

  test("overrules a pin", () => {
    const [decision] = timeline().run(2, { rate: 50, rollout: true, hazard: "resumes-rollout", pinned: 3 });
    expect(decision.guards.at(-1)).toEqual({ code: "resumes-rollout", before: 3, after: 11 });
  });

  test("that began after the decision, as recorded, is not written to", async () => {
    const docker = await fakeDocker();
    docker.load(recorded("service-gatherer-after-first-scale"));
    const swarm = new Swarm({ type: "swarm", socket: docker.socket });
    await expect(swarm.scale("gatherer", 7, soon())).rejects.toThrow("would disturb its rollout");
    expect(writesTo(docker)).toEqual([]);
  });

  test.for([true, false])("that Swarm has yet to mark is waited for; marked: %s", async (isMarked) => {
    const docker = await fakeDocker();
    const service = docker.add("app", { spec: serviceSpec("app", 1, image("app:2")) });
    service.previous = serviceSpec("app", 1, image("app:1"));
    const swarm = new Swarm({ type: "swarm", socket: docker.socket });
    const scaling = swarm.scale("app", 3, soon()).catch(() => null);
    await expect.poll(() => docker.requests.join(), { interval: 20 }).toContain("/services/app");
    if (isMarked) Object.assign(service, { index: service.index + 1, update: { State: "updating" } });
    await scaling;
    expect(docker.replicas("app")).toBe(isMarked ? 1 : 3);
  });
});

describe("placement constraints", () => {
  const confined = (mebibytes, ...Constraints) => ({ ...reserving(mebibytes), Placement: { Constraints } });
  const worker = recorded("nodes").find(({ Description }) => Description.Hostname === "worker-1");

  test.for([
    ["node.role==worker", true],
    ["Node.Role == WORKER", true],
    ["node.role != worker", false],
    [`node.id==${worker.ID}`, true],
    ["node.hostname==manager", false],
    ["node.platform.os == linux", true],
    ["node.platform.arch==amd64", false],
    ["node.labels.fuzzyscale.node==worker-1", true],
    ["node.labels.Fuzzyscale.Node==worker-1", false],
    ["node.labels.constructor!=ssd", true],
    ["engine.labels.disk==ssd", false],
    ["node.ip==192.168.77.51", true],
    ["node.ip!=192.168.77.0/24", false],
    ["node.ip!=2001:db8::/32", true],
    ["node.ip!=192.168.77.0/99", false],
    ["node.colour!=red", false],
  ])("%s allows the recorded worker: %s", ([constraint, expected]) => {
    expect(allows({ Constraints: [constraint] }, worker)).toBe(expected);
  });

  test("an image's platforms count as constraints", () => {
    const builtFor = (...names) => allows({ Platforms: names.map((Architecture) => ({ Architecture })) }, worker);
    expect([builtFor("arm64"), builtFor("arm64", "amd64"), builtFor()]).toEqual([false, true, true]);
  });

  test("the recorded manager's room does not count for a service that must run on workers", async () => {
    const { TaskTemplate } = recorded("services").find(({ Spec }) => Spec.Name === "plain").Spec;
    const targets = [{ ...APP, ...tracking }];
    const cluster = await site({ nodes: recorded("nodes"), targets, template: TaskTemplate });
    cluster.traffic = busy;
    const { app, seen, capacity, nodes } = (await cluster.run(20)).at(-1);
    // 1,974 MiB less the 256 that are kept free hold two of 600.
    expect([app.replicas, capacity.most.memory]).toEqual([2, 1200 * MIB]);
    expect(reasonOf(app)).toContain("capped at 2, its share of the cluster");
    expect(seenLines({ target: "app", observation: seen, decision: app }, nodes, 20)).toContain(
      'its placement constraints ruled out 1 node: "manager"',
    );
    cluster.docker.nodes = recorded("nodes-worker-lost");
    expect((await cluster.round()).app.replicas).toBe(1);
  });

  test("targets share the nodes that they are confined to, and leave the others to the rest", async () => {
    const targets = [{ ...APP, replicas: { min: 4, max: 4 } }, FILLER, { ...FILLER, name: "anywhere" }];
    const cluster = await site({ nodes: ["a", "b", "c"].map((name) => swarmNode(name)), targets });
    const templates = [confined(128, "node.hostname==a"), confined(128, "node.hostname==a"), reserving(128)];
    for (const [i, service] of cluster.docker.services.entries())
      service.spec = serviceSpec(service.name, 1, templates[i]);
    await cluster.run(90);
    expect(targets.map(({ name }) => cluster.docker.replicas(name))).toEqual([4, 2, 12]);
  });

  test.for([
    ["a", ["minimum"]],
    ["b", ["node-impaired"]],
  ])("with the target on %s, a hot node b gives the guards %j", async ([name, codes]) => {
    const cluster = await site({
      nodes: [swarmNode("a"), swarmNode("b")],
      agents: { a: PI, b: { ...PI, temperature: 85 } },
      targets: [{ ...APP, ...tracking }],
      template: confined(0, `node.hostname==${name}`),
      replicas: 3,
    });
    const rounds = await cluster.run(330);
    expect(codesOf([rounds.at(-1).app])).toEqual(codes);
  });
});

describe("a replica that cannot be placed", () => {
  const changesOf = (counts) => counts.filter((count, i) => count !== counts[i - 1]);
  const short = (ready, rate) => (replicas) => ({
    rate,
    serviceTime: 0.02,
    ready: Math.min(ready, replicas),
    unplaced: replicas > 3,
  });

  test.for([30, 90])("stays asked for while those that have room take %i s to start", (seconds) => {
    const line = timeline({ app: { ...tracking, replicas: { min: 1, max: 4 } }, replicas: 1 });
    const starting = line.counts(seconds, short(1, 80));
    expect(changesOf([...starting, ...line.counts(600, short(3, 80))])).toEqual([4]);
  });

  test("is not withdrawn and asked for again as the load wavers, but once it has not been wanted for long", () => {
    const line = timeline({ app: { replicas: { min: 3, max: 4 } }, replicas: 3 });
    // Each trough outlasts the policy's own hysteresis.
    const waves = [1, 2, 3].flatMap(() => [...line.run(60, short(3, 70)), ...line.run(420, short(3, 20))]);
    expect(changesOf(waves.map(({ replicas }) => replicas))).toEqual([4]);
    expect(reasonOf(waves.at(-1))).toContain("so that the replica which has no room starts once there is some");
    expect(line.counts(600, short(3, 20)).at(-1)).toBe(3);
  });
});
