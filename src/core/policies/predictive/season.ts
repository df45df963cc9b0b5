// What the load did at this time on earlier days. Levels here are roots of rates, as in the forecast.
import { DAY_MINUTES, type Diary, rateIn } from "./diary.ts";

/** One stretch of minutes against the stretch before it. */
interface Stretch {
  /** The highest level in the stretch. */
  readonly level: number;
  /** How far that lay above the highest of the stretch before. */
  readonly rise: number;
}

export interface Season {
  /** What came on at least half of the last seven days. */
  readonly daily: Stretch | null;
  /** What came on this weekday in both of the last two weeks. */
  readonly weekly: Stretch | null;
  /** The most that the load rose on this weekday, which tells a day off. */
  readonly weekdayRise: number | null;
}

const DAYS_AGO = [1, 2, 3, 4, 5, 6, 7];
const WEEKS_AGO = [7, 14];

function highest(diary: Diary, from: number, count: number): number | null {
  let most = 0;
  for (let minute = from; minute < from + count; minute++) {
    const rate = rateIn(diary, minute);
    if (rate === null) return null;
    most = Math.max(most, rate);
  }
  return Math.sqrt(most);
}

function stretchesAt(diary: Diary, minute: number, count: number, daysAgo: readonly number[]): Stretch[] {
  return daysAgo.flatMap((days) => {
    const level = highest(diary, minute - days * DAY_MINUTES, count);
    const before = highest(diary, minute - days * DAY_MINUTES - count, count);
    return level === null || before === null ? [] : [{ level, rise: level - before }];
  });
}

const lowerMedian = (values: number[]): number => values.sort((a, b) => a - b)[(values.length - 1) >> 1] ?? 0;

function typical(stretches: readonly Stretch[]): Stretch | null {
  if (stretches.length === 0) return null;
  return {
    level: lowerMedian(stretches.map(({ level }) => level)),
    rise: lowerMedian(stretches.map(({ rise }) => rise)),
  };
}

/** The shape of the `seconds` from `minute` on, and of a minute more, since no rush is punctual. */
export function seasonAt(diary: Diary, minute: number, seconds: number): Season {
  const count = Math.ceil(seconds / 60) + 2;
  const weeks = stretchesAt(diary, minute, count, WEEKS_AGO);
  const days = stretchesAt(diary, minute, count, DAYS_AGO);
  return {
    // One day's burst is no habit.
    daily: days.length > 1 ? typical(days) : null,
    weekly: weeks.length > 1 ? typical(weeks) : null,
    weekdayRise: weeks.length > 0 ? Math.max(...weeks.map(({ rise }) => rise)) : null,
  };
}

/** A rise of this many forecast errors is more than noise. */
const CLEAR_RISE = 3;

/** A weekday that rose by less than this share of the daily rise is a day off. */
const DAY_OFF = 0.25;

function isDayOff({ daily, weekdayRise }: Season): boolean {
  return daily !== null && weekdayRise !== null && weekdayRise < DAY_OFF * daily.rise;
}

/** The daily shape, unless it holds a clear rise that this weekday goes without. */
export function dailyOf(season: Season, error: number): Stretch | null {
  return isDayOff(season) && (season.daily?.rise ?? 0) > CLEAR_RISE * error ? null : season.daily;
}

/** The level of a rush that is due and has yet to begin, or null. */
export function rushOf(season: Season, level: number, error: number): number | null {
  const reach = (stretch: Stretch | null): number => (stretch ? Math.min(stretch.level, level + stretch.rise) : 0);
  const rush = Math.max(reach(dailyOf(season, error)), reach(season.weekly));
  return rush > level + CLEAR_RISE * error ? rush : null;
}
