import { expect, test } from "vitest";
import { QueueWindow } from "../../../src/adapters/monitors/queue/queue-window.ts";
import { seededRandom } from "../../../src/util/random.ts";

/** Messages at random times, worked off in their order. */
function messages({ rate, workers, work, seconds, burst = 0, seed = 1 }) {
  const random = seededRandom(seed);
  const times = Array.from({ length: burst }, () => 10.1);
  for (let time = 0; rate > 0 && time < seconds; time -= Math.log(1 - random()) / rate) times.push(time);
  const free = Array(workers).fill(0);
  return times
    .sort((a, b) => a - b)
    .map((published) => {
      const taken = Math.max(published, free.sort((a, b) => a - b)[0]);
      free[0] = taken + work;
      return { published, taken, done: free[0] };
    });
}

/** The reading at `end`, beside the truth. */
function readAt(all, end, { step = 0.5, objective = 5, from = 0 } = {}) {
  const window = new QueueWindow();
  const upTo = (stage, time) => all.filter((one) => one[stage] <= time).length;
  for (let time = from; time <= end; time += step) {
    const [published, taken, done] = ["published", "taken", "done"].map((stage) => upTo(stage, time));
    window.add({ time, published, waiting: published - taken, working: taken - done }, 20);
  }
  const lately = (stage) => all.filter((one) => one[stage] > end - 20 && one[stage] <= end);
  const mean = (some, value) => some.reduce((sum, one) => sum + value(one), 0) / some.length;
  const truth = {
    rate: lately("published").length / 20,
    wait: mean(lately("taken"), (one) => one.taken - one.published),
    late: mean(lately("done"), (one) => Number(one.done - one.published > objective)),
  };
  return { read: window.read(20, objective, step), truth };
}

test("one worker behind six calls a second: the load is what is published, and the wait counts", () => {
  const { read, truth } = readAt(messages({ rate: 6, workers: 1, work: 0.3, seconds: 180 }), 180);
  expect(read.rate).toBe(truth.rate);
  expect(read.throughput).toBeCloseTo(1 / 0.3, 1);
  expect(read.backlog).toBeGreaterThan(400);
  expect(truth.wait).toBeGreaterThan(60);
  expect(Math.abs(read.queueWait - truth.wait)).toBeLessThan(0.5);
  expect(read.serviceTime).toBeCloseTo(0.3, 2);
  expect(read.meanLatency).toBe(read.queueWait + read.serviceTime);
  expect(read.lateShare).toBe(1);
});

test.for([1, 2, 3, 4, 5])("wait, work and late share are near the truth, busy or not: seed %i", (seed) => {
  for (const [rate, workers, burst] of [
    [6, 3, 0],
    [6, 2, 0],
    [2, 4, 150],
    [40, 14, 300],
  ]) {
    const all = messages({ rate, workers, work: 0.3, seconds: 60, burst, seed });
    for (const end of [25, 60]) {
      const { read, truth } = readAt(all, end);
      expect(Math.abs(read.queueWait - truth.wait)).toBeLessThan(0.25 + 0.05 * truth.wait);
      expect(Math.abs(read.lateShare - truth.late)).toBeLessThan(0.1);
      expect(Math.abs(read.serviceTime / 0.3 - 1)).toBeLessThan(0.3);
    }
  }
});

test("a quick message that happens to be seen between two far scrapes is not late", () => {
  const all = messages({ rate: 0.5, workers: 1, work: 0.3, seconds: 600 });
  for (let end = 100; end <= 600; end += 20)
    expect(readAt(all, end, { step: 5, objective: 1 }).read.lateShare).toBeNull();
});

test("scrapes that are too far apart for the objective give no late share, unless most are surely late", () => {
  const after = (burst) => readAt(messages({ rate: 3, workers: 1, work: 0.3, seconds: 60, burst }), 35, { step: 5 });
  expect(after(33).truth.late).toBeGreaterThan(0.9);
  expect(after(33).read.lateShare).toBeNull();
  expect(after(100).read.lateShare).toBeGreaterThan(0.5);
});

test("a backlog that nobody works on shows its age, and one from before the start is at least as old as that", () => {
  const stuck = messages({ rate: 0, workers: 1, work: 1000, seconds: 0, burst: 9 });
  expect(readAt(stuck, 70).read).toMatchObject({ rate: 0, throughput: 0, backlog: 8, inFlight: 9, meanLatency: null });
  expect(readAt(stuck, 70).read.queueWait).toBeCloseTo(60, 0);
  const old = messages({ rate: 0, workers: 1, work: 0.3, seconds: 0, burst: 900 });
  expect(readAt(old, 130, { from: 100 }).read).toMatchObject({ rate: 0, lateShare: 1 });
});

test("hours of backlog take bounded memory, and keep their wait", () => {
  const window = new QueueWindow();
  for (let time = 0; time <= 7200; time += 0.5)
    window.add({ time, published: 6 * time, waiting: 3 * time, working: 1 }, 20);
  expect(window.read(20, 5, 0.5).queueWait).toBeCloseTo(3595, 0);
});

test("a restart or a gap is no load, and counts that slip are no restart", () => {
  const window = new QueueWindow();
  const add = (time, published) => {
    window.add({ time, published, waiting: 0, working: 1 }, 20);
    return window.read(20, 5, 1)?.rate;
  };
  expect([add(0, 500), add(1, 506), add(2, 505), add(3, 518)]).toEqual([undefined, 6, 3, 6]);
  expect([add(4, 3), add(5, 9)]).toEqual([undefined, 6]);
  expect([add(60, 9000), add(61, 9006)]).toEqual([undefined, 6]);
});
