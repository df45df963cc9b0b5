import fc from "fast-check";
import { expect, test } from "vitest";
import { capacityOf, sumOf, takenBy } from "../../src/core/capacity.ts";
import { allocate } from "../../src/core/sharing.ts";

const UNLIMITED = { replicas: Infinity, memory: Infinity, cpu: Infinity };
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** `gains[i]` is the harm that the i-th replica above the minimum saves. */
function claim(gains, { min = 0, reservation } = {}) {
  return {
    min,
    wanted: min + gains.length,
    takenBy: (replicas) => takenBy(replicas, reservation),
    harmOn: (replicas) => sum(gains.slice(replicas - min)),
  };
}

const harmOf = (claims, counts) => sum(claims.map((one, i) => one.harmOn(counts[i])));

function leastHarm([first, ...rest], room) {
  if (!first) return room >= 0 ? 0 : Infinity;
  const counts = Array.from({ length: first.wanted - first.min + 1 }, (_, i) => first.min + i);
  return Math.min(...counts.map((count) => first.harmOn(count) + leastHarm(rest, room - count)));
}

const gains = fc.array(fc.nat(100), { maxLength: 6 });
const claimsOf = (shape) =>
  fc.array(
    fc.tuple(gains, fc.nat(2)).map(([values, min]) => claim(shape(values), { min })),
    { minLength: 1, maxLength: 4 },
  );
const roomOver = (claims, spare) => sum(claims.map(({ min }) => min)) + spare;

test("where each replica saves less than the one before, no other allocation does better", () => {
  const diminishing = claimsOf((values) => values.toSorted((a, b) => b - a));
  fc.assert(
    fc.property(diminishing, fc.nat(12), (claims, spare) => {
      const replicas = roomOver(claims, spare);
      expect(harmOf(claims, allocate(claims, { ...UNLIMITED, replicas }))).toBe(leastHarm(claims, replicas));
    }),
  );
});

test("whatever the shape of the gains, the best allocation saves at most one target's gains more", () => {
  fc.assert(
    fc.property(claimsOf(Array.from), fc.nat(12), (claims, spare) => {
      const replicas = roomOver(claims, spare);
      const shortfall = harmOf(claims, allocate(claims, { ...UNLIMITED, replicas })) - leastHarm(claims, replicas);
      expect(shortfall).toBeLessThanOrEqual(Math.max(...claims.map((one) => one.harmOn(one.min))));
    }),
  );
});

test("with any reservations, only minimums exceed the room, and no replica that would fit is refused", () => {
  const reservation = fc.record({ memory: fc.nat(4), cpu: fc.nat(4) });
  const claims = fc.array(fc.tuple(gains, fc.record({ min: fc.nat(2), reservation })), { maxLength: 5 });
  const limit = fc.oneof(fc.nat(30), fc.constant(Infinity));
  fc.assert(
    fc.property(claims, fc.record({ replicas: limit, memory: limit, cpu: limit }), (specs, room) => {
      const all = specs.map((spec) => claim(...spec));
      const counts = allocate(all, room);
      const used = sumOf(all.map((one, i) => one.takenBy(counts[i])));
      const min = sumOf(all.map((one) => one.takenBy(one.min)));
      for (const key in room) expect(used[key]).toBeLessThanOrEqual(Math.max(room[key], min[key]));
      for (const [i, one] of all.entries()) {
        const next = one.takenBy(1);
        const isBlocked = Object.keys(room).some((key) => next[key] > 0 && used[key] + next[key] > room[key]);
        expect(counts[i] >= one.min && (counts[i] === one.wanted || (counts[i] < one.wanted && isBlocked))).toBe(true);
      }
    }),
  );
});

test("an overloaded target gets all the replicas that it takes to help, or none", () => {
  const claims = [claim([0, 0, 0, 100]), claim([10, 9, 8, 7])];
  expect(allocate(claims, { ...UNLIMITED, replicas: 5 })).toEqual([4, 1]);
  expect(allocate(claims, { ...UNLIMITED, replicas: 3 })).toEqual([0, 3]);
});

test("a large replica must save more, but only by the resource that is short", () => {
  const claims = [claim([3, 3], { reservation: { memory: 4 } }), claim([2, 2, 2, 2], { reservation: { memory: 1 } })];
  expect(allocate(claims, { ...UNLIMITED, memory: 8 })).toEqual([1, 4]);
  expect(allocate(claims, { ...UNLIMITED, replicas: 5, memory: 12 })).toEqual([2, 3]);
});

test("100 targets are each asked once for the harm of a count", () => {
  let asked = 0;
  const claims = Array.from({ length: 100 }, (_, i) => ({
    ...claim(Array(32).fill(0)),
    harmOn(replicas) {
      asked++;
      return (i + 1) / (1 + replicas);
    },
  }));
  expect(sum(allocate(claims, { ...UNLIMITED, replicas: 2000 }))).toBe(2000);
  expect(asked).toBeLessThanOrEqual(100 * 33);
});

const nodes = (...speeds) => speeds.map((speed, i) => ({ name: `n${i}`, speed, memory: 1000, cpu: 4 }));

test("a stated limit shrinks with each node that is lost, and for growth with each that is slow", () => {
  const { most, sound } = capacityOf({ replicas: 16 }, nodes(1, 1, 0.5, 0), []);
  expect([most.replicas, sound.replicas]).toEqual([12, 10]);
});

test("when every node is reported lost, the stated limit stands", () => {
  expect(capacityOf({ replicas: 16 }, nodes(0, 0), [{ memory: 100 }]).sound).toEqual({ ...UNLIMITED, replicas: 16 });
});

test("a node holds a whole number of replicas, and tenths of a core add up", () => {
  const { most } = capacityOf(undefined, nodes(1, 1, 0), [{ memory: 300, cpu: 0.1 }, {}]);
  expect(most).toEqual({ replicas: Infinity, memory: 1800, cpu: 8 });
});

test("without a limit, a reservation or a node's size there is no capacity", () => {
  expect(capacityOf(undefined, nodes(1), [{}])).toBeNull();
  expect(capacityOf({}, [], [{ memory: 1 }])).toBeNull();
  expect(capacityOf({}, [...nodes(1), { name: "new", speed: 1 }], [{ memory: 1 }])).toBeNull();
});
