import { describe, expect, test } from "vitest";
import { emptyTable } from "../../../src/core/model/table.ts";
import { reasonOf } from "../../../src/core/reason.ts";
import { ROUTINGS } from "../../../src/core/settings.ts";
import { seededRandom } from "../../../src/util/random.ts";
import { cluster, controller, drive, HOUR, MINUTE, queues } from "./predictive-support.js";

const PROMETHEUS = { averaging: 20, lag: 5, hasServiceTime: false };
const without = (key) => (seen) => ({ ...seen, [key]: null });
const expectNear = (value, wanted, share) => expect(Math.abs(value / wanted - 1)).toBeLessThan(share);

describe("with no history, and from one replica that is overloaded, the objective is soon held", () => {
  // The load keeps three replicas busy.
  test.each(
    [
      ...ROUTINGS.map((routing) => [`under ${routing} routing`, { app: { routing } }, routing === "random" ? 12 : 8]),
      ["on late means without a service time", { metering: PROMETHEUS }, 9],
      ["without a late share", { tell: without("lateShare") }, 10],
      [
        "on nothing but a rate and a latency",
        { tell: ({ rate, meanLatency, replicas, ready }) => ({ rate, meanLatency, replicas, ready }) },
        12,
      ],
      [
        "with four requests at once on a replica",
        { load: 25, plant: { serviceTime: 0.48 }, app: { concurrency: 4, slo: { latency: 5 } } },
        6,
      ],
      ["at an interval of 0.1 s", { interval: 0.1 }, 9, 5 * MINUTE],
      ["at an interval of 5 min", { interval: 300 }, 10, 20 * MINUTE],
      ["at 1 ms a request", { load: 1500, plant: { serviceTime: 0.001 }, app: { slo: { latency: 0.02 } } }, 6, MINUTE],
      [
        "at 2 min a request",
        { load: 0.025, interval: 20, plant: { serviceTime: 120 }, app: { slo: { latency: 1200 } } },
        10,
        5 * HOUR,
      ],
      ...[10, 30, 120].map((serviceTime) => [
        `at ${serviceTime} s a request, on late means without a service time`,
        {
          load: 3 / serviceTime,
          interval: Math.max(5, serviceTime / 6),
          metering: PROMETHEUS,
          plant: { serviceTime },
          app: { slo: { latency: 10 * serviceTime } },
        },
        10,
        150 * serviceTime,
      ]),
    ].map(([name, setup, most, seconds = 10 * MINUTE]) => ({ name, setup, most, seconds })),
  )("$name", ({ setup, most, seconds }) => {
    const app = cluster({ load: 30, ...setup });
    app.run(seconds);
    const { lateShare, meanReplicas } = app.run(seconds);
    const standardError = Math.sqrt(0.01 / ((setup.load ?? 30) * seconds));
    expect(lateShare).toBeLessThan(0.01 + 2 * standardError);
    expect(meanReplicas).toBeLessThan(most);
  });
});

test("a load that jumps every minute does not make the count flap, even on a router's exact figures", () => {
  const random = seededRandom(1);
  const times = Array.from({ length: 120 }, (_, minute) => minute * MINUTE);
  const load = { times, values: times.map(() => 40 * random()) };
  const app = cluster({ load, plant: { serviceTime: 0.4 }, app: { routing: "least-busy", slo: { latency: 5 } } });
  app.run(HOUR);
  const { changes, lateShare } = app.run(HOUR);
  expect(changes).toBeLessThan(100);
  expect(lateShare).toBeLessThan(0.01);
});

test("a function that refuses when busy is known for one within seconds, and that is not forgotten", () => {
  const plant = { spread: 0.02, refuses: true, startup: 1 };
  const metering = { averaging: 4, lag: 0, hasServiceTime: false };
  const app = cluster({ load: 15, interval: 1, window: 4, metering, plant, app: { slo: { latency: 2.5 } } });
  app.run(25);
  expect(app.run(5 * MINUTE).lateShare).toBeLessThan(0.01);
  expect(app.known.learned.model.replica).toMatchObject({ concurrency: 1, refuses: true });
});

test("an attainment of 0.9999 gets more replicas than one of 0.9, and a tenth of the late requests or fewer", () => {
  const [lax, strict] = [0.9, 0.9999].map((attainment) => {
    const app = cluster({ load: 30, initial: 8, app: { slo: { latency: 1.5, attainment } } });
    app.run(5 * MINUTE);
    return app.run(15 * MINUTE);
  });
  expect(lax.lateShare).toBeLessThan(0.1);
  expect(strict.lateShare).toBeLessThan(lax.lateShare / 10);
  expect(strict.meanReplicas).toBeGreaterThan(lax.meanReplicas + 1);
});

