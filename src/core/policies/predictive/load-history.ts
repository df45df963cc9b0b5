// A target's load in each minute of the last days: the source of its daily shape, and what a warm start replays.

import type { Trace } from "../../../traces/trace.ts";

export const DAY_MINUTES = 1440;
/** Two whole weeks, and a day to look back from. */
export const HISTORY_MINUTES = 15 * DAY_MINUTES;
/** Seconds. */
const HISTORY_SECONDS = 60 * HISTORY_MINUTES;

export interface LoadHistory {
  /** The latest minute since 1970 that was written, or null if none was. */
  newest: number | null;
  /** A ring by minute. 0 is unknown; other values are rates, in steps of 0.1 %. */
  readonly minutes: Uint16Array;
}

/** The minute that is being added up. */
export interface MinuteTally {
  minute: number;
  requests: number;
  seconds: number;
  /** The minutes in a row whose date lay far from the history's. */
  doubted: number;
}

/** A minute is known if this much of it was seen. */
const MIN_SECONDS = 30;
/** Seconds: the longest interval. Of a longer pause, one figure tells nothing. */
const MAX_SPAN = 3600;
/** A date far from the history's would erase it. A Pi's is often wrong until its clock is set, so it must last this long. */
const DOUBTED_MINUTES = 60;
const STEPS = 1000;
/** Requests per second below which the steps are even. */
const MIN_RATE = 0.001;

const slotOf = (minute: number): number => ((minute % HISTORY_MINUTES) + HISTORY_MINUTES) % HISTORY_MINUTES;
export const minuteOf = (time: number): number => Math.floor(time / 60);

export function emptyLoadHistory(): LoadHistory {
  return { newest: null, minutes: new Uint16Array(HISTORY_MINUTES) };
}

export function emptyTally(): MinuteTally {
  return { minute: -Infinity, requests: 0, seconds: 0, doubted: 0 };
}

export function rateIn({ newest, minutes }: LoadHistory, minute: number): number | null {
  if (newest === null || minute > newest || minute <= newest - HISTORY_MINUTES) return null;
  const code = minutes[slotOf(minute)];
  return code ? MIN_RATE * Math.sinh((code - 1) / STEPS) : null;
}

export function knownMinutes({ minutes }: LoadHistory): number {
  return minutes.reduce((count, code) => count + Math.sign(code), 0);
}

/** A minute that is known is never written again, so a clock that was set back cannot spoil the past. */
function writeMinute(history: LoadHistory, minute: number, rate: number): void {
  // Past the history's reach, it is the history's dates that must have been wrong.
  if (history.newest === null || Math.abs(minute - history.newest) >= HISTORY_MINUTES) {
    history.minutes.fill(0);
    history.newest = minute;
  }
  while (history.newest < minute) history.minutes[slotOf(++history.newest)] = 0;
  history.minutes[slotOf(minute)] ||= 1 + Math.round(STEPS * Math.asinh(rate / MIN_RATE));
}

/** Adds the `elapsed` seconds up to `time` to the minutes that they lie in, and hands on each one that is over. */
function addToTally(
  tally: MinuteTally,
  time: number,
  elapsed: number,
  rate: number,
  close: (minute: number, rate: number) => void,
): void {
  const start = time - elapsed;
  for (let i = 0; i <= Math.ceil(elapsed / 60); i++) {
    const minute = minuteOf(start) + i;
    const seconds = Math.min(time, 60 * (minute + 1)) - Math.max(start, 60 * minute);
    // The wall clock and the monotonic one never quite agree, so a span may reach back into a minute that is over.
    if (seconds <= 0 || (minute === tally.minute - 1 && tally.seconds < MIN_SECONDS)) continue;
    if (minute !== tally.minute) {
      if (tally.seconds >= MIN_SECONDS) close(tally.minute, tally.requests / tally.seconds);
      Object.assign(tally, { minute, requests: 0, seconds: 0 });
    }
    tally.requests += rate * seconds;
    tally.seconds += seconds;
  }
}

/** Notes the load of the `elapsed` seconds up to `time`, as they pass. */
export function recordRate(
  history: LoadHistory,
  tally: MinuteTally,
  time: number,
  elapsed: number,
  rate: number,
): void {
  addToTally(tally, time, Math.min(MAX_SPAN, elapsed), rate, (minute, mean) => {
    const ahead = minute - (history.newest ?? minute);
    tally.doubted = ahead > DAY_MINUTES || ahead <= -HISTORY_MINUTES ? tally.doubted + 1 : 0;
    if (tally.doubted === 0 || tally.doubted > DOUBTED_MINUTES) writeMinute(history, minute, mean);
  });
}

/** Fills the minutes that are unknown. Long intervals are joined by ramps, since their edges are only the recorder's. */
export function fillFrom(history: LoadHistory, { times, rates, step }: Trace): void {
  const end = (times.at(-1) ?? 0) + step;
  const tally = emptyTally();
  const close = (minute: number, rate: number): void => writeMinute(history, minute, rate);
  const parts = Math.ceil(step / 60);
  for (const [index, start] of times.entries()) {
    if (start + step <= end - HISTORY_SECONDS + 60) continue;
    const rate = rates[index] ?? 0;
    for (let part = 0; part < parts; part++) {
      const offset = (part + 0.5) / parts - 0.5;
      const neighbour = index + Math.sign(offset);
      const isJoined = Math.abs((times[neighbour] ?? Infinity) - start) < 1.5 * step;
      const rise = isJoined ? Math.abs(offset) * ((rates[neighbour] ?? rate) - rate) : 0;
      addToTally(tally, start + (step * (part + 1)) / parts, step / parts, rate + rise, close);
    }
  }
  if (tally.seconds >= MIN_SECONDS) close(tally.minute, tally.requests / tally.seconds);
}

// What the load did at this time on earlier days. Levels here are roots of rates, as in the forecast.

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

function highest(history: LoadHistory, from: number, count: number): number | null {
  let most = 0;
  for (let minute = from; minute < from + count; minute++) {
    const rate = rateIn(history, minute);
    if (rate === null) return null;
    most = Math.max(most, rate);
  }
  return Math.sqrt(most);
}

function stretchesAt(history: LoadHistory, minute: number, count: number, daysAgo: readonly number[]): Stretch[] {
  return daysAgo.flatMap((days) => {
    const level = highest(history, minute - days * DAY_MINUTES, count);
    const before = highest(history, minute - days * DAY_MINUTES - count, count);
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
export function seasonAt(history: LoadHistory, minute: number, seconds: number): Season {
  const count = Math.ceil(seconds / 60) + 2;
  const weeks = stretchesAt(history, minute, count, WEEKS_AGO);
  const days = stretchesAt(history, minute, count, DAYS_AGO);
  return {
    // One day's burst is no pattern.
    daily: days.length > 1 ? typical(days) : null,
    weekly: weeks.length > 1 ? typical(weeks) : null,
    weekdayRise: weeks.length > 0 ? Math.max(...weeks.map(({ rise }) => rise)) : null,
  };
}

/** A rise of this many forecast errors is more than noise. */
const CLEAR_RISE = 3;

/** A weekday that rose by less than this share of the daily rise is a day off. */
const MIN_WEEKDAY_RISE = 0.25;

function isDayOff({ daily, weekdayRise }: Season): boolean {
  return daily !== null && weekdayRise !== null && weekdayRise < MIN_WEEKDAY_RISE * daily.rise;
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
