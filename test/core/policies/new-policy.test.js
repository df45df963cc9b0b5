import { pino } from "pino";
import { expect, test } from "vitest";
import { POLICIES } from "../../../src/core/policies/index.ts";
import { scratch } from "../../support/files.js";
import { toy } from "./toy-policy.js";

POLICIES.push(toy);

// These read the table as they load.
const { configSchema } = await import("../../../src/config/config.ts");
const { createKnowledge } = await import("../../../src/core/knowledge.ts");
const { reasonOf } = await import("../../../src/core/reason.ts");
const { step } = await import("../../../src/core/step.ts");
const { KnowledgeFile } = await import("../../../src/daemon/state/knowledge-file.ts");

const configOf = (keys) =>
  configSchema(".").safeParse({
    targets: [{ name: "app", policy: "toy", slo: { latency: 1 }, replicas: { max: 8 }, ...keys }],
  });
const load = (directory) => new KnowledgeFile(directory).load(pino({ level: "silent" }), { readOnly: true });

function decide(knowledge, app) {
  const observation = { time: 0, targets: new Map([["app", app]]) };
  return step(configOf({ toy: { perReplica: 5 } }).data, knowledge, observation).decision.targets.get("app");
}

test("the config takes a new policy's keys, with their defaults and checks", () => {
  expect(configOf({}).data.targets[0]).toMatchObject({ policy: "toy", toy: { perReplica: 10 } });
  expect(configOf({ toy: { perReplica: -1 } }).error.issues).toMatchObject([
    { path: ["targets", 0, "toy", "perReplica"] },
  ]);
});

test("the step runs it under the bounds, and gives its reasons", () => {
  expect(reasonOf(decide(createKnowledge(), { rate: 60 }))).toBe("60/s takes 12; capped at the maximum of 8");
  expect(reasonOf(decide(createKnowledge(), { replicas: 3 }))).toBe("the load is unknown, so holding 3 replicas");
});

test("what it has learned is saved and loaded", async () => {
  const [directory, knowledge] = [scratch(), createKnowledge()];
  decide(knowledge, { rate: 60 });
  await new KnowledgeFile(directory).save(knowledge);
  expect(reasonOf(decide(await load(directory), { rate: 5 }))).toBe("5/s takes 1; keeping 6, half the peak");
});

test("it starts afresh on a file from before it was there", async () => {
  const knowledge = await load("test/fixtures/released/state");
  expect(knowledge.targets.get("app").learned.policies.toy).toEqual({ peak: 0 });
});
