// Measurement outranks the net. Its late share is scaled to the one that was measured, and where that is not enough, as
// with batches, mixed boards or a slow dependency, a term is added that falls with the load per replica, or does not.
import type { Point } from "./evidence.ts";
import { type Correction, NO_CORRECTION } from "./service-model.ts";

/** A point's late share beside the net's. */
export interface Comparison {
  readonly point: Point;
  readonly utilisation: number;
  readonly modelled: number;
}

/**
 * The terms that may be added, and the log-likelihood that each must gain. One load alone cannot tell whether more
 * replicas would help. The terms that say so are cheaper, so more get tried, and the next points decide.
 */
const TERMS = [
  { power: 3, cost: 3 },
  { power: 6, cost: 3.3 },
  { power: 1, cost: 3.6 },
  { power: 0, cost: 4 },
];
/** Late requests come in runs: of about this many where they are rare, and of a window or two where they are not. */
const RUN_REQUESTS = 4;
const RUN_WINDOWS = 1.5;
/** However long a point was watched, its share is known no better than this variance of its logarithm. */
const MIN_VARIANCE = 0.04;
/** In error budgets. Shares that are far below this are all as good as none. */
const NEGLIGIBLE = 0.03;
/** More lateness than this many times the net's has another cause than the net knows. */
const MAX_SCALE = 2;
const MIN_UTILISATION = 1e-4;

export function corrected({ scale, extra, power }: Correction, modelled: number, utilisation: number): number {
  // The policy asks thousands of times in a step, and `**` would be most of that.
  let term = extra;
  for (let factor = 0; factor < power; factor++) term *= utilisation;
  return Math.min(1, scale * modelled + term);
}

/** The least of a function of two logarithms, by a pattern search from (0, 0). */
function descend(loss: (a: number, b: number) => number): { a: number; b: number; least: number } {
  let best = { a: 0, b: 0, least: loss(0, 0) };
  for (let step = 1; step > 0.05; ) {
    const from = best;
    for (const [a, b] of [
      [from.a + step, from.b],
      [from.a - step, from.b],
      [from.a, from.b + step],
      [from.a, from.b - step],
    ] as const) {
      const least = loss(a, b);
      if (least < best.least - 1e-3) best = { a, b, least };
    }
    if (best === from) step /= 2;
  }
  return best;
}

export function fitCorrection(comparisons: readonly Comparison[], allowed: number): Correction {
  const negligible = NEGLIGIBLE * allowed;
  const cases = comparisons.map(({ point: { late, requests, windows, lateWindows }, utilisation, modelled }) => {
    const share = Math.max(late, modelled) + negligible;
    const chance = (RUN_REQUESTS * windows) / (requests * lateWindows);
    // As many independent trials as would leave the same doubt.
    const trials = 1 / (chance + share * (RUN_WINDOWS / lateWindows + MIN_VARIANCE));
    return { late, utilisation, modelled, trials };
  });
  const deviance = (correction: Correction): number =>
    cases.reduce(
      (sum, { late, utilisation, modelled, trials }) => {
        const [expected, seen] = [corrected(correction, modelled, utilisation) + negligible, late + negligible];
        return sum + trials * (expected - seen + seen * Math.log(seen / expected));
      },
      correction.scale > MAX_SCALE ? Infinity : Math.log(correction.scale) ** 2 / 2,
    );

  const scaled = descend((a, b) => (b === 0 ? deviance({ ...NO_CORRECTION, scale: Math.exp(a) }) : Infinity));
  let [best, least] = [{ ...NO_CORRECTION, scale: Math.exp(scaled.a) }, scaled.least];
  const busiest = Math.max(...cases.map(({ utilisation }) => utilisation));
  const total = (value: (one: (typeof cases)[number]) => number): number =>
    cases.reduce((sum, one) => sum + one.trials * value(one), 0);
  // Lateness that the objective can bear is not worth a trial.
  const isBearable = cases.every(({ late, trials }) => late < allowed / 2 + 2 / trials);
  for (const term of TERMS) {
    const { power } = term;
    const cost = isBearable && power === 0 ? 2 : term.cost;
    if (cost >= least) continue;
    const first = total(({ late }) => late) / total(({ utilisation }) => utilisation ** power);
    // Were all late at any load, a term could always put the cure just out of sight. So it must show by half the load.
    const most = (2 / Math.max(MIN_UTILISATION, busiest)) ** power;
    const correctionAt = (a: number, b: number): Correction => ({
      scale: Math.exp(a),
      extra: Math.min(most, first * Math.exp(b)),
      power,
    });
    const found = descend((a, b) => deviance(correctionAt(a, b)));
    if (found.least + cost < least) [best, least] = [correctionAt(found.a, found.b), found.least + cost];
  }
  return best;
}
