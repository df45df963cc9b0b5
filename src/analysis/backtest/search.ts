// Searches over replays. Both rest on more replicas making fewer requests late, which holds but for chance.
import type { PolicyTarget } from "../../core/settings.ts";
import { type Dial, withMinimum } from "./policies.ts";
import type { TargetResult } from "./replay.ts";

/** Replays a setting. Null if it misses the objective. */
export type Attempt = (target: PolicyTarget) => TargetResult | null;

/** The run with the least minimum that holds, above the target's own and up to `max`. */
export function leastMinimum(target: PolicyTarget, max: number, attempt: Attempt): TargetResult | null {
  let best: TargetResult | null = null;
  let [low, high] = [target.replicas.min, max + 1];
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
/** The notches of one step back from the edge. */
const RETREAT = 4;

interface Range {
  /** Of the minimum. */
  readonly min: number;
  readonly max: number;
  /** The length of a run. */
  readonly hours: number;
}

/** Every count at first, then a quarter more each time. */
const nextMinimum = (last: number): number => Math.max(last + 1, Math.round(1.25 * last));

class Tuning {
  best: (TargetResult & { readonly notch: number }) | null = null;
  /** Notches up to this one hold, or cannot be the cheapest. It carries over, since a higher minimum holds more. */
  #passed = -1;
  readonly #costs = new Map<string, number>();
  readonly #dial: Dial;
  readonly #attempt: Attempt;

  constructor(dial: Dial, attempt: Attempt) {
    this.#dial = dial;
    this.#attempt = attempt;
  }

  get cost(): number {
    return this.best?.score.replicaHours ?? Infinity;
  }

  /** Finds the highest notch that holds with this minimum: by halving at first, later in growing strides. */
  climb(minimum: number): void {
    let missed = NOTCHES + 1;
    for (let stride = this.best ? 1 : Infinity; missed - this.#passed > 1; stride *= 3) {
      const notch = this.#passed + Math.min(stride, Math.floor((missed - this.#passed) / 2));
      const cost = this.#costAt(notch, minimum);
      if (cost === Infinity) missed = notch;
      // A target 2 % higher saves 2 % at most, so a dear run rules out the notches just above it too.
      else this.#passed = notch + Math.floor(Math.log(cost / this.cost) / Math.log(NOTCH));
    }
  }

  /** A peer that flaps is cheaper some way below the highest target that holds, and then with a higher minimum. */
  retreat(max: number): void {
    const isBelowEdge = (): boolean => (this.best?.notch ?? Infinity) + RETREAT <= this.#passed;
    while (this.#improves(-RETREAT, 0));
    while (isBelowEdge() && this.#improves(RETREAT, 0));
    while (isBelowEdge() && (this.best?.target.replicas.min ?? max) < max && this.#improves(0, 1));
  }

  #improves(notches: number, replicas: number): boolean {
    const { best } = this;
    if (best && best.notch + notches >= 0) this.#costAt(best.notch + notches, best.target.replicas.min + replicas);
    return this.best !== best;
  }

  /** Infinite for a run that misses. */
  #costAt(notch: number, minimum: number): number {
    const key = `${notch} ${minimum}`;
    const known = this.#costs.get(key);
    if (known !== undefined) return known;
    const value = Number((this.#dial.top * NOTCH ** (notch - NOTCHES)).toPrecision(3));
    const run = this.#attempt(withMinimum(this.#dial.turn(value), minimum));
    if (run && run.score.replicaHours < this.cost) this.best = { ...run, notch };
    const cost = run?.score.replicaHours ?? Infinity;
    this.#costs.set(key, cost);
    return cost;
  }
}

/** The cheapest target and minimum that were found to hold. */
export function cheapestSetting(dial: Dial, { min, max, hours }: Range, attempt: Attempt): TargetResult | null {
  const tuning = new Tuning(dial, attempt);
  let first: TargetResult | null = null;
  for (let minimum = min; minimum * hours < tuning.cost; minimum = Math.min(max, nextMinimum(minimum))) {
    tuning.climb(minimum);
    if (!first) tuning.retreat(max);
    first ??= tuning.best;
    if (minimum >= max) break;
  }
  if (tuning.best !== first) tuning.retreat(max);
  return tuning.best;
}
