import fc from "fast-check";
import { expect, test } from "vitest";
import { EXACT, Meter } from "../../../src/analysis/backtest/meter.ts";
import { SimulatedTarget } from "../../../src/analysis/backtest/simulated-target.ts";
import { ROUTINGS } from "../../../src/core/settings.ts";
import { SERVICE } from "./support.js";

function targetOn(service, load, initial, { max = 8, latency = 2 } = {}) {
  return new SimulatedTarget({
    service: { ...SERVICE, ...service },
    load,
    seed: 1,
    latency,
    replicas: { initial, max },
  });
}

const burst = (rate, seconds) => ({ times: [0, seconds], values: [rate, 0] });

test.for([
  // Each replica is an M/M/1 queue at half load.
  ["random", 1, 2, 1, Math.exp(-2)],
  // E2/M/1, whose σ is (3 − √5) / 2.
  ["round-robin", 1, 2, 0.809, Math.exp(-2 / 0.809)],
  // M/M/2, either way.
  ["shared-queue", 1, 2, 2 / 3, (7 / 3) * Math.exp(-4)],
  ["round-robin", 2, 1, 2 / 3, (7 / 3) * Math.exp(-4)],
])("%s with %i at a time on %i replicas gives the exact latency", ([routing, concurrency, replicas, mean, late]) => {
  const target = targetOn({ routing, concurrency }, 2, replicas);
  target.advance(60_000);
  const counters = target.counters();
  expect(counters.latencySeconds / counters.completed / mean).toBeCloseTo(1, 1);
  expect(counters.late / counters.completed).toBeCloseTo(late, 2);
  expect(counters.serviceSeconds / counters.completed).toBeCloseTo(0.5, 2);
});

test("least-busy waits less than taking turns, and more than one queue", () => {
  const [turns, leastBusy, shared] = ["round-robin", "least-busy", "shared-queue"].map((routing) => {
    const target = targetOn({ routing }, 6, 4);
    target.advance(5000);
    return target.counters().latencySeconds;
  });
  expect(leastBusy).toBeLessThan(0.9 * turns);
  expect(leastBusy).toBeGreaterThan(shared);
});

test("a replica serves after its start-up, and is paid for from the request, even if that is withdrawn", () => {
  const target = targetOn({}, burst(0, 1), 1);
  target.scale(3);
  target.advance(10);
  target.scale(2);
  target.advance(19.9);
  expect(target).toMatchObject({ replicas: 2, ready: 1 });
  target.advance(30);
  expect(target).toMatchObject({ replicas: 2, ready: 2, replicaSeconds: 30 + 30 + 10 });
});

test("a replica that is stopped finishes its requests, and is paid for until then", () => {
  const target = targetOn({ spread: 0, serviceTime: 1, timeout: 100 }, burst(4000, 0.01), 2);
  target.advance(0.01);
  target.scale(1);
  target.advance(100);
  const { arrived, completed } = target.counters();
  expect(completed).toBe(arrived);
  expect(target.replicaSeconds).toBeCloseTo(100 + Math.floor(arrived / 2), 1);
});

test.for(ROUTINGS)("under %s, overload times out, takes no service and leaves a bounded backlog", (routing) => {
  const target = targetOn({ routing, spread: 0, timeout: 5 }, 20, 2);
  target.advance(500);
  const { arrived, completed, timedOut, late, serviceSeconds } = target.counters();
  expect((completed - timedOut) / 500).toBeCloseTo(4, 1);
  expect(serviceSeconds).toBeCloseTo(0.5 * (completed - timedOut), 6);
  expect(late).toBeGreaterThan(timedOut);
  expect(arrived - completed).toBeLessThan(20 * 8);
});

test("however it is scaled, the arrivals are the same, all complete, and only the last replicas stay on the bill", () => {
  const reference = targetOn({}, burst(12, 40), 1);
  reference.advance(200);
  const counts = fc.array(fc.integer({ min: 0, max: 3 }), { maxLength: 20 });
  fc.assert(
    fc.property(fc.constantFrom(...ROUTINGS), fc.constantFrom(0, 1, 3), counts, (routing, startup, changes) => {
      const target = targetOn({ routing, startup }, burst(12, 40), 2, { max: 3 });
      for (const [i, count] of [...changes, 2].entries()) {
        target.advance(2 * i);
        target.scale(count);
      }
      target.advance(200);
      const paid = target.replicaSeconds;
      target.advance(210);
      const { arrived } = reference.counters();
      expect(target.counters()).toMatchObject({ arrived, completed: arrived });
      expect(target.ready).toBe(2);
      expect(target.replicaSeconds - paid).toBeCloseTo(20, 6);
    }),
    { numRuns: 60 },
  );
});

