import { pause } from "../../../util/async.ts";
import { monotonicSeconds } from "../../../util/time.ts";
import type { Fault } from "./faults.ts";

/** A task without a health check counts as running in the moment before it fails. */
const GOOD_IN_A_ROW = 3;
/** Once the stack is well, a lost node or a user's function gets this many checks to come back. */
const PATIENCE = 24;

export function isApart(faults: readonly Fault[]): boolean {
  return faults.every(({ kind }) => kind === "apart");
}

/** The faults that remain after waiting; none if the cluster has become healthy. */
export async function waitForHealth(check: () => Promise<Fault[]>, tries: number, interval: number): Promise<Fault[]> {
  // Checks that time out must not stretch the wait.
  const end = interval > 0 ? monotonicSeconds() + tries * interval : Infinity;
  let [good, stackWell] = [0, 0];
  for (let tried = 1; ; tried++) {
    const faults = await check();
    good = faults.length === 0 ? good + 1 : 0;
    stackWell = isApart(faults) ? stackWell + 1 : 0;
    if (good === GOOD_IN_A_ROW || faults.some(({ kind }) => kind === "final")) return faults;
    if (good === 0 && (tried >= tries || stackWell >= PATIENCE || monotonicSeconds() >= end)) return faults;
    await pause(interval);
  }
}
