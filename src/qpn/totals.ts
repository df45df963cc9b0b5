/** What has happened in a place, or to the requests of the whole net, over some stretch of time. */
export interface Totals {
  readonly seconds: number;
  readonly entered: number;
  readonly left: number;
  /** The integrals over time of the tokens present, of those in service, and of the busy servers. */
  readonly tokenSeconds: number;
  readonly serviceSeconds: number;
  readonly busySeconds: number;
  /** The requests that left, and the time that they had spent there. */
  readonly stays: number;
  readonly staySeconds: number;
}

function combine(a: Totals, b: Totals, sign: number): Totals {
  return {
    seconds: a.seconds + sign * b.seconds,
    entered: a.entered + sign * b.entered,
    left: a.left + sign * b.left,
    tokenSeconds: a.tokenSeconds + sign * b.tokenSeconds,
    serviceSeconds: a.serviceSeconds + sign * b.serviceSeconds,
    busySeconds: a.busySeconds + sign * b.busySeconds,
    stays: a.stays + sign * b.stays,
    staySeconds: a.staySeconds + sign * b.staySeconds,
  };
}

/** The totals of two stretches together. */
export function plus(a: Totals, b: Totals): Totals {
  return combine(a, b, 1);
}

/** The totals of the stretch from `earlier` to `later`. */
export function since(earlier: Totals, later: Totals): Totals {
  return combine(later, earlier, -1);
}
