import { describe, expect, test } from "vitest";
import { adoptHistory } from "../../../src/core/knowledge.ts";
import {
  emptyLoadHistory,
  emptyTally,
  knownMinutes,
  minuteOf,
  rateIn,
  recordRate,
} from "../../../src/core/policies/predictive/load-history.ts";
import { reasonOf } from "../../../src/core/reason.ts";
import { controller, DAY, drive, HOUR, MINUTE, MONDAY, queues } from "./predictive-support.js";

const NINE = 9 * HOUR;
const dayOf = (time) => Math.floor((time - MONDAY) / DAY) % 7;
/** 5 requests a second, and 100 from nine to ten on the days that `has` a rush. */
const rushes = (has) => (time) => (has(dayOf(time)) && time % DAY >= NINE && time % DAY < NINE + HOUR ? 100 : 5);

/** A controller that knows the load of the `days` before `start`. */
function knowing(rateAt, days, start, options) {
  const control = controller({ start, ...options });
  const times = Float64Array.from({ length: (days * DAY) / MINUTE }, (_, i) => start - days * DAY + i * MINUTE);
  adoptHistory(control.knowledge, "app", { times, rates: times.map(rateAt), step: MINUTE });
  return control;
}

/** The decisions of the ten minutes that end 20 s before nine, on a day of the third week. */
function beforeNine(rateAt, day) {
  const control = knowing(rateAt, 14.5, MONDAY + (21 + day) * DAY + NINE - 620, { interval: 10 });
  return drive(control, 10 * MINUTE, (replicas, time) => queues(rateAt(time), replicas));
}

describe("a rush that needs more than 10 replicas", () => {
  const weekdays = rushes((day) => day < 5);
  const fridays = rushes((day) => day === 4);

  test.each([
    ["every day", rushes(() => true), 2],
    ["on weekdays", weekdays, 0],
    ["once a week", fridays, 4],
  ])("and comes %s finds them ready, but not long before", (_, rateAt, day) => {
    const decisions = beforeNine(rateAt, day);
    expect(decisions.at(-1).replicas).toBeGreaterThan(10);
    expect(reasonOf(decisions.at(-1))).toMatch(/a rush to 100\/s usually comes about now/);
    expect(decisions.at(-30).replicas).toBeLessThan(4);
  });

  test.each([
    ["on weekdays is not awaited on Saturday", weekdays, 5],
    ["on Fridays is not awaited on Thursday", fridays, 3],
  ])("and comes %s", (_, rateAt, day) => {
    const last = beforeNine(rateAt, day).at(-1);
    expect(last.proposal.rush).toBeNull();
    expect(last.replicas).toBeLessThan(4);
  });
});

test("history is replayed a little in each step, and again when the objective has changed much", () => {
  const control = knowing(() => 20, 0.1, MONDAY);
  const progress = () =>
    drive(control, 30, (replicas) => queues(20, replicas), 4).map(({ proposal }) => proposal.rehearsed);
  const first = progress();
  expect(first[0]).toBeGreaterThan(0);
  expect(first[1]).toBeGreaterThan(first[0]);
  expect(first.at(-1)).toBeNull();
  expect(control.known.learned.budget.rate).toBeCloseTo(20, 0);
  expect(new Set(progress())).toEqual(new Set([null]));
  control.settings.targets[0].slo.latency = 4;
  expect(progress()[0]).toBeGreaterThan(0);
});

describe("the load history", () => {
  function keep(history, from, seconds, rateAt, interval = 5, tally = emptyTally()) {
    for (let i = 1; i <= seconds / interval; i++)
      recordRate(history, tally, from + i * interval, interval, rateAt(from + (i - 0.5) * interval));
    return history;
  }
  const aDay = () => keep(emptyLoadHistory(), MONDAY, DAY, () => 7, 60);

  test.each([0.1, 7, 70, 300])("has every minute, each in its place, at an interval of %f s", (interval) => {
    const history = keep(
      emptyLoadHistory(),
      MONDAY,
      80 * MINUTE,
      (time) => (time < MONDAY + 35 * MINUTE ? 1 : 9),
      interval,
    );
    const rates = Array.from({ length: 70 }, (_, i) => Math.round(rateIn(history, minuteOf(MONDAY) + i)));
    expect(rates).toEqual([...Array(35).fill(1), ...Array(35).fill(9)]);
  });

  test.each([-400 * DAY, -14 * DAY, -6 * HOUR, 6 * HOUR, 14.9 * DAY, 400 * DAY])(
    "outlasts a clock that is out by %i s for half an hour",
    (jump) => {
      const history = keep(aDay(), MONDAY + DAY + jump, 30 * MINUTE, () => 99);
      keep(history, MONDAY + DAY + HOUR, 10 * MINUTE, () => 7);
      const rates = Array.from({ length: 1439 }, (_, i) => Math.round(rateIn(history, minuteOf(MONDAY) + i)));
      expect(new Set(rates)).toEqual(new Set([7]));
      expect(rateIn(history, minuteOf(MONDAY + DAY + HOUR))).toBeCloseTo(7, 1);
    },
  );

  test.each([-400 * DAY, 400 * DAY])("starts afresh when the clock stays %i s away", (jump) => {
    const history = keep(aDay(), MONDAY + jump, 2 * HOUR, () => 99);
    expect(rateIn(history, minuteOf(MONDAY + jump + 1.5 * HOUR))).toBeCloseTo(99, 0);
    expect(knownMinutes(history)).toBeLessThan(120);
  });
});

test("a clock that jumps changes no decision", () => {
  const [steady, ...jumped] = [0, -14 * DAY, 6 * HOUR].map((jump) => {
    const control = controller();
    drive(control, 2 * MINUTE, (replicas) => queues(60, replicas));
    control.time += jump;
    return drive(control, 3 * MINUTE, (replicas) => queues(10, replicas)).map(({ replicas }) => replicas);
  });
  expect(steady.at(-1)).toBeLessThan(steady[0]);
  expect(jumped).toEqual([steady, steady]);
});