test("one request an hour keeps one replica", () => {
  const { decisions, last } = cluster({ load: 1 / HOUR, interval: 30 }).run(12 * HOUR);
  expect(new Set(decisions.map(({ replicas }) => replicas))).toEqual(new Set([1]));
  expect(reasonOf(last)).toBe("there is next to no load, which calls for 1 replica");
});

test("50,000 requests a second get thousands of replicas, and a count that stands", () => {
  const control = controller({ app: { routing: "random", replicas: { min: 1, max: 10_000 } } });
  const decisions = drive(control, 5 * MINUTE, (replicas) => queues(50_000, replicas, 0.05));
  const counts = new Set(decisions.slice(-50).map(({ replicas }) => replicas));
  expect(counts.size).toBeLessThan(3);
  expect(queues(50_000, Math.min(...counts), 0.05).lateShare).toBeLessThan(0.02);
  expect(Math.max(...counts)).toBeLessThan(4500);
});

describe("learning", () => {
  test("the service time is learned, and followed when it doubles", () => {
    const app = cluster({ load: 20, initial: 5, app: { slo: { latency: 2 } } });
    app.run(5 * MINUTE);
    expectNear(app.known.learned.model.replica.serviceTime, 0.1, 0.05);
    app.replace({ serviceTime: 0.2 });
    app.run(3 * MINUTE);
    expectNear(app.known.learned.model.replica.serviceTime, 0.2, 0.1);
    expect(app.run(5 * MINUTE).lateShare).toBeLessThan(0.01);
  });

  test("a service time that is not measured is followed when it triples and jams the replicas", () => {
    const load = { times: [0, 13 * MINUTE], values: [20, 4] };
    const app = cluster({ load, initial: 5, metering: PROMETHEUS, app: { slo: { latency: 3 } } });
    app.run(8 * MINUTE);
    expectNear(app.known.learned.model.replica.serviceTime, 0.1, 0.25);
    app.replace({ serviceTime: 0.3, timeout: 30 });
    app.run(8 * MINUTE);
    // At a single load, some of the waiting may pass for service. A second load tells them apart.
    expectNear(app.known.learned.model.replica.serviceTime, 0.3, 0.4);
    expect(app.run(5 * MINUTE).lateShare).toBeLessThan(0.01);
    app.run(15 * MINUTE);
    expectNear(app.known.learned.model.replica.serviceTime, 0.3, 0.15);
  });

  test("a release that serves fewer at once is followed, though its service time is the same", () => {
    const app = cluster({ load: 60, initial: 3, plant: { concurrency: 8 }, app: { slo: { latency: 2 } } });
    expect(app.run(15 * MINUTE).last.replicas).toBeLessThan(3);
    app.replace({ concurrency: 1, timeout: 10 });
    app.run(8 * MINUTE);
    expect(app.run(5 * MINUTE).lateShare).toBeLessThan(0.01);
  });

  test("the spread is learned, and followed when it grows", () => {
    const app = cluster({ load: 30, initial: 4, plant: { spread: 0 }, app: { slo: { latency: 2 } } });
    app.run(10 * MINUTE);
    expect(app.known.learned.model.replica.variability).toBeLessThan(1.2);
    app.replace({ spread: 1 });
    // Evidence fades over half an hour, so by then it is a mixture of the two.
    expect(app.run(30 * MINUTE).lateShare).toBeLessThan(0.01);
    expect(app.known.learned.model.replica.variability).toBeGreaterThanOrEqual(1.5);
    app.run(45 * MINUTE);
    expect(app.known.learned.model.replica.variability).toBe(2);
  });

  test.each([10, 180])("a start-up time of %i s is learned", (startup) => {
    const app = cluster({ load: 12, plant: { startup } });
    app.run(startup + MINUTE);
    expectNear(app.known.learned.model.startup, startup, 0.15);
  });

  test("a start-up time that grows is followed", () => {
    const app = cluster({ load: 12 });
    app.run(MINUTE);
    for (let i = 0; i < 6; i++) {
      app.replace({ startup: 40 }, 1);
      app.run(MINUTE);
    }
    expectNear(app.known.learned.model.startup, 40, 0.2);
  });

  test("a long interval is not taken for a long start-up", () => {
    const app = cluster({ load: 12, interval: 300 });
    app.run(15 * MINUTE);
    expect(app.known.learned.model.startup).toBe(10);
  });
});

