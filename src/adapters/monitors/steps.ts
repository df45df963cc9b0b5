import type { TimeRange } from "./monitor.ts";

const MINUTE = 60;
/** Up to here, a step of 20 s makes fewer points than a week of minutes does. */
const SHORT_RANGE = 2 * 86400;

/** The whole steps in a range, numbered from 1970: step `n` begins at `n * step`. */
export interface Steps {
  readonly step: number;
  readonly first: number;
  /** One past the last. */
  readonly end: number;
}

/** `finest` is the time that one measured rate covers; shorter steps would show nothing more. */
export function stepsIn({ from, to }: TimeRange, finest: number): Steps {
  const step = to - from <= SHORT_RANGE ? Math.min(finest, MINUTE) : MINUTE;
  return { step, first: Math.ceil(from / step), end: Math.floor(to / step) };
}
