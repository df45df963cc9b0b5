import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { briefInputRows, learnedCaveat } from "../../../src/analysis/backtest/output/inputs.ts";
import { replay } from "../../../src/analysis/backtest/replay.ts";
import { inputsReportOf } from "../../../src/analysis/backtest/report.ts";
import { scenarioOf } from "../../../src/analysis/backtest/scenario.ts";
import { createKnowledge, knowledgeOf } from "../../../src/core/knowledge.ts";
import { initialModel } from "../../../src/core/model/service-model.ts";
import { summariseModel } from "../../../src/core/model/summary.ts";
import { KnowledgeFile } from "../../../src/daemon/state/knowledge-file.ts";
import { scratch } from "../../support/files.js";
import { csvOf, traceOf } from "./support.js";

const APP = { name: "app", slo: { latency: 3 }, replicas: { max: 8 } };
const REPLICA = { concurrency: 4, serviceTime: 0.2, overhead: 0.05, variability: 1.25, refuses: true };

function site(files = {}) {
  const directory = scratch({ "c.yml": JSON.stringify({ targets: [APP] }), "t.csv": csvOf(traceOf([2, 2])), ...files });
  const said = [];
  const flags = { config: join(directory, "c.yml"), trace: [join(directory, "t.csv")], seed: 1 };
  const inputs = async (more) => (await scenarioOf({ ...flags, ...more }, 0, (text) => said.push(text))).targets[0];
  return { state: join(directory, "fuzzyscale-state"), said, inputs };
}

async function siteKnowing(capacityRange) {
  const made = site();
  const knowledge = createKnowledge();
  Object.assign(knowledgeOf(knowledge, "app").learned.model, { replica: { ...REPLICA, capacityRange }, startup: 7 });
  await new KnowledgeFile(made.state).save(knowledge);
  return made;
}

test("the function is the one that the daemon has learned, and the policy is not told", async () => {
  const inputs = await (await siteKnowing({ low: 18, high: 23 })).inputs();
  expect(inputs.service).toMatchObject({ concurrency: 4, serviceTime: 0.2, wait: 0.05, spread: 0.5, startup: 7 });
  expect([inputs.service.refuses, inputs.target.concurrency]).toEqual([true, 1]);
  expect(Object.keys(inputs.assumed)).toEqual(["--routing", "--timeout"]);
  expect(learnedCaveat(inputsReportOf(inputs)).join()).toContain("18 to 23 requests a second");
});

test("a flag overrides a part of it, and a service time the whole", async () => {
  const { inputs } = await siteKnowing({ low: 18, high: null });
  const queueing = await inputs({ whenFull: "queue" });
  expect(queueing.service).toMatchObject({ concurrency: 4, refuses: false });
  expect(learnedCaveat(inputsReportOf(queueing)).join()).toContain("at least 18 requests a second");
  expect(await inputs({ serviceTime: new Map([[null, 0.1]]) })).toMatchObject({
    service: { concurrency: 1, serviceTime: 0.1, wait: 0 },
    learned: null,
  });
});

test("a damaged state is named and left alone, and the service time is then assumed", async () => {
  const { inputs, said, state } = site({ "fuzzyscale-state/knowledge.json": "{" });
  expect((await inputs()).assumed).toHaveProperty("--service-time");
  expect(said.join()).toContain("knowledge.json is damaged");
  expect(readdirSync(state)).toEqual(["knowledge.json"]);
});

test("each target has its own model, the running daemon's before a saved one, and the rest is named as assumed", async () => {
  // No count can hold it, which spares the simulations that measure the demand.
  const slo = { latency: "1ms" };
  const names = ["live", "saved", "new"];
  const targets = names.map((name) => ({ ...APP, name, slo, reservation: { memory: "100MiB" } }));
  const directory = scratch({ "c.yml": JSON.stringify({ targets }), "t.csv": csvOf(traceOf([2, 2])) });
  const replica = { ...REPLICA, capacityRange: { low: 18, high: 23 } };
  const knowledge = createKnowledge();
  for (const name of ["live", "saved"]) knowledgeOf(knowledge, name).learned.model.replica = replica;
  await new KnowledgeFile(join(directory, "fuzzyscale-state")).save(knowledge);
  const model = summariseModel({ ...initialModel(), replica: { ...replica, serviceTime: 0.246 }, failing: 0.03 });
  const node = (mebibytes) => ({ cpu: { room: 4 }, memory: { room: mebibytes * 2 ** 20 }, excludes: [] });
  const daemon = { targets: { live: { settings: { routing: "least-busy" }, model } }, nodes: [node(350), node(750)] };

  const said = [];
  const trace = names.map((name) => `${name}=${join(directory, "t.csv")}`);
  const flags = { config: join(directory, "c.yml"), trace, nodes: 4, seed: 1 };
  const scenario = await scenarioOf(
    flags,
    0,
    (text) => said.push(text),
    async () => daemon,
  );
  expect(scenario.cluster).toMatchObject({ replicas: 20, sizedBy: "reservations" });
  expect(scenario.targets[0].service).toMatchObject({ serviceTime: 0.246, failureShare: 0.03, routing: "least-busy" });
  expect(scenario.targets.map((inputs) => Object.fromEntries(briefInputRows(inputsReportOf(inputs))))).toMatchObject([
    { Learned: expect.stringMatching(/--service-time 246ms .*running daemon/), Assumed: "--startup 10s --timeout 30s" },
    { Learned: expect.stringMatching(/--service-time 200ms .*state directory/) },
    { Assumed: expect.stringContaining("--service-time") },
  ]);
  expect(said.at(-1)).toContain("has not timed a request of new yet");
});

test("on a cluster the controller starts from the learned model, which changes its first decision", async () => {
  const inputs = await (await siteKnowing({ low: 18, high: 23 })).inputs();
  const firstDecision = (cluster) => {
    const decisions = [];
    replay(
      { targets: [{ ...inputs, duration: 6 }], followers: [], cluster },
      { onDecision: (one) => decisions.push(one) },
    );
    return decisions[0].targets.get("app").proposal;
  };
  expect(firstDecision({ nodes: 1, replicas: 99, outages: [] })).not.toEqual(firstDecision(null));
});