describe("where the model is wrong or the objective out of reach", () => {
  test("a maximum of 1 is kept, and named as the obstacle", () => {
    const { last, changes } = cluster({ load: 30, app: { replicas: { min: 1, max: 1 } } }).run(MINUTE);
    expect(changes).toBe(0);
    expect(reasonOf(last)).toMatch(/^the load is [\d.]+\/s, which calls for 1 replica; .*too few for the objective$/);
  });

  test("an objective that service alone breaks is reported, and not chased to the maximum", () => {
    const { last, meanReplicas } = cluster({ load: 10, initial: 8, plant: { serviceTime: 0.4 } }).run(10 * MINUTE);
    expect(reasonOf(last)).toMatch(/service alone makes too many requests late/);
    expect(meanReplicas).toBeLessThan(14);
  });

  test.each([
    ["measured", undefined],
    ["not measured", without("lateShare")],
  ])("even service that is in time is not called too slow, with the late share %s", (_, tell) => {
    const app = cluster({ load: 10, initial: 8, plant: { serviceTime: 0.4, spread: 0.1 }, tell });
    const { decisions, last } = app.run(10 * MINUTE);
    expect(decisions.slice(30).filter(({ proposal }) => proposal.obstacle)).toEqual([]);
    expect(last.replicas).toBeLessThan(10);
  });

  test("requests that fail regardless are reported, and leave neither extra replicas nor extra queueing", () => {
    const tell = (seen) => ({ ...seen, lateShare: 0.1 + 0.9 * seen.lateShare });
    const app = cluster({ load: 30, initial: 5, tell });
    app.run(15 * MINUTE);
    const { last, meanReplicas, lateShare } = app.run(20 * MINUTE);
    expect(reasonOf(last)).toMatch(/more replicas did not make fewer requests late/);
    expect(meanReplicas).toBeLessThan(7);
    expect(lateShare).toBeLessThan(0.01);
  });

  test("a function that serves many requests at once without saying so is found out", () => {
    const app = cluster({
      load: 20,
      initial: 12,
      plant: { concurrency: 50, serviceTime: 0.5 },
      app: { slo: { latency: 5 } },
    });
    const { last, lateShare } = app.run(40 * MINUTE);
    expect(last.replicas).toBeLessThan(5);
    expect(lateShare).toBeLessThan(0.01);
  });
});

describe("field report 2: 20 requests at once every 30 s, of 100 ms each, with an objective of 600 ms", () => {
  const batches = (interval, serviceTime) => (replicas, time) => {
    if (time % 30 !== 0) return { rate: 0, throughput: 0 };
    const places = Array.from({ length: 20 }, (_, index) => 1 + Math.floor(index / replicas));
    return {
      rate: 20 / interval,
      throughput: 20 / interval,
      serviceTime,
      meanLatency: (0.1 * places.reduce((sum, place) => sum + place)) / 20,
      lateShare: places.filter((place) => place > 6).length / 20,
    };
  };
  const app = { slo: { latency: 0.6, attainment: 0.95 }, replicas: { min: 1, max: 20 } };
  const fromTenth = (control, serviceTime) => {
    const { interval } = control.settings;
    drive(control, 9 * 30, batches(interval, serviceTime));
    return drive(control, 2.5 * HOUR, batches(interval, serviceTime)).map(({ replicas }) => replicas);
  };

  test.each([2, 15])("get 4 replicas from the tenth batch on, at an interval of %i s", (interval) => {
    expect(new Set(fromTenth(controller({ app, interval }), 0.1))).toEqual(new Set([4]));
  });

  test("without a service time, fewer are tried for a batch or two each hour", () => {
    const counts = fromTenth(controller({ app, interval: 15 }), null);
    expect(counts.filter((replicas) => replicas !== 4).length).toBeLessThanOrEqual(8);
  });

  test("the replicas go once the batches have stopped", () => {
    const control = controller({ app, interval: 15 });
    fromTenth(control, 0.1);
    expect(drive(control, 4 * HOUR, () => ({ rate: 0 })).at(-1).replicas).toBe(1);
  });
});

test("the same observations give the same decisions", () => {
  const [first, second] = [1, 2].map(() => cluster({ load: 12, table: emptyTable() }).run(MINUTE).decisions);
  expect(second).toEqual(first);
});
