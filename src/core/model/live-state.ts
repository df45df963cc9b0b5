import type { Routing } from "../settings.ts";
import type { Band } from "./variability.ts";

/** A target as its model sees it at one moment. */
export interface LiveState {
  readonly routing: Routing;
  readonly concurrency: number;
  /** The latency above which a request is late. */
  readonly objective: number;
  readonly serviceTime: number;
  readonly overhead: number;
  readonly bands: readonly Band[];
  readonly startup: number;
  readonly rate: number;
  /** The seconds over which figures are measured. A prediction covers a whole number of these. */
  readonly window: number;
  /** Requests in flight, if known. */
  readonly backlog: number | null;
  readonly ready: number;
  /** For each replica that is on its way, the seconds until it serves, ascending. */
  readonly starting: readonly number[];
  /** The most replicas that there is room for, as far as is known. */
  readonly room: number;
}

/** Of the requests that complete in the time that a prediction covers. */
export interface Outlook {
  readonly meanLatency: number;
  readonly lateShare: number;
}

export interface Prediction extends Outlook {
  /** The seconds from now that it covers. */
  readonly horizon: number;
  /** For a change: the outlook without it. */
  readonly unchanged?: Outlook;
}
