// Saves the state for as long as the daemon runs, and makes a fault of whatever fails.
import type { Knowledge } from "../../core/knowledge.ts";
import { pause } from "../../util/async.ts";
import { messageOf } from "../../util/errors.ts";
import type { Context } from "../context.ts";
import { SAVE_PERIOD, type State } from "./state.ts";

/** Resolves to what went wrong, which is then a fault too, or to null. */
async function attempt({ faults }: Context, source: string, work: Promise<void>): Promise<string | null> {
  const problem = await work.then(() => null, messageOf);
  faults.set(source, ...(problem === null ? [] : [problem]));
  return problem;
}

export function saveOverrides(context: Context): Promise<string | null> {
  return attempt(context, "saving-overrides", context.overrides.save());
}

/** A save that failed is tried again each interval, so that the fault ends when its cause does. */
export async function keepSaving(context: Context, state: State, knowledge: Knowledge): Promise<void> {
  const { config, targets, monitor, overrides, stopping } = context;
  async function save(isStopping: boolean): Promise<void> {
    const gone = await state.prune(knowledge, targets);
    for (const name of gone) overrides.delete(name);
    // Before the save, so that a crash between the two leaves no history that nobody will come back for.
    await Promise.all(gone.map((name) => monitor.forget?.(name)));
    await state.save(knowledge, { isStopping });
  }
  // The first comes early, so that whoever starts the daemon is still there to learn of a full or read-only disk.
  let wait = Math.min(SAVE_PERIOD, config.window);
  let isStopping: boolean;
  do {
    await pause(wait, stopping);
    isStopping = stopping.aborted;
    const problems = [await attempt(context, "saving", save(isStopping)), await saveOverrides(context)];
    wait = problems.some((problem) => problem !== null) ? config.interval : SAVE_PERIOD;
  } while (!isStopping);
}
