import { expect, test } from "vitest";
import { Audit } from "../../../src/daemon/explain/audit.ts";

const change = { meanLatency: 1, lateShare: 0.1, horizon: 20, unchanged: { meanLatency: 5, lateShare: 1 } };

/** Predicts a change to 4 replicas, then plays rounds 5 s apart with a window of 10 s. */
function checksAfter(rounds) {
  const audit = new Audit(10);
  audit.record("app", { previous: 2, replicas: 4, traffic: null, predicted: change }, 5);
  return rounds.flatMap(([previous, traffic]) =>
    audit.record("app", { previous, replicas: previous, traffic, predicted: null }, 5),
  );
}

const busy = { throughput: 30, meanLatency: 2, lateShare: 0.4 };
const calm = { throughput: 10, meanLatency: 1, lateShare: 0 };

test("a prediction is held against all the requests of its horizon, once", () => {
  const rounds = [calm, busy, busy, calm, calm, calm].map((traffic) => [4, traffic]);
  expect(checksAfter(rounds.slice(0, 3))).toEqual([]);
  expect(checksAfter(rounds)).toEqual([
    { kind: "change", predicted: change, measured: { meanLatency: 1.75, lateShare: 0.3 } },
  ]);
});

test("it is dropped if the count changes again, or the traffic stays unknown", () => {
  expect(checksAfter([4, 4, 5, 4, 4].map((replicas) => [replicas, busy]))).toEqual([]);
  expect(checksAfter([null, null, null, null, null, busy, busy, busy].map((traffic) => [4, traffic]))).toEqual([]);
});
