// When a cron expression comes due, in the host's time zone.
import { createTask, parse } from "node-cron";

/** Seconds. After a longer jump of the clock, what came due before this is let go. */
const MOST_CATCHING_UP = 2 * 86400;

/** The library's own timers go through Intl, which takes 7 MB of a Pi. So it is asked only about "L", "W" and "#". */
function matcherOf(expression: string): (date: Date) => boolean {
  const { second, minute, hour, dayOfMonth, month, dayOfWeek } = parse(expression);
  const isPlain = [...dayOfMonth, ...dayOfWeek].every((value) => typeof value === "number");
  const task = isPlain ? null : createTask(expression, () => {});
  return (date) =>
    second.includes(date.getSeconds()) &&
    minute.includes(date.getMinutes()) &&
    hour.includes(date.getHours()) &&
    month.includes(date.getMonth() + 1) &&
    (task ? task.match(date) : dayOfMonth.includes(date.getDate()) && dayOfWeek.includes(date.getDay()));
}

/** Returns a function of the wall time that says whether the expression has come due since it was last called. */
export function alarmFor(expression: string, start: number): (now: number) => boolean {
  const matches = matcherOf(expression);
  let last = Math.floor(start);
  return (now) => {
    const from = Math.max(last, Math.floor(now) - MOST_CATCHING_UP);
    last = Math.floor(now);
    for (let second = last; second > from; second--) if (matches(new Date(1000 * second))) return true;
    return false;
  };
}
