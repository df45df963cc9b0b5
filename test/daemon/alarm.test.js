import { createTask } from "node-cron";
import { expect, onTestFinished, test, vi } from "vitest";
import { alarmFor } from "../../src/daemon/alarm.ts";

const START = Date.UTC(2026, 1, 20) / 1000;
/** A whole hour in the zone of the host, whichever that is. */
const HOUR = new Date(2026, 1, 20).getTime() / 1000;

test.for(["17 3 * * *", "17 */5 1-10 mar 1-5", "17 4 * * 7", "@daily", "0 17 3 L * *", "17 3 * * 2#1", "17 3 15W * *"])(
  "%s comes due when node-cron says so, in a zone that changes its clocks",
  (expression) => {
    vi.stubEnv("TZ", "America/New_York");
    onTestFinished(() => vi.unstubAllEnvs());
    const task = createTask(expression, () => {});
    const times = Array.from({ length: 25 * 24 }, (_, hour) =>
      [0, 17 * 60].map((past) => START + 3600 * hour + past),
    ).flat();
    const due = times.filter((time) => alarmFor(expression, time - 1)(time));
    expect(due).not.toEqual([]);
    expect(due).toEqual(times.filter((time) => task.match(new Date(1000 * time))));
  },
);

test("a time that passes between two looks counts once, also when the clock jumps over it", () => {
  const hasComeDue = alarmFor("0 * * * *", HOUR + 10.5);
  const looks = [70, 3599.9, 3660, 3720, 1e8, 1e8 + 1, 100, 3600];
  expect(looks.map((seconds) => hasComeDue(HOUR + seconds))).toEqual([
    false,
    false,
    true,
    false,
    true,
    false,
    false,
    true,
  ]);
});
