// Searches over replays. Both rest on more replicas making fewer requests late, which holds but for chance.
import type { PolicyTarget } from "../control/settings.ts";
import { withMinimum } from "./contenders.ts";
import type { Dial } from "./peers.ts";
import type { Score } from "./scorecard.ts";

export interface Run {
  readonly target: PolicyTarget;
  readonly score: Score;
}

/** Replays a setting. Null if it misses the objective. */
export type Attempt = (target: PolicyTarget) => Run | null;

/** The run with the least minimum that holds, above the target's own and up to `most`. */
export function leastMinimum(target: PolicyTarget, most: number, attempt: Attempt): Run | null {
  let best: Run | null = null;
  let [low, high] = [target.replicas.min, most + 1];
  while (high - low > 1) {
    // Erring low is cheap, because a run that misses ends early.
    const minimum = Math.min(high - 1, Math.max(low + 1, Math.floor(Math.sqrt(low * high))));
    const run = attempt(withMinimum(target, minimum));
    if (run) [best, high] = [run, minimum];
    else low = minimum;
  }
  return best;
}

/** A dial has notches 2 % apart, from a fiftieth of its top. */
const NOTCH = 1.02;
const NOTCHES = 198;
/** A peer that flaps can be cheaper well below the highest target that holds, so these shares of it are tried too. */
const RETREATS = [0.95, 0.85, 0.7];

/** Every count at first, then a quarter more each time. */
function minimums(least: number, most: number): number[] {
  const all = [least];
  for (let last = least; last < most; all.push(last))
    last = Math.min(most, Math.max(last + 1, Math.round(1.25 * last)));
  return all;
}

const notchesIn = (ratio: number): number => Math.floor(Math.log(ratio) / Math.log(NOTCH));

/**
 * The cheapest target and minimum that hold. The highest target that holds rises with the minimum, so the search
 * climbs that staircase once, and does not start again for each minimum.
 */
export function cheapestSetting(
  dial: Dial,
  { least, most, hours }: { readonly least: number; readonly most: number; readonly hours: number },
  attempt: Attempt,
): Run | null {
  let best: (Run & { notch: number }) | null = null;
  function tryOut(notch: number, minimum: number): number | null {
    const value = Number((dial.top * NOTCH ** (notch - NOTCHES)).toPrecision(3));
    const run = attempt(withMinimum(dial.turn(value), minimum));
    if (run && run.score.replicaHours < costToBeat()) best = { ...run, notch };
    return run?.score.replicaHours ?? null;
  }
  const costToBeat = (): number => best?.score.replicaHours ?? Infinity;
  const leader = (): typeof best => best;

  /** Notches up to this one hold, or cannot be the cheapest. */
  let passed = -1;
  for (const minimum of minimums(least, most)) {
    if (minimum * hours >= costToBeat()) break;
    let missed = NOTCHES + 1;
    for (let stride = leader() ? 1 : Infinity; missed - passed > 1; stride *= 3) {
      const notch = passed + Math.min(stride, Math.floor((missed - passed) / 2));
      const cost = tryOut(notch, minimum);
      // A target 2 % higher saves 2 % at most, so a dear run rules out the notches just above it too.
      if (cost !== null) passed = notch + notchesIn(cost / costToBeat());
      else missed = notch;
    }
  }
  const edge = leader();
  if (edge) for (const share of RETREATS) tryOut(edge.notch - notchesIn(1 / share), edge.target.replicas.min);
  return leader();
}
