import { expect, test } from "vitest";
import { INCIDENTS, meanOutcomeOf } from "../../../bench/incidents.mjs";
import * as library from "../../../src/index.ts";

// Without the part that an incident names, it takes more replicas than these, or breaks the objective.
test.for([
  ["a pool's dependency is slow for a minute", 1.5],
  ["a burst of 30 s queues on a pool", 2.5],
  ["eight minutes of late calls leave a debt", 4.4],
  ["one call in five is slow for ten minutes", 5],
  ["one replica of a pool is just too few", 2.5],
  ["a queue is sent 2,000 messages at once", 3],
  ["a slow board is replaced", 5.5],
  ["calls come in batches", 6],
])("where %s, the objective holds on under %d replicas", ([name, most]) => {
  const { lateShare, replicas } = meanOutcomeOf(library, INCIDENTS[name]);
  expect(lateShare).toBeLessThan(0.01);
  expect(replicas).toBeLessThan(most);
});
