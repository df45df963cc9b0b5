import fc from "fast-check";
import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { nodeMetrics } from "../../functions/metrics/node-metrics.ts";
import { trafficMetrics } from "../../functions/metrics/traffic-metrics.ts";
import { parseExposition } from "../../src/adapters/monitors/sample.ts";
import { receiver } from "../../src/adapters/mqtt/messages.ts";
import { answerOf, parseObservation } from "../../src/adapters/protocol.ts";
import { configSchema } from "../../src/config/config.ts";
import { createKnowledge } from "../../src/core/knowledge.ts";
import { step } from "../../src/core/step.ts";
import { Failure } from "../../src/util/errors.ts";
import { recordingLog } from "../adapters/mqtt/support.js";
import { damaged, numbersIn, TARGET, withOddField } from "./support.js";

const spoiled = (value) => fc.oneof(withOddField(value), damaged(JSON.stringify(value)));

test.each([
  ["traffic/vehicles/car/status", { seq: 2, position: 1250, speed: 12, roundtrips: [0.04, 3], unanswered: 1 }],
  ["traffic/gatherers/g/work", { invocations: [0.02, 0.03], dropped: 1, backlog: 4 }],
  ["nodes/pi/metrics", { online: true, interval: 5, cpu: 0.5, memory: 0.25, temperature: 61, memoryCgroup: true }],
])("a spoiled message on %s is either taken whole or counted as malformed", async (topic, message) => {
  const outcomes = new Set();
  await fc.assert(
    fc.asyncProperty(spoiled(message), async (payload) => {
      const registry = new Registry();
      const routes = [...trafficMetrics(registry, () => 0), nodeMetrics(registry, () => 0)];
      const before = await registry.metrics();
      let isMalformed = false;
      receiver(routes, recordingLog(), () => {
        isMalformed = true;
      })(topic, Buffer.from(payload));
      const after = await registry.metrics();
      outcomes.add(isMalformed);
      expect(after === before).toBe(isMalformed);
      expect(after).not.toMatch(/ (nan|[-+]inf)$/im);
    }),
  );
  expect(outcomes.size).toBe(2);
});

test.each(["predictive", "fuzzy"])("a spoiled line for decide is refused, or %s answers within bounds", (policy) => {
  const config = configSchema(".").parse({ targets: [{ ...TARGET, policy }] });
  const app = { rate: 12.5, throughput: 12, meanLatency: 0.5, lateShare: 0, serviceTime: 0.3, inFlight: 7, span: 5 };
  const nodes = [{ name: "pi", speed: 1, memory: 1e9, cpu: 4 }];
  const line = { time: 1_767_600_000, elapsed: 5, nodes, targets: { app: { ...app, replicas: 6, ready: 5 } } };
  const knowledge = createKnowledge();
  fc.assert(
    fc.property(spoiled(line), (text) => {
      const observation = parseObservation(text);
      if ("error" in observation) return void expect(observation.error).toMatch(/^the line|^[^:]*: /);
      const answer = answerOf(step(config, knowledge, observation).decision);
      expect(numbersIn(answer).every(Number.isFinite)).toBe(true);
      expect([1, 2, 3, 4, 5, 6, 7, 8]).toContain(answer.targets.app.replicas);
    }),
    { numRuns: 60 },
  );
});

test("a damaged line of a metrics page is refused or gives a decimal that stands on it, and spares its neighbours", () => {
  fc.assert(
    fc.property(damaged('a{code="200",le="+Inf"} 1250.5'), (line) => {
      try {
        const values = parseExposition(`a 1\n${line}\na 2\n`, new Set(["a"]), "page").map(({ value }) => value);
        const written = (line.match(/[-+]?[\d.]+(e[-+]?\d+)?/g) ?? []).map(Number);
        expect([values.shift(), values.pop()]).toEqual([1, 2]);
        expect(written).toEqual(expect.arrayContaining(values));
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
      }
    }),
    { numRuns: 500, examples: [["a 0x10"]] },
  );
});
