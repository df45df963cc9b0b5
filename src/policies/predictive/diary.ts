// A target's load in each minute of the last days: the source of its daily shape, and what a rehearsal replays.
import type { Trace } from "../../traces/trace.ts";

export const DAY_MINUTES = 1440;
/** Two whole weeks, and a day to look back from. */
export const DIARY_MINUTES = 15 * DAY_MINUTES;
/** Seconds. */
export const DIARY_LENGTH = 60 * DIARY_MINUTES;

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
}

const STEPS = 1000;
/** Requests per second below which the steps are even. */
const LEAST_RATE = 0.001;

const slotOf = (minute: number): number => ((minute % DIARY_MINUTES) + DIARY_MINUTES) % DIARY_MINUTES;
export const minuteOf = (time: number): number => Math.floor(time / 60);

export function emptyDiary(): Diary {
  return { newest: null, minutes: new Uint16Array(DIARY_MINUTES) };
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

/** Notes the load of the `elapsed` seconds up to `time`. */
export function note(diary: Diary, tally: Tally, time: number, elapsed: number, rate: number): void {
  const minute = minuteOf(time - elapsed / 2);
  if (minute !== tally.minute) {
    const covered = Math.max(1, Math.min(minute - tally.minute, Math.round(tally.seconds / 60)));
    for (let i = 0; i < covered && tally.seconds >= 30; i++)
      write(diary, tally.minute + i, tally.requests / tally.seconds);
    Object.assign(tally, { minute, requests: 0, seconds: 0 });
  }
  tally.requests += rate * elapsed;
  tally.seconds += elapsed;
}

/** Fills the minutes that are unknown. Long intervals are joined by ramps, since their edges are only the recorder's. */
export function fillFrom(diary: Diary, { times, rates, step }: Trace): void {
  const end = (times.at(-1) ?? 0) + step;
  const tally = { minute: 0, requests: 0, seconds: 0 };
  const parts = Math.ceil(step / 60);
  for (const [index, start] of times.entries()) {
    if (start + step <= end - DIARY_LENGTH + 60) continue;
    const rate = rates[index] ?? 0;
    for (let part = 0; part < parts; part++) {
      const offset = (part + 0.5) / parts - 0.5;
      const neighbour = index + Math.sign(offset);
      const isJoined = Math.abs((times[neighbour] ?? Infinity) - start) < 1.5 * step;
      const rise = isJoined ? Math.abs(offset) * ((rates[neighbour] ?? rate) - rate) : 0;
      note(diary, tally, start + (step * (part + 1)) / parts, step / parts, rate + rise);
    }
  }
  note(diary, tally, end + 60, 0, 0);
}
