import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { schedule } from "../../src/config/schedule.ts";
import { target } from "../../src/config/targets.ts";
import { holdsAt, latest, scheduledRange } from "../../src/core/schedule.ts";
import { codesOf, HOUR, MINUTE, site } from "./support.js";

const at = (text) => Date.parse(text) / 1000;
const NIGHT = { start: "30 2 * * *", end: "0 4 * * *", timeZone: "Europe/Berlin", min: 5 };

/** The stretches in which a schedule holds, as `from..to` in UTC. */
function stretches(given, from, hours) {
  const parsed = schedule.parse(given);
  const edges = [];
  for (let time = at(from), held = false; time < at(from) + hours * HOUR; time += 5 * MINUTE) {
    if (holdsAt(parsed, time) === held) continue;
    held = !held;
    edges.push(new Date(1000 * time).toISOString().slice(5, 16));
  }
  return edges.flatMap((edge, index) => (index % 2 ? [] : `${edge}..${edges[index + 1]}`));
}

describe("12: daylight saving", () => {
  test("a start that spring leaves out holds from the jump", () => {
    expect(stretches(NIGHT, "2026-03-28T12:00Z", 24)).toEqual(["03-29T01:00..03-29T02:00"]);
  });

  test("a start that autumn repeats holds from the first, without a gap", () => {
    expect(stretches(NIGHT, "2026-10-24T12:00Z", 24)).toEqual(["10-25T00:30..10-25T03:00"]);
  });

  test("a window within the repeated hour holds once", () => {
    const short = { ...NIGHT, start: "10 2 * * *", end: "40 2 * * *" };
    expect(stretches(short, "2026-10-24T12:00Z", 24)).toEqual(["10-25T00:10..10-25T00:40"]);
  });

  test("so it does where the clocks go back by half an hour, south of the equator", () => {
    const given = { start: "45 1 * * *", end: "0 3 * * *", timeZone: "Australia/Lord_Howe", min: 2 };
    expect(stretches(given, "2026-04-04T10:00Z", 12)).toEqual(["04-04T14:45..04-04T16:30"]);
  });

  test("a restart inside the window keeps the floor, with or without figures", () => {
    const restarted = () => site({ app: { schedules: [NIGHT] }, time: at("2026-10-25T01:10Z") });
    expect(restarted().counts(15, 1)).toEqual([5]);
    expect(restarted().counts(15, 1, { tell: () => undefined })).toEqual([5]);
  });

  test("a weekday window ends on Friday", () => {
    const office = { start: "0 8 * * mon-fri", end: "0 18 * * mon-fri", min: 2 };
    expect(stretches(office, "2026-01-09T00:00Z", 96)).toEqual([
      "01-09T08:00..01-09T18:00",
      "01-12T08:00..01-12T18:00",
    ]);
  });
});

test("a window may span midnight and the new year", () => {
  const party = { start: "0 22 31 12 *", end: "0 3 1 1 *", timeZone: "America/New_York", min: 2 };
  expect(stretches(party, "2026-12-30T00:00Z", 96)).toEqual(["01-01T03:00..01-01T08:00"]);
});

test("every date and weekday is found as the calendar has it", () => {
  fc.assert(
    fc.property(fc.integer({ min: -20_000, max: 80_000 }), (day) => {
      const date = new Date(day * 86_400_000);
      const on = (fields) =>
        latest(schedule.parse({ start: `0 0 ${fields}`, end: "1 1 * * *", min: 1 }).start, 1440 * day + 5);
      expect(on(`${date.getUTCDate()} ${date.getUTCMonth() + 1} *`)).toBe(1440 * day);
      expect(on(`* * ${date.getUTCDay()}`)).toBe(1440 * day);
    }),
  );
});

test("a scheduled maximum caps the count until it ends, and a minimum that overlaps it wins", () => {
  const schedules = [
    { start: "0 0 * * *", end: "10 0 * * *", max: 3 },
    { start: "5 0 * * *", end: "10 0 * * *", min: 4 },
  ];
  const app = site({ app: { schedules }, replicas: 3 });
  const decisions = app.run(4 * MINUTE, 30);
  expect(decisions.at(-1).replicas).toBe(3);
  expect(codesOf(decisions)).toContain("scheduled-maximum");
  expect(app.counts(5 * MINUTE, 30).at(-1)).toBe(4);
  expect(app.counts(2 * MINUTE, 30).at(-1)).toBeGreaterThan(4);
});

test.each([
  [{ start: "0 0 30 2 *" }, /names a real date/],
  [{ start: "0 0 L * *" }, /cron expression/],
  [{ start: "0 0 0 * * *" }, /five fields/],
  [{ timeZone: "Mars/Olympus" }, /time zone/],
  [{ min: undefined }, /needs a `min`/],
  [{ max: 4 }, /min \(5\) is above max \(4\)/],
  [{ min: 9 }, /above replicas.max \(8\)/],
  [{ min: undefined, max: 1 }, /below replicas.min \(2\)/],
  [{ end: NIGHT.start }, /never hold/],
])("a schedule with %j is refused", (change, message) => {
  const given = {
    name: "app",
    slo: { latency: 1 },
    replicas: { min: 2, max: 8 },
    schedules: [{ ...NIGHT, ...change }],
  };
  expect(target.safeParse(given).error.issues[0].message).toMatch(message);
});

test("a reload's schedules count at once, within the minute that the old ones were asked about", () => {
  const time = at("2026-01-05T02:00Z");
  const [old, reloaded] = [5, 7].map((min) => [schedule.parse({ ...NIGHT, min })]);
  expect(scheduledRange(old, time).min).toBe(5);
  expect(scheduledRange(reloaded, time + 1).min).toBe(7);
  expect(scheduledRange(reloaded, time + HOUR).min).toBe(0);
});
