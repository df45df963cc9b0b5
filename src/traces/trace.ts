/** Load over time. A missing interval has no entry. */
export interface Trace {
  /** The start of each interval in seconds since 1970, ascending. */
  readonly times: Float64Array;
  /** Requests per second in each interval. */
  readonly rates: Float64Array;
  /** The length of an interval in seconds. */
  readonly step: number;
}

export const UNITS = ["count", "rate", "total", "event"] as const;
export const DATE_ORDERS = ["day-first", "month-first", "year-first"] as const;
export const DECIMALS = ["point", "comma"] as const;

export type DateOrder = (typeof DATE_ORDERS)[number];

/** A value is a count in its interval, a rate per second or a running total; or there is none, and a row is one event. */
export type Unit = (typeof UNITS)[number];

/** What settles a file that could be read in more than one way. Each is a flag of the same name. */
export interface TraceOptions {
  readonly column?: string | undefined;
  readonly timeColumn?: string | undefined;
  /** The label of the one series to take, as `VALUE` or `NAME=VALUE`. */
  readonly series?: string | undefined;
  /** Adds up several series, value columns or rows of one time. */
  readonly sum?: boolean | undefined;
  readonly unit?: Unit | undefined;
  /** Seconds in an interval. */
  readonly step?: number | undefined;
  readonly dateOrder?: DateOrder | undefined;
  readonly decimal?: (typeof DECIMALS)[number] | undefined;
  /** The IANA zone of times that name none. */
  readonly timezone?: string | undefined;
}

export const TIME_ZONE_HINT = "a time zone such as Europe/Berlin or America/Los_Angeles";

export function isTimeZone(name: string): boolean {
  try {
    return name === "UTC" || Boolean(new Intl.DateTimeFormat("en", { timeZone: name }));
  } catch {
    return false;
  }
}
