// A latency objective from a histogram.
import { countWithin } from "../../adapters/monitors/assess.ts";
import { parseNumber, type Sample } from "../../adapters/monitors/sample.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";

export interface Latencies {
  readonly calls: number;
  /** The finite bounds in rising order, each with the calls that took no longer. */
  readonly buckets: readonly { readonly bound: number; readonly within: number }[];
}

/** A proposed value, and where it came from. The word "guess" marks one that rests on nothing that was seen. */
export interface Figure {
  readonly value: number;
  readonly origin: string;
}

/** The default of `slo.attainment`. */
const SHARE = 0.99;
/** With fewer, the slowest hundredth is not even one call. */
export const ENOUGH_CALLS = 100;
/** An objective at the present latency leaves no room for a queue, and so none for saving replicas. */
const HEADROOM = 2;
/** Below this, jitter in the network breaks an objective, and no replica mends that. */
const LEAST = 0.1;
/** It is a bucket's bound under both presets. */
const GUESS = 1;

export function latenciesOf(buckets: readonly Sample[]): Latencies {
  const boundOf = ({ labels }: Sample): number => parseNumber(labels.le ?? "");
  const bounds = [...new Set(buckets.map(boundOf))].filter(Number.isFinite).sort((a, b) => a - b);
  return {
    calls: buckets.reduce((sum, bucket) => (boundOf(bucket) === Infinity ? sum + bucket.value : sum), 0),
    buckets: bounds.map((bound) => ({ bound, within: countWithin(buckets, bound) })),
  };
}

/** Always a bucket's bound, because only there is the late share exact. */
export function objectiveFor(seen: { readonly latencies: Latencies; readonly span: number | null } | null): Figure {
  const last = seen?.latencies.buckets.at(-1);
  if (!seen || !last || seen.latencies.calls < 1) return { value: GUESS, origin: "guess: no call was seen" };
  const { calls, buckets } = seen.latencies;
  const period = seen.span === null ? "since the counters began" : `in the last ${formatDuration(seen.span)}`;
  const sample = `${countOf(Math.round(calls), "call")} ${period}`;
  const usual = buckets.find(({ within }) => within >= SHARE * calls);
  if (!usual) {
    const slow = `${formatShare(1 - last.within / calls)} of ${sample} took longer than ${formatDuration(last.bound)}`;
    return { value: last.bound, origin: `guess: ${slow}, the last bucket, so they all count as late` };
  }
  const roomy = buckets.find(({ bound }) => bound >= Math.max(LEAST, HEADROOM * usual.bound));
  const doubt = calls < ENOUGH_CALLS ? "guess, from so few: " : "";
  const fact = `${formatShare(SHARE)} or more of ${sample} took at most ${formatDuration(usual.bound)}`;
  const rule = roomy
    ? `the first bucket of at least twice that, and at least ${formatDuration(LEAST)}`
    : "the last bucket";
  return { value: (roomy ?? last).bound, origin: `${doubt}${fact}; this is ${rule}` };
}
