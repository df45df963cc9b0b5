import { expect, test } from "vitest";
import { calibrate } from "../../../../src/core/calibration.ts";
import { reasonOf } from "../../../../src/core/reason.ts";
import { planDemo, REPLICAS } from "../../../../src/traffic/demo.ts";
import { generatedTrace } from "../../../../src/traffic/load.ts";
import { seededRandom } from "../../../../src/util/random.ts";
import { timeline } from "../../../support/timeline.js";

/** The counts, without repeats. */
const course = (counts) => counts.filter((count, index) => count !== counts[index - 1]);
/** A rate that the monitor has averaged already, so that it takes effect at once. */
const load = (rate, others) => ({ rate, span: 20, ...others });

test("the count rises at the rounding edge, and falls only a quarter of a replica below it", () => {
  const line = timeline({ app: { replicas: { min: 1, max: 2 } }, replicas: 1 });
  // The scale is 1.5 at 50 a second, 1.34 at 40 and 1.25 near 37.
  expect(course(line.counts(60, load(49)))).toEqual([1]);
  expect(line.counts(2, load(51))).toEqual([2]);
  const held = line.run(1200, load(40)).at(-1);
  expect(reasonOf(held)).toBe(
    "40/s is average load and calls for 1 replica; keeping 2 until the load has clearly fallen",
  );
  expect(line.counts(300, load(35)).at(-1)).toBe(1);
});

test.for([
  [60, 14, 300],
  [35, 5, 300],
  [14, 1, 120],
  [0, 1, 20],
])("from 70 a second to %d, the count goes to %d in one step, after %d s", ([rate, replicas, seconds]) => {
  const line = timeline();
  line.run(60, load(70));
  const counts = line.counts(400, load(rate));
  expect(course(counts)).toEqual([21, replicas]);
  expect(2 * (counts.indexOf(replicas) + 1)).toBe(seconds);
});

test("load that swings every minute is served by one count", () => {
  const line = timeline();
  const counts = Array.from({ length: 20 }, (_, minute) => line.counts(60, load(minute % 2 ? 40 : 60))).flat();
  expect(course(counts)).toEqual([14]);
});

test("the demo's night, which lies on the edge between 1 and 2, does not flap", () => {
  const plan = planDemo(generatedTrace(15), 120);
  const line = timeline({ app: { replicas: REPLICAS }, calibration: plan.calibration, replicas: 1 });
  const random = seededRandom(1);
  // The timeline's window is ten times the demo's, in which a message more or less is half a message a second.
  const decisions = Array.from({ length: 100 }, (_, step) => {
    const rate = plan.load(step / 5) + (Math.floor(5 * random()) - 2) / 2;
    return line.run(2, load(rate))[0];
  });
  expect(course(decisions.map(({ proposal }) => proposal.replicas)).length).toBeGreaterThan(7);
  expect(course([1, ...decisions.map(({ replicas }) => replicas)])).toEqual([1, 2]);
});

test("calm on replicas that are left from a peak does not shift the sets right", () => {
  const line = timeline();
  line.run(20, load(70));
  line.run(160, load(50, { meanLatency: 0.5 }));
  expect([line.replicas, line.shift]).toEqual([21, 0]);
  line.run(200, load(50, { meanLatency: 0.5 }));
  expect(line.shift).toBeGreaterThan(0);
});

test("under a steady load, a shift to the right takes replicas away without waiting", () => {
  const line = timeline({ app: { fuzzy: { checkStepDown: false } } });
  expect(line.counts(440, { rate: 50, meanLatency: 0.5 }).at(-1)).toBe(1);
});

test.for([
  ["grows", [45, 45, 45], -0.3],
  ["stands still", [50, 50, 50], -0.3],
  ["drains too slowly", [51, 51, 51], -0.3],
  ["drains", [55, 55, 55], 0],
  ["drains, unevenly", [55, 51, 55], 0],
  ["drains, and then no longer", [55, 50, 51], -0.2],
])(
  "in three windows of violation in which the backlog %s (%j completions for 50), the shift is %d",
  ([, throughputs, shift]) => {
    const line = timeline({ app: { replicas: { min: 1, max: 3 } }, replicas: 2 });
    line.run(2, { rate: 50 });
    for (const throughput of throughputs) line.run(20, { rate: 50, throughput, meanLatency: 9 });
    expect(line.shift).toBeCloseTo(shift);
  },
);

test.for([
  [51, 0],
  [49, -0.1],
])("the first window on more replicas, with %i completions for 50, shifts the sets by %d", ([throughput, shift]) => {
  const line = timeline();
  for (let step = 0; line.replicas === 11 && step < 100; step++)
    line.run(2, { rate: 50, throughput: 45, meanLatency: 9 });
  expect(line.replicas).toBe(12);
  const before = line.shift;
  line.run(22, { rate: 50, throughput, meanLatency: 9 });
  expect(line.shift - before).toBeCloseTo(shift);
});

/** Replicas that each work through a queue of their own, as gatherers do. The readings of the throughput are noisy. */
function queues(rate, serviceTime) {
  const random = seededRandom(1);
  const backlogs = [];
  return (replicas) => {
    let [done, waited] = [0, 0];
    for (let replica = 0; replica < replicas; replica++) {
      const work = (backlogs[replica] ?? 0) + (2 * rate) / replicas;
      const served = Math.min(work, 2 / serviceTime);
      backlogs[replica] = work - served;
      done += served;
      waited += served * (1 + backlogs[replica]) * serviceTime;
    }
    return { rate, throughput: (done / 2) * (0.85 + 0.3 * random()), meanLatency: waited / done, serviceTime };
  };
}

// The experiment's set-up, at a tenth of its speed: with 50 ms a message, 90 vehicles need 5 replicas.
test.for([
  [0.5, 5],
  [0.6, 6],
  [0.47, 5],
])("at %d s a message, the adaptation ends within one replica of the %d needed", ([serviceTime, needed]) => {
  const app = { slo: { latency: 20 }, replicas: REPLICAS, fuzzy: { checkStepDown: false } };
  const line = timeline({ app, calibration: calibrate([3, 6, 9, 12, 15, 18], 20), replicas: 4 });
  const decisions = line.run(3000, queues(9, serviceTime));
  const most = Math.max(...decisions.map(({ replicas }) => replicas));
  expect([needed, needed + 1]).toContain(most);
  expect(decisions.at(-1).traffic.meanLatency).toBeCloseTo(serviceTime);
});
