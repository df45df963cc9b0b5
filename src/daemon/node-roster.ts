// What the platform and the agents have said of the nodes, made into one list. Times are by a monotonic clock.
import type { NodeHealth } from "../adapters/monitors/node-health.ts";
import type { PlatformNode } from "../adapters/platforms/platform.ts";

export interface Condition {
  readonly state: "sound" | "hot" | "under-powered" | "lost" | "drained";
  readonly speed: number;
}

export interface KnownNode extends Condition {
  readonly name: string;
  readonly listed: PlatformNode | null;
  /** Its agent's last report, and whether that still describes the node. */
  readonly health: NodeHealth | null;
  readonly isFresh: boolean;
}

interface Agent {
  readonly health: NodeHealth | null;
  readonly heardAt: number;
  readonly slowdown: Condition & { readonly at: number };
  silentSince: number | null;
}

/** Seconds after which a node that is away is taken to be gone for good. */
const REMEMBER = 86400;
const SOUND: Condition = { state: "sound", speed: 1 };

/** A throttled Pi runs at about half its clock. It begins at 80 °C and is full at 85; a 3B+'s soft limit is 1.2 of 1.4 GHz. */
function conditionOf({ throttle, temperature }: NodeHealth): Condition {
  if (throttle?.underVoltage) return { state: "under-powered", speed: 0.5 };
  if (throttle?.throttled || (temperature ?? 0) >= 85) return { state: "hot", speed: 0.5 };
  if (throttle?.frequencyCapped || (temperature ?? 0) >= 80) return { state: "hot", speed: 0.75 };
  return throttle?.softTemperatureLimit ? { state: "hot", speed: 0.85 } : SOUND;
}

export class NodeRoster {
  #listed = new Map<string, { readonly node: PlatformNode; readonly awaySince: number | null }>();
  readonly #agents = new Map<string, Agent>();
  #deafSince: number | null = null;
  /** After an outage the agents return one by one, and until then silence means nothing. */
  #settledAt = -Infinity;
  #completeAt = -Infinity;

  /** Whether agents were heard, and now none is. */
  get isDeaf(): boolean {
    return this.#deafSince !== null && this.#agents.size > 0;
  }

  /** Takes in the platform's list. A node that has left it is gone for good. */
  list(nodes: readonly PlatformNode[], now: number): void {
    const before = this.#listed;
    this.#listed = new Map(
      nodes.map((given) => {
        const last = before.get(given.name);
        const state = given.state === "unknown" ? (last?.node.state ?? "ready") : given.state;
        // One that was never seen at work, such as a drained manager, is no loss.
        const since = last?.awaySince ?? (!last && state === "drained" ? -Infinity : now);
        return [given.name, { node: { ...given, state }, awaySince: state === "ready" ? null : since }];
      }),
    );
  }

  /** Takes in the agents' reports: none, if they cannot be had. Each agent reports at least once in a `window`. */
  hear(reports: readonly NodeHealth[], now: number, window: number): void {
    if (reports.some(({ up }) => up)) this.#hearSome(reports, now, window);
    else this.#hearNothing(now, window);
  }

  /** The nodes that count. The platform says which there are and which are lost; without its list, the agents do. */
  at(now: number): KnownNode[] {
    const known = (name: string, listed: PlatformNode | null, away: "lost" | "drained" | null): KnownNode => {
      const agent = this.#agents.get(name);
      const isHeard = agent?.silentSince === null;
      const { state, speed } = away ? { state: away, speed: 0 } : isHeard ? agent.slowdown : SOUND;
      return { name, state, speed, listed, health: agent?.health ?? null, isFresh: isHeard && !this.isDeaf };
    };
    const counts = (awaySince: number | null): boolean => now - (awaySince ?? now) <= REMEMBER;
    if (this.#listed.size > 0) {
      return [...this.#listed.values()]
        .filter(({ awaySince }) => counts(awaySince))
        .map(({ node }) =>
          known(node.name, node, node.state === "lost" || node.state === "drained" ? node.state : null),
        );
    }
    if (now < this.#completeAt) return [];
    return [...this.#agents]
      .filter(([, { silentSince }]) => counts(silentSince))
      .map(([name, { silentSince }]) => known(name, null, silentSince === null ? null : "lost"));
  }

  #hearSome(reports: readonly NodeHealth[], now: number, window: number): void {
    if (this.#deafSince !== null) {
      this.#settledAt = now + window;
      if (this.#agents.size === 0) this.#completeAt = this.#settledAt;
    }
    this.#deafSince = null;
    const isUp = new Map(reports.map(({ name, up }) => [name, up]));
    for (const report of reports) this.#note(report, now, window);
    for (const [name, agent] of this.#agents) {
      // A metrics function that has restarted lists only those that it has heard since.
      const isSilent = isUp.has(name) ? !isUp.get(name) : now - agent.heardAt > window;
      if (isSilent && now >= this.#settledAt) agent.silentSince ??= now;
      if (!isUp.has(name) && now - (agent.silentSince ?? now) > REMEMBER) this.#agents.delete(name);
    }
  }

  #note(health: NodeHealth, now: number, window: number): void {
    const last = this.#agents.get(health.name);
    if (!health.up && last) return;
    const found = { ...conditionOf(health), at: now };
    // A weak supply flickers, and the traffic's figures hold the slow requests for a window anyway.
    const lingers = last && last.slowdown.speed < found.speed && now - last.slowdown.at < window;
    const slowdown = lingers ? last.slowdown : found;
    this.#agents.set(health.name, { health: health.up ? health : null, heardAt: now, slowdown, silentSince: null });
  }

  /** That all nodes fail at once is less likely than that the broker has, so what was known stands. */
  #hearNothing(now: number, window: number): void {
    if (this.#deafSince === null) {
      // Behind a broker that hangs they fall silent one by one, and the first looked like lost nodes.
      for (const agent of this.#agents.values()) {
        if (agent.health && now - (agent.silentSince ?? now) <= window) agent.silentSince = null;
      }
    }
    this.#deafSince ??= now;
    if (now - this.#deafSince > REMEMBER) this.#agents.clear();
  }
}
