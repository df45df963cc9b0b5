import { expect, test } from "vitest";
import { describeReplica } from "../../../src/core/model/summary.ts";

const POOL = { concurrency: 4, serviceTime: 0.5, overhead: 0, refuses: false, capacityRange: { low: 7.6, high: 8.4 } };

test.for([
  [{}, "4 at once, about 8/s (7.6 to 8.4), and queues the rest"],
  [{ concurrency: 1, serviceTime: 0.125, refuses: true }, "1 at a time, about 8/s (7.6 to 8.4), and refuses the rest"],
  [{ concurrency: 1, serviceTime: 0.125, overhead: 2 }, "about 8/s (7.6 to 8.4), and queues the rest"],
  [{ capacityRange: { low: 7.5, high: 7.9 } }, "4 at once, about 8/s (7.5 to 8), and queues the rest"],
  [{ capacityRange: { low: 8, high: 8 } }, "4 at once, about 8/s, and queues the rest"],
  [{ capacityRange: { low: 6, high: null } }, "at least 6/s; no limit seen yet"],
])("a replica with %j takes %s", ([changes, words]) => {
  expect(describeReplica({ ...POOL, ...changes })).toBe(`a replica takes ${words}`);
});
