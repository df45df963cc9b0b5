/** Seconds on a clock that never jumps, for durations. A Pi's wall clock does jump, after every boot. */
export function monotonicSeconds(): number {
  return performance.now() / 1000;
}
