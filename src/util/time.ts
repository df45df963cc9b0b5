// Clocks, and durations as people write them.

/** Seconds on a clock that never jumps, for durations. A Pi's wall clock can jump by weeks when NTP first answers. */
export function monotonicSeconds(): number {
  return process.uptime();
}

/** Both in seconds. */
export interface Clock {
  monotonic(): number;
  /** Since 1970, for dates. */
  wall(): number;
}

export const SYSTEM_CLOCK: Clock = { monotonic: monotonicSeconds, wall: () => Date.now() / 1000 };

const SECONDS_PER_UNIT: Readonly<Record<string, number>> = { s: 1, m: 60, min: 60, h: 3600, d: 86400, w: 604800 };
const PART = /(\d+(?:\.\d+)?|\.\d+) ?(ms|min|s|m|h|d|w) ?/g;
/** Keeps every amount finite, and the search for parts quick. */
const MAX_LENGTH = 100;

export const DURATION_HINT = "a duration such as 500ms, 20s, 1m30s, 2h or 90d";

/** The seconds in "500ms", "1m30s" or "90d"; a bare number is seconds. Null if the text is no duration. */
export function parseDuration(text: string): number | null {
  const trimmed = text.trim();
  if (trimmed.length > MAX_LENGTH) return null;
  if (/^(\d+(\.\d+)?|\.\d+)$/.test(trimmed)) return Number(trimmed);
  if (trimmed === "" || trimmed.replace(PART, "") !== "") return null;
  let seconds = 0;
  for (const [, amount, unit = ""] of trimmed.matchAll(PART)) {
    // Dividing keeps 350ms equal to 0.35, which 350 × 0.001 is not.
    seconds += unit === "ms" ? Number(amount) / 1000 : Number(amount) * (SECONDS_PER_UNIT[unit] ?? 0);
  }
  return seconds;
}
