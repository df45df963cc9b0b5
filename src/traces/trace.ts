/** Load over time. A missing interval has no entry. */
export interface Trace {
  /** The start of each interval in seconds since 1970, ascending. */
  readonly times: Float64Array;
  /** Requests per second in each interval. */
  readonly rates: Float64Array;
  /** The length of an interval in seconds. */
  readonly step: number;
}
