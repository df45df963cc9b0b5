// What faas-swarm does not say of a function, worked out from one status to the next.
//
// Each of its updates sets a new value of one label, and makes all later rollouts start-first. Its count of available
// replicas leaves out those of the version before, though they still serve. It scales by writing a spec back with
// Swarm's defaults filled in, which the first time is a new version too, and is rolled out stop-first.
import type { ReplicaStatus } from "../platform.ts";
import type { DeployedFunction } from "./function.ts";

export const UPDATE_LABEL = "com.openfaas.uid";

/** Seconds. Swarm rolls back if a new replica ends within 5 s of its start. */
const MONITORING = 6;
/** Seconds without one more replica, after which a rollout is taken to be short of room. A pull may take minutes. */
const STALL = 600;
/** Seconds after our write in which the loss of all available replicas is put down to it. */
const AFTER_WRITE = 10;

interface Rollout {
  /** False if it only fills in defaults, start-first. */
  readonly isFragile: boolean;
  /** The replicas from before that go on serving. */
  readonly serving: number;
  ready: number;
  advancedAt: number;
}

interface History {
  readonly version: string | undefined;
  readonly replicas: number;
  readonly ready: number;
  wasScaled: boolean;
  writtenAt: number;
  readonly rollout: Rollout | null;
}

function restartNotice(name: string): string {
  return `faas-swarm may restart the replicas of ${name} when it scales them, stopping each first, so ${name} is not scaled from or to one replica; deploy it once more, which makes its restarts start-first`;
}

function rolloutOf(
  last: History,
  version: string | undefined,
  { replicas, ready }: ReplicaStatus,
  now: number,
): Rollout | null {
  const isUpdated = version !== last.version;
  const isRestarted = !last.rollout && ready === 0 && last.ready > 0 && now - last.writtenAt < AFTER_WRITE;
  const isStopFirst = version === undefined;
  const begun = {
    isFragile: isUpdated || isStopFirst,
    serving: last.ready - Number(isStopFirst),
    ready,
    advancedAt: now,
  };
  const rollout = isUpdated || isRestarted ? begun : last.rollout;
  if (!rollout || replicas === 0) return null;
  if (ready > rollout.ready) Object.assign(rollout, { ready, advancedAt: now });
  return now - rollout.advancedAt < (ready >= replicas ? MONITORING : STALL) ? rollout : null;
}

export class FaasSwarmHistory {
  readonly #now: () => number;
  readonly #functions = new Map<string, History>();

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Takes in a function's status, and completes it. */
  observe(name: string, { status, labels }: DeployedFunction): ReplicaStatus {
    const [last, version, { replicas }] = [this.#functions.get(name), labels[UPDATE_LABEL], status];
    const rollout = last ? rolloutOf(last, version, status, this.#now()) : null;
    const ready = Math.max(status.ready, Math.min(replicas, rollout?.serving ?? 0));
    // The gateway wakes a function by scaling it.
    const wasScaled = last?.version === version && Boolean(last?.wasScaled || (last?.replicas === 0 && replicas > 0));
    this.#functions.set(name, {
      version,
      replicas,
      ready,
      wasScaled,
      writtenAt: last?.writtenAt ?? -Infinity,
      rollout,
    });
    if (rollout) return { replicas, ready, rollout: true, ...(rollout.isFragile && { hazard: "spoils-rollback" }) };
    if (version !== undefined || wasScaled || replicas === 0) return status;
    return { ...status, hazard: "restarts-replicas", notices: [restartNotice(name)] };
  }

  /** Runs a write of the function's count. */
  async scaling(name: string, write: () => Promise<unknown>): Promise<void> {
    const note = (change: Partial<History>): void => void Object.assign(this.#functions.get(name) ?? {}, change);
    note({ writtenAt: this.#now() });
    await write();
    note({ writtenAt: this.#now(), wasScaled: true });
  }

  has(name: string): boolean {
    return this.#functions.has(name);
  }

  forget(name: string): void {
    this.#functions.delete(name);
  }
}
