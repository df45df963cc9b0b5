// A node that is hot or under-powered makes its replicas slower, which says nothing about the function.

import type { NodeObservation } from "./observation.ts";
import type { Impairment } from "./policies/situation.ts";

/** Seconds. A node that stays slow for longer is simply a slow node, and its service time is learned as it is. */
const PASSING = 1800;
/** Sound time makes up for impaired time at this rate, so that a node which flickers also counts as lasting. */
const RECOVERY = 0.25;

export function impairmentOf(nodes: readonly NodeObservation[]): Impairment | null {
  const live = nodes.filter(({ speed }) => speed > 0);
  const slow = live.filter(({ speed }) => speed < 1);
  if (slow.length === 0) return null;
  return { nodes: slow.map(({ name }) => name), speed: live.reduce((sum, { speed }) => sum + speed, 0) / live.length };
}

/** Keeps count in `known`, and returns the impairment as long as it is a passing one. */
export function passingImpairment(
  known: { impairedFor: number },
  nodes: readonly NodeObservation[],
  elapsed: number,
): Impairment | null {
  const impairment = impairmentOf(nodes);
  const change = impairment ? elapsed : -RECOVERY * elapsed;
  known.impairedFor = Math.min(2 * PASSING, Math.max(0, known.impairedFor + change));
  return known.impairedFor > PASSING ? null : impairment;
}
