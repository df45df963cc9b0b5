// Makes one list of what the platform and the agents say of the nodes, names their faults, and gives them to the step
// and to /status. See docs/operations.md.

import { MAX_NODES, type Throttle } from "../adapters/agent/report.ts";
import type { NodeHealth } from "../adapters/monitors/node-health.ts";
import type { PlatformNode } from "../adapters/platforms/platform.ts";
import { type Amount, poolsOf, sumOf, takenBy } from "../core/capacity.ts";
import type { Knowledge } from "../core/knowledge.ts";
import type { NodeObservation } from "../core/observation.ts";
import { hasPolicy } from "../core/settings.ts";
import { aborted, withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import { quote } from "../util/format.ts";
import type { Context } from "./context.ts";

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
const FORGET_AFTER = 86400;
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
  #allSilentSince: number | null = null;
  /** After an outage the agents return one by one, and until then silence means nothing. */
  #settledAt = -Infinity;
  /** When the last outage ended. What was heard before it describes no node. */
  #resumedAt = -Infinity;
  #completeAt = -Infinity;

  /** Whether agents were heard, and now none is. */
  get isAllSilent(): boolean {
    return this.#allSilentSince !== null && this.#agents.size > 0;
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
      const isFresh = isHeard && !this.isAllSilent && agent.heardAt >= this.#resumedAt;
      return { name, state, speed, listed, health: agent?.health ?? null, isFresh };
    };
    const counts = (awaySince: number | null): boolean => now - (awaySince ?? now) <= FORGET_AFTER;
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
    if (this.#allSilentSince !== null) {
      this.#resumedAt = now;
      this.#settledAt = now + window;
      if (this.#agents.size === 0) this.#completeAt = this.#settledAt;
    }
    this.#allSilentSince = null;
    const isUp = new Map(reports.map(({ name, up }) => [name, up]));
    // When all places are taken, one that reports gets that of the longest silent. The platform's own always have one.
    const replaceable = [...this.#agents]
      .filter(([name]) => !isUp.get(name) && !this.#listed.has(name))
      .sort(([, a], [, b]) => b.heardAt - a.heardAt);
    const hasRoomFor = ({ name, up }: NodeHealth): boolean => {
      if (this.#agents.has(name) || this.#agents.size < MAX_NODES) return true;
      const [silent] = (up && replaceable.pop()) || [];
      return silent === undefined ? this.#listed.has(name) : this.#agents.delete(silent);
    };
    for (const report of reports) if (hasRoomFor(report)) this.#note(report, now, window);
    for (const [name, agent] of this.#agents) {
      // A metrics function that has restarted lists only those that it has heard since.
      const isSilent = isUp.has(name) ? !isUp.get(name) : now - agent.heardAt > window;
      if (isSilent && now >= this.#settledAt) agent.silentSince ??= now;
      if (!isUp.has(name) && now - (agent.silentSince ?? now) > FORGET_AFTER) this.#agents.delete(name);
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
    if (this.#allSilentSince === null) {
      // Behind a broker that hangs they fall silent one by one, and the first looked like lost nodes.
      for (const agent of this.#agents.values()) {
        if (agent.health && now - (agent.silentSince ?? now) <= window) agent.silentSince = null;
      }
    }
    this.#allSilentSince ??= now;
    if (now - this.#allSilentSince > FORGET_AFTER) this.#agents.clear();
  }
}

/** Null is unknown. */
export interface NodeStatus extends Condition {
  readonly name: string;
  /** Those of its agent. Unless they are fresh, `state` is what the node counts as, and not how it is. */
  readonly readings: "fresh" | "stopped" | "none";
  /** The targets whose placement constraints rule it out. */
  readonly excludes: readonly string[];
  /** `total` and `room`, which is the part for the targets, are cores or bytes. `used` is a share. */
  readonly cpu: Resource;
  readonly memory: Resource;
  readonly memoryCgroup: boolean | null;
  readonly temperature: number | null;
  readonly throttle: Throttle | null;
}

type Resource = Readonly<Record<"total" | "room" | "used", number | null>>;
/** Null is unlimited. */
type Limit = Readonly<Record<keyof Amount, number | null>>;

export interface ClusterStatus {
  readonly nodes: readonly NodeStatus[];
  /** Null if nothing limits the targets together. */
  readonly capacity: { readonly most: Limit; readonly sound: Limit; readonly taken: Amount } | null;
}

/** Seconds that a round waits for the nodes at most. A later answer counts for the next. */
const MAX_WAIT = 0.5;

const ALL_SILENT =
  "no node's agent is heard, so the nodes count as they last did; check the broker and the metrics function";
interface Trouble {
  has(node: KnownNode): boolean;
  readonly text: string;
}

const TROUBLES: readonly Trouble[] = [
  {
    has: ({ state }) => state === "lost",
    text: "is lost, and counts for nothing; check its power, its network and its agent",
  },
  { has: ({ state }) => state === "hot", text: "is hot, and counts for less; cool it" },
  {
    has: ({ state }) => state === "under-powered",
    text: "is under-powered, and counts for less; check its power supply and cable",
  },
  {
    has: ({ health }) => health?.memoryCgroup === false,
    text: "has its memory cgroup off, so its containers' memory is unknown and unlimited; on a Pi, add cgroup_enable=memory to /boot/firmware/cmdline.txt and reboot",
  },
];
/** More nodes with one trouble make one fault, which has no count, or each change of that would be logged. */
const MAX_NAMED = 10;

function faultsOf(nodes: readonly KnownNode[]): string[] {
  return TROUBLES.flatMap(({ has, text }) => {
    const names = nodes.filter(has).map(({ name }) => name);
    if (names.length > MAX_NAMED) return `each of more than ${MAX_NAMED} nodes ${text}`;
    return names.map((name) => `the node ${quote(name)} ${text}`);
  });
}

function observationOf({ name, speed, memory, cpu, excludes }: NodeStatus): NodeObservation {
  return { name, speed, memory: memory.room, cpu: cpu.room, ...(excludes.length > 0 && { excludes }) };
}

function limitOf({ replicas, memory, cpu }: Amount): Limit {
  const finite = (value: number): number | null => (Number.isFinite(value) ? value : null);
  return { replicas: finite(replicas), memory: finite(memory), cpu: finite(cpu) };
}

let collator: Intl.Collator | undefined;

/** `localeCompare` would make a collator for each pair. Its data is not loaded until there are two nodes. */
function byName(a: KnownNode, b: KnownNode): number {
  collator ??= new Intl.Collator("en", { numeric: true });
  return collator.compare(a.name, b.name);
}

export class Nodes {
  readonly #context: Context;
  readonly #now: () => number;
  readonly #roster = new NodeRoster();
  readonly #sources = [
    { isPending: false, read: (signal: AbortSignal) => this.#readPlatform(signal) },
    { isPending: false, read: (signal: AbortSignal) => this.#readAgents(signal) },
  ];
  #nodes: readonly NodeStatus[] = [];

  constructor(context: Context, now: () => number) {
    this.#context = context;
    this.#now = now;
  }

  /** Null if nothing is known of them. */
  async observe(
    maxWait: number = Math.min(MAX_WAIT, this.#context.config.interval / 2),
  ): Promise<NodeObservation[] | null> {
    const { config, faults, stopping } = this.#context;
    const reads = this.#sources
      .filter(({ isPending }) => !isPending)
      .map(async (source) => {
        source.isPending = true;
        await withDeadline(Math.max(2, 2 * config.interval), stopping, source.read);
        source.isPending = false;
      });
    await withDeadline(maxWait, stopping, (signal) => Promise.race([Promise.all(reads), aborted(signal)]));
    const known = this.#roster.at(this.#now()).sort(byName);
    faults.set("node-health", ...faultsOf(known));
    this.#nodes = known.map((node) => this.#statusOf(node));
    return known.length > 0 ? this.#nodes.map(observationOf) : null;
  }

  /** The nodes, and the capacity as the step that left this knowledge had it. */
  status(knowledge: Knowledge): ClusterStatus {
    const { config, targets } = this.#context;
    const recents = [...targets.keys()].flatMap((name) => knowledge.targets.get(name)?.recent ?? []);
    const reservations = new Map(
      [...targets.keys()].map((name) => [name, knowledge.targets.get(name)?.recent.reservation ?? {}]),
    );
    const capacity = poolsOf(config.capacity, this.#nodes.map(observationOf), reservations).find(
      ({ targets: some }) => !some,
    );
    const taken = sumOf(recents.map(({ decided, reservation }) => takenBy(decided ?? 0, reservation)));
    return {
      nodes: this.#nodes,
      capacity: capacity ? { most: limitOf(capacity.most), sound: limitOf(capacity.sound), taken } : null,
    };
  }

  async #readPlatform(signal: AbortSignal): Promise<void> {
    const { platform, faults, stopping } = this.#context;
    try {
      this.#roster.list((await platform.nodes?.(signal)) ?? [], this.#now());
      faults.set("node-list");
    } catch (error) {
      if (!stopping.aborted) faults.set("node-list", messageOf(error));
    }
  }

  async #readAgents(signal: AbortSignal): Promise<void> {
    const { config, targets, monitor, faults, stopping } = this.#context;
    let cause = ALL_SILENT;
    const reports = await monitor.nodes?.([...targets.values()].filter(hasPolicy), signal).catch((error: unknown) => {
      cause = messageOf(error);
      return [];
    });
    if (stopping.aborted) return;
    this.#roster.hear(reports ?? [], this.#now(), config.window);
    // Agents are optional, so it is no fault that none was ever heard.
    faults.set("node-agents", ...(this.#roster.isAllSilent ? [cause] : []));
  }

  /** Room comes from reservations and never from use, which a node without the memory cgroup cannot measure. */
  #statusOf({ name, state, speed, listed, health, isFresh }: KnownNode): NodeStatus {
    const { config, targets } = this.#context;
    const fresh = isFresh ? health : null;
    const others = (listed?.tasks ?? []).filter(({ service }) => !targets.has(service));
    function resourceOf(kind: "cpu" | "memory", reported: number | null | undefined, kept: number): Resource {
      const total = listed?.[kind] ?? reported ?? null;
      const reserved = others.reduce((sum, task) => sum + (task[kind] ?? 0), kept);
      return { total, room: total === null ? null : Math.max(0, total - reserved), used: fresh?.[kind] ?? null };
    }
    return {
      name,
      state,
      speed,
      readings: fresh ? "fresh" : health ? "stopped" : "none",
      excludes: (listed?.excludes ?? []).filter((service) => targets.has(service)),
      cpu: resourceOf("cpu", health?.cores, 0),
      memory: resourceOf("memory", health?.totalMemory, config.capacity.keepFree),
      memoryCgroup: health?.memoryCgroup ?? null,
      temperature: fresh?.temperature ?? null,
      throttle: fresh?.throttle ?? null,
    };
  }
}
