// Moments as people type and read them, in this computer's time zone.
import { InvalidArgumentError } from "commander";
import { DateTime } from "luxon";
import { MIN_EPOCH, momentsOf, parseClock, parseDate } from "../traces/times.ts";
import { parseDuration } from "../util/time.ts";

/** All that was meant, in seconds since 1970: `14:32` is a whole minute. Both ends are included. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

const DAY = 86400;
/** Seconds by which the daemon's clock may be ahead of this one. */
const MAX_AHEAD = 60;
const HINT =
  'Expected a time such as 14:32, "2026-12-25 14:32", 2026-12-25T13:32:05Z, "10m ago" or seconds since 1970.';

/** Rounds are timed to the millisecond. */
const lasting = (from: number, seconds: number): Span => ({ from, to: from + Math.max(0, seconds - 0.0005) });

/** The first moment at which the local clock shows what UTC's shows at `written`. */
const fromLocal = (written: number): number => Math.min(...momentsOf(written, "system"));

function precisionOf(text: string): number {
  const [clock, seconds, fraction] = /\d:\d\d(:\d\d([.,]\d)?)?/.exec(text) ?? [];
  if (!clock) return DAY;
  if (!seconds) return 60;
  return fraction ? 0.001 : 1;
}

function startOf(text: string, now: number): number {
  const clock = parseClock(text);
  if (clock !== null) {
    const today = DateTime.fromSeconds(now).setZone("utc", { keepLocalTime: true }).startOf("day").toSeconds() + clock;
    return fromLocal(today) <= now + MAX_AHEAD ? fromLocal(today) : fromLocal(today - DAY);
  }
  // Only the year first is the same day in every country, and a zone's abbreviation is not unique either.
  const date = /^\d{4}-\d\d?-\d\d?($|[T ]\d\d?:)/i.test(text) ? parseDate(text) : null;
  if (!date || typeof date.offset === "string") return Number.NaN;
  const written = date.day.midnights["year-first"] + date.seconds;
  return date.offset === null ? fromLocal(written) : written - date.offset;
}

function spanIn(text: string, now: number): Span {
  if (/^\d+(\.\d+)?$/.test(text))
    return lasting(Number(text) >= MIN_EPOCH ? Number(text) : Number.NaN, text.includes(".") ? 0 : 1);
  const ago = parseDuration(text.replace(/ ago$/, ""));
  return ago === null ? lasting(startOf(text, now), precisionOf(text)) : lasting(now - ago, 0);
}

export function parseSpan(text: string, now: number): Span {
  const span = spanIn(text.trim(), now);
  if (!(span.from >= 0)) throw new InvalidArgumentError(HINT);
  if (span.from > now + MAX_AHEAD) throw new InvalidArgumentError(`That is still to come; it is ${localTime(now)}.`);
  return span;
}

/** 2026-12-25 14:32:05, which `parseSpan` reads back. */
export function localTime(time: number): string {
  return DateTime.fromSeconds(time, { locale: "en" }).toFormat("yyyy-MM-dd HH:mm:ss");
}
