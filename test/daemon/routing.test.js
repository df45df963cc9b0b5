// The daemon on our own provider, whose status tells the routing and whose router wants the objective.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { isTarget, targetOfLabels } from "../../src/config/labels.ts";
import { withPlatformRouting } from "../../src/config/targets.ts";
import { storedTargetV1, toStored } from "../../src/core/stored.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { fakeCluster, released, runDaemon } from "./support.js";

const LIMITED = { routing: "shared-queue", concurrency: 8 };
const OBJECTIVE = { "fuzzyscale.slo.latency": "2s" };
const V1 = JSON.parse(released("knowledge.json"));

test.for([
  ["nothing", {}, ["shared-queue", 8, 5.6]],
  ["its routing", { "fuzzyscale.routing": "round-robin" }, ["round-robin", 8, 5.6]],
  ["its concurrency", { "fuzzyscale.concurrency": "1" }, ["shared-queue", 1, 0.7]],
  ["its kpa.target", { "fuzzyscale.kpa.target": "0.7" }, ["shared-queue", 8, 0.7]],
  ["that its load comes from the broker", { "fuzzyscale.metrics.preset": "traffic" }, ["round-robin", 1, 0.7]],
])("a target that states %s has the rest from the platform", ([, labels, wanted]) => {
  const target = targetOfLabels({ name: "f", labels: { ...OBJECTIVE, ...labels } }, 8);
  const { routing, concurrency, kpa } = withPlatformRouting(target, LIMITED);
  expect([routing, concurrency, kpa.target]).toEqual(wanted);
});

test("a limit for the router alone makes no target", () => {
  expect(isTarget({ name: "f", labels: { "fuzzyscale.concurrency": "4" } })).toBe(false);
});

test("the model, the status and an explanation follow the platform's routing, and the journal replays", async () => {
  const cluster = await fakeCluster({ router: { routing: "least-busy", concurrency: null, objective: null } });
  cluster.config.targets[0].metrics.queries.serviceTime = "test_latency";
  const directory = scratch();
  const daemon = await runDaemon(directory, cluster.config);
  const settings = async () => (await daemon.status()).targets.app?.settings;
  const ask = () => daemon.get("/targets/app/what-if?rate=5&replicas=1");
  const whatIf = async () => (await ask()).json();
  await expect.poll(settings).toMatchObject({ routing: "least-busy", concurrency: 1 });
  await expect.poll(async () => (await ask()).status).toBe(200);
  const { utilisation, model } = await whatIf();
  expect(utilisation).toBe(5 / model.capacity);
  const explained = async (query = "") => (await daemon.get(`/targets/app/explain${query}`)).text();
  // On a busy machine, a round may have no reading.
  const earlier = await vi.waitFor(async () => {
    const text = await explained();
    expect(text).toContain("least-busy routing");
    expect(text).toContain("a replica takes ");
    return text;
  }, 15_000);

  Object.assign(cluster.router, LIMITED);
  await expect.poll(settings).toMatchObject(LIMITED);
  // A replica of 100 ms that has served 50 a second takes 5 at once or more, and the router lets in 8.
  await expect.poll(async () => (await whatIf()).model.concurrency).toBeOneOf([5, 6, 8]);
  await expect.poll(explained).toContain("shared-queue routing, and a stated concurrency of 8");
  expect(await explained(`?at=${JSON.parse(earlier).time}`)).toContain("least-busy routing");

  cluster.down = ["/system/"];
  await expect.poll(async () => (await daemon.status()).targets.app.replicas).toBeNull();
  expect(await settings()).toMatchObject(LIMITED);
  await daemon.stop();
  const replay = await fuzzyscale(["journal", "--config", join(directory, "config.yml"), "--replay"]);
  expect(replay.stdout).toContain("all came out the same");
});

test("the router is told the objective whenever it shows another, but not by a dry run", async () => {
  const cluster = await fakeCluster({ router: { ...LIMITED, objective: 5 } });
  const dry = await runDaemon(scratch(), cluster.config, { flags: ["--dry-run"] });
  await dry.turns(3);
  await dry.stop();
  expect(cluster.objectives).toEqual([]);

  const daemon = await runDaemon(scratch(), cluster.config);
  await expect.poll(() => cluster.router.objective).toBe(1);
  await daemon.turns(3);
  cluster.objectives = [];
  await daemon.turns(3);
  expect(cluster.objectives).toEqual([]);

  // As after a restart of the provider.
  cluster.down = ["/objective/"];
  cluster.router.objective = null;
  await expect.poll(async () => (await daemon.status()).faults).toContainEqual(expect.stringContaining("cannot reach"));
  cluster.down = [];
  await expect.poll(() => cluster.router.objective).toBe(1);
});

test("a gateway that does not relay the objective is not asked in every round", async () => {
  const cluster = await fakeCluster({ router: { ...LIMITED, objective: null }, isBehindGateway: true });
  const daemon = await runDaemon(scratch(), cluster.config);
  await expect.poll(() => cluster.objectives).toEqual([1]);
  await daemon.turns(5);
  expect(cluster.objectives).toEqual([1]);
  expect((await daemon.status()).faults.join()).not.toContain("404");
});

test("a new limit drops the evidence and keeps all else, but a start while the platform is away drops nothing", async () => {
  const { app } = V1.targets;
  const point = { windows: 50, requests: 30_000, replicas: 1, load: 30, throughput: 30, latency: 0.21 };
  const evidence = [{ ...point, serviceTime: null, refused: 0, late: 0, lateWindows: 50 }];
  async function after(basis) {
    const entry = toStored(storedTargetV1.parse(app));
    Object.assign(entry.plant, { evidence, basis: { ...basis, objective: 1 } });
    const text = JSON.stringify({ version: 2, targets: { app: entry }, goneFor: {} });
    const directory = scratch({ "fuzzyscale-state/knowledge.json": text });
    const router = { ...LIMITED, objective: 1 };
    const cluster = await fakeCluster({ router, history: false, latency: null, down: ["/system/"] });
    // A scale-up would teach it another start-up time.
    cluster.config.targets[0].replicas.max = 1;
    const daemon = await runDaemon(directory, cluster.config);
    await daemon.turns(3);
    cluster.down = [];
    await expect.poll(async () => (await daemon.status()).targets.app?.decision.predicted).toBeTruthy();
    await daemon.stop();
    return JSON.parse(readFileSync(join(directory, "fuzzyscale-state/knowledge.json"), "utf8")).targets.app;
  }
  const [limited, restarted] = await Promise.all([after({ routing: "least-busy", concurrency: 1 }), after(LIMITED)]);
  expect(limited).toMatchObject({
    calibration: app.calibration,
    fuzzy: { shift: app.fuzzy.shift },
    plant: { evidence: [], basis: LIMITED, startup: app.plant.startup },
  });
  expect(restarted.plant.evidence).toMatchObject([{ load: 30, latency: 0.21 }]);
});
