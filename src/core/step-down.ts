// Under `fuzzy`, the model has a say in a decrease.

import type { Situation } from "./analyse.ts";
import type { Guard } from "./guards.ts";
import type { Recent } from "./knowledge.ts";

/** A run from the live state is costly, and repeating it at every step would pass a decrease on its luckiest draw. */
const WINDOWS_AFTER_REFUSAL = 3;

/**
 * Cuts a decrease short at the fewest replicas that the table says will do, and refuses it altogether if a run from
 * the live state says otherwise.
 */
export function stepDownGuard(
  recent: Recent,
  proposed: number,
  { checker, replicas, elapsed, window, futile }: Situation,
): Guard {
  const code = "predicted-violation";
  recent.refusedFor = Math.max(0, recent.refusedFor - elapsed);
  // Replicas that have been found not to help are beyond the model, which knows only queues.
  if (!checker || replicas === null || proposed >= replicas || futile) return { code };
  const fewest = recent.refusedFor > 0 ? replicas : checker.fewestHolding(proposed, replicas);
  if (fewest === replicas || !checker.breaks(checker.after(fewest))) return { code, atLeast: fewest };
  recent.refusedFor = WINDOWS_AFTER_REFUSAL * window;
  return { code, atLeast: replicas };
}
