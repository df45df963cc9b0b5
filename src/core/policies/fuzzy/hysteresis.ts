// The paper's scale follows every ripple of the load. Ours rises as promptly, but comes down only after a clear fall.

import type { Situation } from "../../analyse.ts";
import { hasLasted } from "../../window.ts";
import { globalScale, levelAt } from "./inference.ts";

export interface Peak {
  readonly rate: number;
  age: number;
}

/** Five minutes with the default window, as in Kubernetes. */
const STABILIZATION_WINDOWS = 15;
/** A fall to less than this share of a peak is no ripple. */
const DEEP_FALL = 0.5;
/** In replicas: the count goes from 1 to 2 at a scale of 1.5, and back only below 1.25. */
const DEAD_BAND = 0.25;

/**
 * The rates of the stabilization window that no later one has reached, oldest and highest first. After a deep fall a
 * peak is forgotten sooner: at a quarter of it in half the time, and at no load at once.
 */
export function recordPeak(peaks: readonly Peak[], { traffic: { rate }, elapsed, window }: Situation): Peak[] {
  for (const peak of peaks) peak.age += elapsed;
  const kept = peaks.filter(
    (peak) =>
      peak.rate > rate &&
      !hasLasted(peak.age, STABILIZATION_WINDOWS * window * Math.min(1, rate / peak.rate / DEEP_FALL)),
  );
  kept.push({ rate, age: 0 });
  return kept;
}

/** The most replicas that `rate` keeps running once they run. */
export function scaleKept({ placement, target: { replicas } }: Situation, shift: number, rate: number): number {
  const band = DEAD_BAND / Math.max(1, replicas.max - replicas.min);
  return globalScale(levelAt(placement, shift, rate) + band, replicas);
}
