// The arithmetic of Kubernetes' Horizontal Pod Autoscaler: from a metric to a recommendation, and from that to a count.
import { roundDown, roundUp } from "./peer.ts";

/** Seconds for which a recommendation holds off a decrease. */
export const STABILISATION = 300;

export interface Pods {
  /** The CPU used by the ready pods together, in pods' requests: 1.5 is three pods at 50 %. */
  readonly usage: number;
  readonly ready: number;
  readonly unready: number;
  /** Running, but without a sample. */
  readonly missing: number;
}

function isTolerated(ratio: number): boolean {
  return ratio >= 0.9 && ratio <= 1.1;
}

/** Utilisation is cut to a whole percentage before it is compared with the target. */
function ratioOf(usage: number, pods: number, target: number): number {
  return roundDown((100 * usage) / pods) / (100 * target);
}

/** The recommendation for a CPU target, a share of the request. Pods without a sample argue against the move. */
export function recommendForPods(current: number, target: number, { usage, ready, unready, missing }: Pods): number {
  if (ready === 0) return current;
  const ratio = ratioOf(usage, ready, target);
  const isUp = ratio > 1;
  if (missing === 0 && !(isUp && unready > 0)) return isTolerated(ratio) ? current : roundUp(ratio * ready);

  const pods = ready + missing + (isUp ? unready : 0);
  const cautious = ratioOf(isUp ? usage : usage + missing * Math.max(1, target), pods, target);
  if (isTolerated(cautious) || cautious > 1 !== isUp) return current;
  return (isUp ? Math.max : Math.min)(current, roundUp(cautious * pods));
}

/** The recommendation for an external total with a target for each pod, which is how KEDA feeds the HPA. */
export function recommendForTotal(current: number, target: number, total: number): number {
  return isTolerated(total / (target * current)) ? current : roundUp(total / target);
}

/** How far a count may move in one period: by so many pods or by a percentage, whichever is more. */
export interface Pace {
  readonly pods: number;
  readonly percent: number;
}

export interface Behavior {
  readonly up: Pace;
  readonly down: Pace;
}

/** Its period is one sync, so no earlier change is left to count against it. */
export const DEFAULT_BEHAVIOR: Behavior = { up: { pods: 4, percent: 100 }, down: { pods: 0, percent: 100 } };

export interface Recommendations {
  readonly latest: number;
  /** Within the stabilisation window. */
  readonly highest: number;
}

/** The count for an HPA that has a `behavior` section. */
export function limitWithBehavior(
  current: number,
  { latest, highest }: Recommendations,
  { up, down }: Behavior,
): number {
  const most = Math.max(current + up.pods, roundUp(current * (1 + up.percent / 100)));
  const least = Math.min(current - down.pods, roundDown(current * (1 - down.percent / 100)));
  return latest > current ? Math.min(latest, most) : Math.max(least, Math.min(current, highest));
}

/** The count for an HPA that has none. An earlier recommendation can still raise it. */
export function limitWithoutBehavior(current: number, { highest }: Recommendations): number {
  return Math.min(highest, Math.max(2 * current, 4));
}
