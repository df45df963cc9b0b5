/** Seconds on a clock that never jumps. The wall clock of a Pi does, since it has no battery. */
export function monotonicSeconds(): number {
  return process.uptime();
}
