import { expect, test } from "vitest";
import { alertsIn, Debouncer, newsOf } from "../../src/daemon/notify/alerts.ts";

const AWAY = "cannot reach Prometheus at http://p: ";
const alerts = (faults, budgetLeft = null) => alertsIn({ faults, stalled: false, targets: { app: { budgetLeft } } });
const NOW = { time: 1, dryRun: false };

test("an alert fires once it has lasted, whatever its words do meanwhile, and a flicker changes nothing", () => {
  const debouncer = new Debouncer();
  const firingAt = (now, present) => {
    debouncer.update(present, now, 60);
    return [...debouncer.firing.values()].map(({ kind }) => kind);
  };
  expect(firingAt(0, alerts([`${AWAY}reset`], -5))).toEqual([]);
  expect(firingAt(30, alerts([`${AWAY}refused`], 2))).toEqual([]);
  expect(firingAt(60, alerts([`${AWAY}no answer`], -7))).toEqual(["fault"]);
  expect(firingAt(90, alerts([], -9))).toEqual(["fault"]);
  expect(firingAt(120, alerts([`${AWAY}reset`], -9))).toEqual(["fault", "budget"]);
  expect(firingAt(150, alerts([], -9))).toEqual(["fault", "budget"]);
  expect(firingAt(210, alerts([], -9))).toEqual(["budget"]);
});

test("a message has what has begun and what has ended since the last, and stays small", () => {
  expect(newsOf(alerts([], -3), alerts([], -40), NOW)).toBeNull();
  expect(newsOf(alerts(["the disk is full; free some"]), alerts([], -3), NOW)).toMatchObject({
    text: "fuzzyscale: app has spent its error budget; it is over by 3 late requests\nresolved: the disk is full",
    alerts: [
      { kind: "budget", target: "app", state: "firing" },
      { kind: "fault", target: null, state: "resolved" },
    ],
  });
  const many = Array.from({ length: 1000 }, (_, index) => `fault ${index}`);
  expect(newsOf(new Map(), alerts(many), NOW)).toMatchObject({
    omitted: 980,
    text: expect.stringMatching(/and 980 more$/),
  });
});
