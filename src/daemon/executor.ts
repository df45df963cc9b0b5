import type { TargetDecision } from "../control/decision.ts";
import { reasonOf } from "../control/reason.ts";
import { messageOf } from "../support/errors.ts";
import { withDeadline } from "../support/signals.ts";
import type { Context } from "./context.ts";

/** The one writer to the cluster. A dry run replaces it and nothing else. */
export interface Executor {
  /** Carries out a decision for a target whose replica count was just read. Returns at once. */
  apply(name: string, decision: TargetDecision): void;
  /** The most replicas that the platform was lately seen to grant. */
  limitOf(name: string): number | null;
  /** Resolves when no write is under way. */
  idle(): Promise<void>;
}

export type WriteResult = "applied" | "clamped" | "overridden" | "failed";

const WRITE_TIMEOUT = 10;
/** Seconds after which a clamp is tried again, in case the gateway was replaced. */
const LIMIT_LIFETIME = 600;

export function createExecutor(
  context: Context,
  now: () => number,
  count: (name: string, result: WriteResult) => void,
): Executor {
  const { platform, log, faults, stopping } = context;
  const writes = new Map<string, Promise<void>>();
  const limits = new Map<string, { replicas: number; until: number }>();

  async function write(name: string, decision: TargetDecision): Promise<WriteResult> {
    const { previous, replicas } = decision;
    const outcome = await withDeadline(WRITE_TIMEOUT, stopping, (signal) => platform.scale(name, replicas, signal));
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

  return {
    apply(name, decision) {
      if (writes.has(name)) return;
      if (decision.replicas === decision.previous) return faults.set(`scaling ${name}`);
      const done = write(name, decision).catch((error: unknown): WriteResult => {
        if (!stopping.aborted) faults.set(`scaling ${name}`, messageOf(error));
        return "failed";
      });
      writes.set(
        name,
        done.then((result) => {
          writes.delete(name);
          count(name, result);
        }),
      );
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
    idle: () => Promise.resolve(),
  };
}
