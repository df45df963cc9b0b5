// Which async calls are sent again, and how often.
import type { Timeouts } from "../router/call.ts";
import type { Delivery } from "./courier.ts";

/** That the router found no replica says nothing against a call. One that breaks replicas off may be what kills them. */
const MAX_TRIES = { unplaced: Infinity, refused: 10, broken: 3 } as const;

type Setback = keyof typeof MAX_TRIES;
export type Tries = { [Kind in Setback]?: number };

/** Null if the reply is the call's result. A call that took all its time would only take it again. */
export function setbackOf({ reply: { statusCode }, record }: Delivery, { callSeconds }: Timeouts): Setback | null {
  const seconds = record?.serviceSeconds;
  if (statusCode === 429 || statusCode === 503) return seconds === null ? "unplaced" : "refused";
  // Node's timers may fire a moment early.
  const wasBrokenOff = record?.outcome === "failed" && (seconds ?? 0) < 0.99 * callSeconds;
  return seconds === null || wasBrokenOff ? "broken" : null;
}

/** Counts the try. */
export function mayTryAgain(tries: Tries, setback: Setback): boolean {
  const count = (tries[setback] ?? 0) + 1;
  tries[setback] = count;
  return count < MAX_TRIES[setback];
}