test.for(ROUTINGS)(
  "under %s, replicas beyond those that take requests start, die and cost as the others do",
  (routing) => {
    const changes = fc.array(fc.tuple(fc.integer({ min: 1, max: 9 }), fc.nat(8)), { maxLength: 8 });
    fc.assert(
      fc.property(changes, (steps) => {
        const [all, few] = [9, 2].map((max) => {
          const target = targetOn({ routing, startup: 3 }, burst(0, 1), 5, { max });
          return steps.map(([count, dying], i) => {
            target.scale(count);
            target.advance(4 * i + 2);
            const starting = target.replicas - target.ready;
            target.advance(4 * i + 3.5);
            target.kill(dying);
            target.advance(4 * i + 4);
            return [starting, target.replicas, target.ready, target.replicaSeconds];
          });
        });
        expect(few).toEqual(all);
      }),
      { numRuns: 15 },
    );
  },
);

function readings(target, metering, interval, count) {
  const meter = new Meter(target, interval, metering);
  return Array.from({ length: count }, (_, i) => {
    while (meter.due <= (i + 1) * interval) {
      target.advance(meter.due);
      meter.sample();
    }
    return meter.read();
  });
}

test("averaged, late figures are those of the stretch that they cover", () => {
  const exact = readings(targetOn({}, 5, 4), EXACT, 1, 40);
  const degraded = readings(targetOn({}, 5, 4), { averaging: 20, lag: 5, hasServiceTime: false }, 2, 20);
  const rate = exact.slice(15, 35).reduce((sum, reading) => sum + reading.rate, 0) / 20;
  expect(degraded.at(-1)).toMatchObject({ span: 20, rate, serviceTime: null, inFlight: exact[34].inFlight });
  expect(degraded[1]).toEqual({ replicas: 4, ready: 4 });
  expect(degraded[2].span).toBe(1);
});

test.for([
  // Erlang's loss formula for two slots at an offered load of 1.
  ["refuses", { refuses: true }, { refusedShare: 0.2, failedShare: 0, servedLatency: 0.5, meanLatency: 0.4 }],
  ["refuses and waits", { refuses: true, wait: 2 }, { refusedShare: 0.2, servedLatency: 2.5, serviceTime: 2.5 }],
  ["refuses behind one queue", { refuses: true, routing: "shared-queue" }, { refusedShare: 0, servedLatency: 2 / 3 }],
  // M/M/2, and then the wait.
  ["waits", { wait: 2 }, { refusedShare: 0, servedLatency: 2 + 2 / 3, serviceTime: 2.5 }],
  ["fails", { failureShare: 0.25, concurrency: 99 }, { failedShare: 0.25, servedLatency: 0.5, meanLatency: 0.375 }],
  // It serves one a second, each of which has waited just short of the timeout.
  ["times out", { serviceTime: 2, spread: 0, timeout: 20 }, { failedShare: 0.5, serviceTime: 2, servedLatency: 21.5 }],
])("the meter of a function that %s gives the exact outcomes", ([, service, exact]) => {
  const [reading] = readings(targetOn({ concurrency: 2, ...service }, 2, 1, { latency: 19 }), EXACT, 30_000, 1);
  expect(reading.throughput).toBeCloseTo(2, 1);
  expect(reading.lateShare).toBeGreaterThanOrEqual(reading.refusedShare + reading.failedShare);
  for (const [key, value] of Object.entries(exact))
    expect(Math.abs(reading[key] - value), key).toBeLessThanOrEqual(0.03 * value);
});

test("a service time that is longer than the interval is reported whole", () => {
  const all = readings(targetOn({ spread: 0, serviceTime: 10 }, 0.1, 4), EXACT, 2, 200);
  expect(new Set(all.map(({ serviceTime }) => serviceTime))).toEqual(new Set([10, null]));
});
