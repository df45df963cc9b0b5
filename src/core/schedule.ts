// Scheduled bounds. A schedule is asked whether it holds at an instant, and never fires, so that neither a restart nor
// a jump of the clock can miss an edge or repeat one.

/** The values that each field of a cron expression allows. Hours and minutes ascend, and Sunday is 0. */
export interface Cron {
  readonly minutes: readonly number[];
  readonly hours: readonly number[];
  readonly days: readonly number[];
  readonly months: readonly number[];
  readonly weekdays: readonly number[];
}

/** It holds from each `start` until the next `end`. */
export interface Schedule {
  readonly start: Cron;
  readonly end: Cron;
  readonly timeZone: string;
  readonly min?: number | undefined;
  readonly max?: number | undefined;
}

interface ScheduledRange {
  readonly min: number;
  /** Infinite if no schedule sets one. */
  readonly max: number;
}

const DAY_MINUTES = 1440;
/** The 29th of February can be eight years away. */
const MAX_DAYS = 8 * 366;
/** No zone sets its clocks back by more. */
const MAX_SETBACK = 180;

const formats = new Map<string, Intl.DateTimeFormat>();

/** Minutes ahead of UTC. */
function offsetAt(timeZone: string, minute: number): number {
  // Loading the zone data takes several megabytes.
  if (timeZone === "UTC") return 0;
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  const [, sign, hours, minutes] = /GMT([+-])(\d+):(\d+)/.exec(format.format(minute * 60_000)) ?? [];
  return sign ? (sign === "-" ? -1 : 1) * (60 * Number(hours) + Number(minutes)) : 0;
}

/** The local minute since 1970. While an hour repeats in autumn it stands still, so that nothing begins twice. */
function localMinute(timeZone: string, minute: number): number {
  const offset = offsetAt(timeZone, minute);
  const earlier = offsetAt(timeZone, minute - MAX_SETBACK);
  if (earlier <= offset) return minute + offset;
  let [before, after] = [minute - MAX_SETBACK, minute];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(timeZone, middle) === earlier) before = middle;
    else after = middle;
  }
  return Math.max(minute + offset, before + earlier);
}

/** As in cron, either the date or the weekday will do where both are restricted. */
function fallsOn({ days, months, weekdays }: Cron, day: number): boolean {
  const date = new Date(day * DAY_MINUTES * 60_000);
  if (!months.includes(date.getUTCMonth() + 1)) return false;
  const [isDate, isWeekday] = [days.includes(date.getUTCDate()), weekdays.includes(date.getUTCDay())];
  return days.length < 31 && weekdays.length < 7 ? isDate || isWeekday : isDate && isWeekday;
}

/** The latest minute up to `minute` that the expression names. */
export function latest(cron: Cron, minute: number): number {
  const today = Math.floor(minute / DAY_MINUTES);
  for (let day = today; day > today - MAX_DAYS; day--) {
    if (!fallsOn(cron, day)) continue;
    for (const hour of cron.hours.toReversed()) {
      const from = day * DAY_MINUTES + 60 * hour;
      const within = cron.minutes.findLast((one) => from + one <= minute);
      if (within !== undefined) return from + within;
    }
  }
  return -Infinity;
}

export function holdsAt({ start, end, timeZone }: Schedule, time: number): boolean {
  // No calendar reaches further, and such a time can only be wrong.
  if (Math.abs(time) > 1e11) return false;
  const minute = localMinute(timeZone, Math.floor(time / 60));
  return latest(start, minute) > latest(end, minute);
}

/** A schedule's edges lie on whole minutes and can take a long search to find, so it is asked once in each. */
const answers = new WeakMap<readonly Schedule[], { readonly minute: number; readonly range: ScheduledRange }>();

/** The highest minimum and the lowest maximum of the schedules that hold. Where they conflict, the minimum wins. */
export function scheduledRange(schedules: readonly Schedule[], time: number): ScheduledRange {
  const minute = Math.floor(time / 60);
  const answer = answers.get(schedules);
  if (answer?.minute === minute) return answer.range;
  const holding = schedules.filter((schedule) => holdsAt(schedule, time));
  const min = Math.max(0, ...holding.map(({ min = 0 }) => min));
  const range = { min, max: Math.max(min, Math.min(...holding.map(({ max = Infinity }) => max))) };
  answers.set(schedules, { minute, range });
  return range;
}
