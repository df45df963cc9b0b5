/** What has happened to a target's requests since the start. */
export interface Counters {
  readonly time: number;
  readonly arrived: number;
  /** Those that timed out included, as in `late`. */
  readonly completed: number;
  readonly late: number;
  readonly timedOut: number;
  /** Summed over the completed requests. */
  readonly latencySeconds: number;
  readonly serviceSeconds: number;
}

export const NO_COUNTS: Counters = {
  time: 0,
  arrived: 0,
  completed: 0,
  late: 0,
  timedOut: 0,
  latencySeconds: 0,
  serviceSeconds: 0,
};

export function meanLatencyOf(from: Counters, to: Counters): number | null {
  const completed = to.completed - from.completed;
  return completed > 0 ? (to.latencySeconds - from.latencySeconds) / completed : null;
}
