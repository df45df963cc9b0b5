import type { TargetDecision } from "../core/decision.ts";
import { reasonOf } from "../core/reason.ts";
import { withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import type { Context } from "./context.ts";

/** The one writer to the cluster. A dry run replaces it and nothing else. */
export interface Executor {
  /** Carries out a decision for a target whose replica count was just read. Returns at once. */
  apply(name: string, decision: TargetDecision): void;
  /** The most replicas that the platform was lately seen to grant. */
  limitOf(name: string): number | null;
  /** Drops what is known of a target that is gone. */
  forget(name: string): void;
  /** Resolves when no write is under way. */
  idle(): Promise<void>;
}

export const WRITE_RESULTS = ["applied", "clamped", "overridden", "failed"] as const;
export type WriteResult = (typeof WRITE_RESULTS)[number];

/** What we know of a target's count, to tell our own changes from another writer's. */
interface WriteState {
  held: number;
  /** Counts that we asked for and have not seen. A write whose reply was lost may land all the same. */
  readonly unconfirmed: Set<number>;
  failures: number;
  retryAt: number;
}

/** Seconds: two intervals, within these. */
const TIMEOUT = { min: 2, max: 10 } as const;
/** From the start of a write that failed again: the next round is left out, and the one after it is not. */
const INTERVALS_BEFORE_RETRY = 1.5;
/** Seconds after which a clamp is tried again, in case the gateway was replaced. */
const LIMIT_LIFETIME = 600;

export function createExecutor(
  context: Context,
  now: () => number,
  count: (name: string, result: WriteResult) => void,
): Executor {
  const { config, platform, log, faults, overrides, conflicts, stopping } = context;
  const timeout = Math.min(TIMEOUT.max, Math.max(TIMEOUT.min, 2 * config.interval));
  const states = new Map<string, WriteState>();
  const writes = new Map<string, Promise<void>>();
  const limits = new Map<string, { replicas: number; until: number }>();

  async function write(name: string, decision: TargetDecision, state: WriteState): Promise<WriteResult> {
    const { previous, replicas } = decision;
    state.unconfirmed.add(replicas);
    const outcome = await withDeadline(timeout, stopping, (signal) => platform.scale(name, replicas, signal));
    state.unconfirmed.clear();
    // If it did not hold, the next round tells an overwrite from a platform that was slow to show it.
    state.held = outcome.kind === "overridden" ? replicas : outcome.replicas;
    if (outcome.kind === "clamped" && outcome.replicas < replicas) {
      limits.set(name, { replicas: outcome.replicas, until: now() + LIMIT_LIFETIME });
      faults.set(`limit of ${name}`, outcome.message);
    } else {
      faults.set(`scaling ${name}`, ...(outcome.kind === "applied" ? [] : [outcome.message]));
    }
    if (outcome.replicas !== previous) {
      log.info(
        { target: name, from: previous, to: outcome.replicas },
        `${name} ${previous} → ${outcome.replicas}: ${reasonOf(decision)}`,
      );
    }
    return outcome.kind;
  }

  /** The round's read may have begun before our last write ended, so only a fresh one can accuse anybody. */
  async function recount(name: string, state: WriteState): Promise<number> {
    const { replicas, rollout } = await withDeadline(timeout, stopping, (signal) => platform.status(name, signal));
    const isOurs = replicas === state.held || state.unconfirmed.delete(replicas);
    // A gateway wakes a function for its caller, and whoever pauses a target may scale it by hand.
    const isExpected = rollout || state.held === 0 || overrides.get(name)?.kind === "pause";
    if (!isOurs && !isExpected) {
      if (conflicts.mayWrite(name))
        log.info({ target: name }, `something else has set ${name} from ${state.held} to ${replicas}`);
      conflicts.overwritten(name);
    }
    state.held = replicas;
    return replicas;
  }

  async function execute(name: string, decision: TargetDecision, state: WriteState): Promise<void> {
    const { previous, replicas } = decision;
    const began = now();
    try {
      if (previous !== state.held && (await recount(name, state)) !== previous) return;
      if (replicas === previous || !conflicts.mayWrite(name)) faults.set(`scaling ${name}`);
      else if (began < state.retryAt) return;
      else count(name, await write(name, decision, state));
      state.failures = 0;
    } catch (error) {
      if (!stopping.aborted) faults.set(`scaling ${name}`, messageOf(error));
      if (replicas !== previous) count(name, "failed");
      if (++state.failures > 1) state.retryAt = began + INTERVALS_BEFORE_RETRY * config.interval;
    } finally {
      if (!context.targets.has(name)) faults.forget(name);
    }
  }

  return {
    apply(name, decision) {
      if (writes.has(name) || decision.previous === null) return;
      const state = states.get(name) ?? { held: decision.previous, unconfirmed: new Set(), failures: 0, retryAt: 0 };
      states.set(name, state);
      writes.set(
        name,
        execute(name, decision, state).finally(() => writes.delete(name)),
      );
    },
    forget(name) {
      states.delete(name);
      limits.delete(name);
      conflicts.clear(name);
    },
    limitOf(name) {
      const limit = limits.get(name);
      if (limit && now() < limit.until) return limit.replicas;
      if (limits.delete(name)) faults.set(`limit of ${name}`);
      return null;
    },
    async idle() {
      await Promise.all(writes.values());
    },
  };
}

/** Says what it would do, once for each new count. */
export function createDryRunExecutor({ log }: Context): Executor {
  const said = new Map<string, number>();
  return {
    apply(name, decision) {
      const { previous, replicas } = decision;
      if (replicas !== previous && replicas !== said.get(name)) {
        log.info(
          { target: name, from: previous, to: replicas, dryRun: true },
          `dry run: ${name} ${previous} → ${replicas}: ${reasonOf(decision)}`,
        );
      }
      said.set(name, replicas);
    },
    limitOf: () => null,
    forget: (name) => void said.delete(name),
    idle: () => Promise.resolve(),
  };
}
