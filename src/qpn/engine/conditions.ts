// Who must be told when a counter changes. A transition is enabled when all of its conditions hold, so it keeps a
// count of those that do not, and hears only of a counter that crosses one of its thresholds.
//
// That alone is slow where many transitions compete for one place: each arrival would wake 150 idle branches, and
// the first firing would put 149 back to sleep. So an immediate transition does not watch the condition that it
// shares most widely. It waits behind a gate for that condition, with all the others of its priority, and the
// crossing opens or shuts one gate.
import { flatten, type Lists, NONE } from "./flat.ts";

/** `counter >= threshold`, or its opposite. */
export interface Condition {
  readonly counter: number;
  readonly threshold: number;
  readonly inhibits: boolean;
}

export interface FiringRule {
  readonly conditions: readonly Condition[];
  /** Null for a timed transition. */
  readonly priority: number | null;
  readonly weight: number;
  readonly shortest: number;
}

export interface Conditions {
  /** Counter i has the conditions from `firstOf[i]` up to `firstOf[i + 1]`. */
  readonly firstOf: Int32Array;
  /** By condition. */
  readonly threshold: Int32Array;
  readonly inhibits: Uint8Array;
  readonly watchers: Lists;
  readonly gates: Lists;
  /** By gate. */
  readonly priority: Float64Array;
  /** Whether a fair draw among its members will do. */
  readonly isEven: Uint8Array;
  /** By transition. */
  readonly gateOf: Int32Array;
  readonly weight: Float64Array;
  readonly shortest: Int32Array;
}

interface Shared extends Condition {
  immediateUsers: number;
  readonly watchers: number[];
  readonly gateByPriority: Map<number, number>;
}

export function compileConditions(counters: number, rules: readonly FiringRule[]): Conditions {
  const byCounter = Array.from({ length: counters }, () => new Map<number, Shared>());
  const sharedOf = rules.map(({ conditions, priority }) => {
    const distinct = new Set<Shared>();
    for (const { counter, threshold, inhibits } of conditions) {
      const known = byCounter[counter]!;
      const key = inhibits ? -threshold : threshold;
      if (!known.has(key))
        known.set(key, { counter, threshold, inhibits, immediateUsers: 0, watchers: [], gateByPriority: new Map() });
      distinct.add(known.get(key)!);
    }
    if (priority !== null) for (const shared of distinct) shared.immediateUsers++;
    return [...distinct];
  });

  const gates: { priority: number; members: number[] }[] = [];
  const gateOf = Int32Array.from(rules, ({ priority }, transition) => {
    const own = sharedOf[transition]!;
    const widest = priority === null ? null : own.reduce((a, b) => (b.immediateUsers > a.immediateUsers ? b : a));
    for (const shared of own) if (shared !== widest) shared.watchers.push(transition);
    if (priority === null || !widest) return NONE;
    const gate = widest.gateByPriority.get(priority) ?? gates.push({ priority, members: [] }) - 1;
    widest.gateByPriority.set(priority, gate);
    gates[gate]!.members.push(transition);
    return gate;
  });

  const all = byCounter.flatMap((known) => [...known.values()]);
  const firstOf = new Int32Array(counters + 1);
  for (const [counter, known] of byCounter.entries()) firstOf[counter + 1] = firstOf[counter]! + known.size;
  const weight = Float64Array.from(rules, (rule) => rule.weight);
  const shortest = Int32Array.from(rules, (rule) => rule.shortest);
  return {
    firstOf,
    threshold: Int32Array.from(all, ({ threshold }) => threshold),
    inhibits: Uint8Array.from(all, ({ inhibits }) => Number(inhibits)),
    watchers: flatten(all.map(({ watchers }) => watchers)),
    gates: flatten(all.map(({ gateByPriority }) => [...gateByPriority.values()])),
    priority: Float64Array.from(gates, ({ priority }) => priority),
    isEven: Uint8Array.from(gates, ({ members }) =>
      Number(members.every((member) => weight[member] === weight[members[0]!] && shortest[member] === NONE)),
    ),
    gateOf,
    weight,
    shortest,
  };
}
