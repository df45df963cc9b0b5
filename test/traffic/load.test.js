import fc from "fast-check";
import { expect, test } from "vitest";
import { fixedLoad, generatedTrace, peakOf, rampLoad, spanOf, stepLoad, traceLoad } from "../../src/traffic/load.ts";
import { schedule } from "../../src/traffic/schedule.ts";
import { seededRandom } from "../../src/util/random.ts";

const traceOf = (times, rates, step) => ({ times: Float64Array.from(times), rates: Float64Array.from(rates), step });
const sendsOf = (load, duration) => [...schedule(load, duration, seededRandom(1))].flatMap(({ sends }) => sends);
const GAPPY = traceOf([100, 110, 140], [4, 2, 6], 10);

test("a trace holds each rate for its interval, bridges a gap and then ends", () => {
  expect([0, 9.9, 10, 20, 30, 40, 49.9, 50].map(traceLoad(GAPPY))).toEqual([4, 4, 2, 2, 4, 6, 6, 0]);
  expect([spanOf(GAPPY), peakOf(GAPPY)]).toEqual([50, 6]);
});

test("a trace can be compressed, scaled and entered midway", () => {
  expect([0, 2, 3].map(traceLoad(GAPPY, { speed: 10, scale: 5, from: 110 }))).toEqual([10, 20, 30]);
});

test("generated days repeat by seed, differ from each other, and have two rush hours", () => {
  const week = generatedTrace(7);
  expect(week).toEqual(generatedTrace(7));
  expect(week).not.toEqual(generatedTrace(7, 2));
  expect(spanOf(week)).toBe(7 * 86400);
  const at = (hour) => traceLoad(week)(hour * 3600);
  expect(at(8)).not.toBe(at(24 + 8));
  expect(Math.min(at(8), at(17.5))).toBeGreaterThan(1.3 * at(13));
  expect(at(13)).toBeGreaterThan(4 * at(2));
});

test("a day fits its duration and peak", () => {
  const day = generatedTrace(1);
  const load = traceLoad(day, { speed: spanOf(day) / 288, scale: 40 / peakOf(day) });
  expect(Math.max(...Array.from({ length: 288 }, (_, second) => load(second + 0.5)))).toBeCloseTo(40);
  expect(load(288)).toBe(0);
});

test("a ramp runs through its counts, and steps hold theirs", () => {
  expect([0, 2.5, 5, 7.5, 10].map(rampLoad([0, 100, 20], 10))).toEqual([0, 50, 100, 60, 0]);
  expect([0, 2.9, 3, 8.9, 9].map(stepLoad([5, 0, 20], 9))).toEqual([5, 5, 0, 20, 0]);
});

const timesOf = (load, duration, arrivals, seed = 1) =>
  [...schedule(load, duration, seededRandom(seed), arrivals)].flatMap(({ sends }) => sends.map(({ time }) => time));

test.for([
  ["poisson", (gap) => Math.exp(-gap)],
  ["h2", (gap) => 0.2 * Math.exp(-0.4 * gap) + 0.8 * Math.exp(-1.6 * gap)],
])("%s arrivals have the gaps of their distribution", ([arrivals, shareAbove]) => {
  const times = timesOf(fixedLoad(500), 200, arrivals);
  const gaps = times.slice(1).map((time, index) => 500 * (time - times[index]));
  expect(gaps.length / 100_000).toBeCloseTo(1, 1);
  for (const gap of [0, 0.1, 1, 3, 6]) {
    expect(gaps.filter((each) => each > gap).length / gaps.length).toBeCloseTo(shareAbove(gap), 2);
  }
});

test("bursts follow a changing load, and repeat by seed", () => {
  const bursts = (seed) => timesOf(stepLoad([1000, 0, 3000], 30), 30, "h2", seed);
  const sentIn = (third) => bursts(1).filter((time) => Math.floor(time / 10) === third).length;
  expect([sentIn(0) / 10_000, sentIn(1), sentIn(2) / 30_000]).toEqual([expect.closeTo(1, 1), 0, expect.closeTo(1, 1)]);
  expect(bursts(1).at(-1)).toBe(bursts(1).at(-1));
  expect(bursts(1).at(-1)).not.toBe(bursts(2).at(-1));
});

test("the last vehicles to join are the first to leave", () => {
  const rounds = [...schedule(stepLoad([4, 2, 3], 3), 3, seededRandom(1))];
  expect(rounds.map(({ leaving }) => leaving)).toEqual([[], [2, 3], []]);
});

test("each vehicle reports once a second, at a phase of its own", () => {
  const sends = sendsOf(fixedLoad(1000), 3);
  const [first, ...later] = sends.filter(({ vehicle }) => vehicle === 7).map(({ time }) => time);
  expect(later).toEqual([expect.closeTo(first + 1), expect.closeTo(first + 2)]);
  for (let tenth = 0; tenth < 10; tenth++) {
    expect(Math.abs(sends.filter(({ time }) => Math.floor(time * 10) === tenth).length - 100)).toBeLessThan(35);
  }
});

test("a fractional load or duration sends the right total", () => {
  expect(sendsOf(fixedLoad(0.1), 50)).toHaveLength(5);
  expect(sendsOf(fixedLoad(40), 2.25)).toHaveLength(90);
});

test("a load that changes many times a second sends its integral, in order and in time", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(200), { minLength: 1, maxLength: 80, size: "max" }), (rates) => {
      const duration = rates.length / 20;
      const trace = traceOf(rates.keys(), rates, 1);
      const times = sendsOf(traceLoad(trace, { speed: 20 }), duration).map(({ time }) => time);
      expect(Math.abs(times.length - rates.reduce((sum, rate) => sum + rate / 20, 0))).toBeLessThan(1);
      expect(times.every((time, index) => time >= (times[index - 1] ?? 0) && time < duration)).toBe(true);
    }),
  );
});
