import { expect, test } from "vitest";
import { targetOfLabels } from "../../src/config/labels.ts";
import { fakeDocker } from "../adapters/platforms/docker.js";
import { localPlatform, PASSWORD, soon } from "../adapters/platforms/support.js";
import { scratch } from "../support/files.js";
import { fakeCluster, runDaemon } from "./support.js";

const OBJECTIVE = { "fuzzyscale.slo.latency": "2s" };
const discovery = { interval: "100ms" };

test("an objective is all that a target needs, and any other key can be a label", () => {
  const of = (labels) => targetOfLabels({ name: "f", labels }, 8);
  expect(of(OBJECTIVE)).toMatchObject({
    name: "f",
    policy: "predictive",
    slo: { latency: 2 },
    replicas: { min: 1, max: 8 },
  });
  const more = {
    "com.openfaas.scale.min": "2",
    "com.openfaas.scale.max": "4",
    "fuzzyscale.replicas.max": "12",
    "fuzzyscale.fuzzy.checkStepDown": "false",
    "fuzzyscale.metrics.queries.rate": "5",
  };
  expect(of({ ...OBJECTIVE, ...more })).toMatchObject({
    replicas: { min: 2, max: 12 },
    fuzzy: { checkStepDown: false },
    metrics: { queries: { rate: "5" } },
  });
  expect(of({ "fuzzyscale.group.leader": "7", "fuzzyscale.group.inverse": "true" }).group).toEqual({
    leader: "7",
    inverse: true,
    defaultScale: 1,
  });
  expect(of({ ...OBJECTIVE, "fuzzyscale.replica.max": "3" })).toContain('"fuzzyscale.replica": unknown key');
});

test("on Swarm, a labelled service is scaled, survives a wrong label, and is left alone when the label goes", async () => {
  const { config } = await fakeCluster({ rate: 70 });
  const docker = await fakeDocker();
  docker.add("database");
  const daemon = await runDaemon(scratch(), {
    monitor: config.monitor,
    platform: { type: "swarm", socket: docker.socket },
    discovery,
  });
  const labels = { ...OBJECTIVE, "fuzzyscale.metrics.queries.rate": "test_rate" };
  const service = docker.add("web", { labels });
  const relabel = (Labels) =>
    Object.assign(service, { spec: JSON.stringify({ ...JSON.parse(service.spec), Labels }), index: service.index + 1 });
  await expect.poll(() => docker.replicas("web")).toBe(8);
  await expect.poll(() => daemon.said(/^web calibrated on/)).toHaveLength(1);

  relabel({ ...labels, "fuzzyscale.replicas.max": "3" });
  await expect.poll(() => docker.replicas("web")).toBe(3);
  relabel({ ...labels, "fuzzyscale.replicas.max": "many" });
  await daemon.turns(5);
  expect(daemon.said(/^the labels of "web" are wrong: "fuzzyscale.replicas.max"/)).toHaveLength(1);
  expect((await daemon.status()).targets.web.decision.replicas).toBe(3);

  relabel({});
  await expect.poll(async () => daemon.status()).toEqual(expect.objectContaining({ targets: {}, faults: [] }));
  expect([docker.replicas("web"), docker.replicas("database")]).toEqual([3, 1]);
});

test("on OpenFaaS, a function is found by its label", async () => {
  const local = await localPlatform();
  const { url } = local.platform;
  const config = {
    monitor: { type: "scrape", url: `${url}/metrics` },
    platform: { type: "openfaas", url, password: { env: "GATEWAY_PASSWORD" } },
    discovery,
  };
  await runDaemon(scratch(), config, { password: PASSWORD });
  await local.gateway.deploy(local.spec({}, { labels: { ...OBJECTIVE, "fuzzyscale.replicas.min": "2" } }), soon());
  await expect.poll(() => local.platform.replicas("tiny")).toEqual({ replicas: 2, ready: 2 });
});
