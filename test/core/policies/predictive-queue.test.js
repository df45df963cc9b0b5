import { expect, test } from "vitest";
import { QueueWindow } from "../../../src/adapters/monitors/queue/queue-window.ts";
import { cluster, controller, drive, MINUTE } from "./predictive-support.js";

const app = { slo: { latency: 5 }, routing: "shared-queue", replicas: { min: 1, max: 16 } };
const plant = { serviceTime: 0.3, spread: 0.3, isQueue: true, timeout: 86400 };

test("six messages a second of 300 ms hold 5 s on a few replicas", () => {
  const site = cluster({ app, plant, load: 6, interval: 5 });
  site.run(5 * MINUTE);
  const { lateShare, meanReplicas } = site.run(60 * MINUTE);
  expect(lateShare).toBeLessThan(0.01);
  expect(meanReplicas).toBeLessThan(4);
});

test("a queue that never shows a message at work is still scaled out of its backlog", () => {
  const counts = new QueueWindow();
  let waiting = 0;
  const decisions = drive(controller({ app, interval: 5 }), 30 * MINUTE, (replicas, time) => {
    waiting = Math.max(0, waiting + 5 * (12 - replicas / 0.3));
    counts.add({ time, published: 12 * time, waiting, working: 0 }, 20);
    return counts.read(20, 5, 5);
  });
  const settled = decisions.slice(60).map(({ replicas }) => replicas);
  expect(decisions.at(-1).proposal.kind).toBe("predictive");
  expect(Math.min(...settled)).toBeGreaterThanOrEqual(4);
  expect(Math.max(...settled)).toBeLessThanOrEqual(8);
});

/** A backlog that nothing adds to, so that no forecast of the load sees it. */
function drain(backlog, changes) {
  let left = backlog;
  const control = controller({ app: { ...app, ...changes }, interval: 5 });
  const decisions = drive(control, 20 * MINUTE, (replicas) => {
    const done = Math.min(left, (5 * replicas) / 0.3);
    left -= done;
    const ended = done > 0 ? { serviceTime: 0.3, meanLatency: 60, lateShare: 1 } : {};
    return { rate: 0, throughput: done / 5, inFlight: left, backlog: left, ...ended };
  });
  return { left, counts: decisions.map(({ replicas }) => replicas), decisions };
}

test("a backlog from before the start takes the whole range, until it is gone", () => {
  const { left, counts, decisions } = drain(5000);
  expect(left).toBe(0);
  expect(counts.slice(1, 18)).toEqual(Array(17).fill(16));
  expect(decisions[10].guards.at(-1).code).toBe("backlog");
  expect(counts.at(-1)).toBe(1);
});

test("one that a long objective has room for takes only what it needs", () => {
  const { left, counts } = drain(5000, { slo: { latency: 600 } });
  expect(left).toBe(0);
  expect(Math.max(...counts)).toBeLessThanOrEqual(4);
});
