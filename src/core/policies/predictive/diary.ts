// A target's load in each minute of the last days: the source of its daily shape, and what a rehearsal replays.
import type { Trace } from "../../../traces/trace.ts";

export const DAY_MINUTES = 1440;
/** Two whole weeks, and a day to look back from. */
export const DIARY_MINUTES = 15 * DAY_MINUTES;
/** Seconds. */
const DIARY_LENGTH = 60 * DIARY_MINUTES;

export interface Diary {
  /** The latest minute since 1970 that was written, or null if none was. */
  newest: number | null;
  /** A ring by minute. 0 is unknown; other values are rates, in steps of 0.1 %. */
  readonly minutes: Uint16Array;
}

/** The minute that is being added up. */
export interface Tally {
  minute: number;
  requests: number;
  seconds: number;
  /** The minutes in a row whose date lay far from the diary's. */
  doubted: number;
}

/** A minute is known if this much of it was seen. */
const LEAST_SECONDS = 30;
/** Seconds: the longest interval. Of a longer pause, one figure tells nothing. */
const LONGEST_SPAN = 3600;
/** A date far from the diary's would erase it. A Pi's is often wrong until its clock is set, so it must last this long. */
const DOUBTED_MINUTES = 60;
const STEPS = 1000;
/** Requests per second below which the steps are even. */
const LEAST_RATE = 0.001;

const slotOf = (minute: number): number => ((minute % DIARY_MINUTES) + DIARY_MINUTES) % DIARY_MINUTES;
export const minuteOf = (time: number): number => Math.floor(time / 60);

export function emptyDiary(): Diary {
  return { newest: null, minutes: new Uint16Array(DIARY_MINUTES) };
}

export function emptyTally(): Tally {
  return { minute: -Infinity, requests: 0, seconds: 0, doubted: 0 };
}

export function rateIn({ newest, minutes }: Diary, minute: number): number | null {
  if (newest === null || minute > newest || minute <= newest - DIARY_MINUTES) return null;
  const code = minutes[slotOf(minute)];
  return code ? LEAST_RATE * Math.sinh((code - 1) / STEPS) : null;
}

export function knownMinutes({ minutes }: Diary): number {
  return minutes.reduce((count, code) => count + Math.sign(code), 0);
}

/** A minute that is known is never written again, so a clock that was set back cannot spoil the past. */
function write(diary: Diary, minute: number, rate: number): void {
  // Past the diary's reach, it is the diary's dates that must have been wrong.
  if (diary.newest === null || Math.abs(minute - diary.newest) >= DIARY_MINUTES) {
    diary.minutes.fill(0);
    diary.newest = minute;
  }
  while (diary.newest < minute) diary.minutes[slotOf(++diary.newest)] = 0;
  diary.minutes[slotOf(minute)] ||= 1 + Math.round(STEPS * Math.asinh(rate / LEAST_RATE));
}

/** Adds the `elapsed` seconds up to `time` to the minutes that they lie in, and hands on each one that is over. */
function add(
  tally: Tally,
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
    if (seconds <= 0 || (minute === tally.minute - 1 && tally.seconds < LEAST_SECONDS)) continue;
    if (minute !== tally.minute) {
      if (tally.seconds >= LEAST_SECONDS) close(tally.minute, tally.requests / tally.seconds);
      Object.assign(tally, { minute, requests: 0, seconds: 0 });
    }
    tally.requests += rate * seconds;
    tally.seconds += seconds;
  }
}

/** Notes the load of the `elapsed` seconds up to `time`, as they pass. */
export function note(diary: Diary, tally: Tally, time: number, elapsed: number, rate: number): void {
  add(tally, time, Math.min(LONGEST_SPAN, elapsed), rate, (minute, mean) => {
    const ahead = minute - (diary.newest ?? minute);
    tally.doubted = ahead > DAY_MINUTES || ahead <= -DIARY_MINUTES ? tally.doubted + 1 : 0;
    if (tally.doubted === 0 || tally.doubted > DOUBTED_MINUTES) write(diary, minute, mean);
  });
}

/** Fills the minutes that are unknown. Long intervals are joined by ramps, since their edges are only the recorder's. */
export function fillFrom(diary: Diary, { times, rates, step }: Trace): void {
  const end = (times.at(-1) ?? 0) + step;
  const tally = emptyTally();
  const close = (minute: number, rate: number): void => write(diary, minute, rate);
  const parts = Math.ceil(step / 60);
  for (const [index, start] of times.entries()) {
    if (start + step <= end - DIARY_LENGTH + 60) continue;
    const rate = rates[index] ?? 0;
    for (let part = 0; part < parts; part++) {
      const offset = (part + 0.5) / parts - 0.5;
      const neighbour = index + Math.sign(offset);
      const isJoined = Math.abs((times[neighbour] ?? Infinity) - start) < 1.5 * step;
      const rise = isJoined ? Math.abs(offset) * ((rates[neighbour] ?? rate) - rate) : 0;
      add(tally, start + (step * (part + 1)) / parts, step / parts, rate + rise, close);
    }
  }
  if (tally.seconds >= LEAST_SECONDS) close(tally.minute, tally.requests / tally.seconds);
}
