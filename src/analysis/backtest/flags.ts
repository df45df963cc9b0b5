// The flags that describe a replay. On a cluster, some of them differ from target to target.
import type { Stated } from "./assumptions.ts";
import type { Outage } from "./cluster/scenario.ts";
import type { LoadOptions } from "./source.ts";

/** By target. The value under null is for all that are not named. */
export type PerTarget<Value> = ReadonlyMap<string | null, Value>;

const PER_TARGET = ["scale", "peak", "serviceTime", "spread", "startup"] as const;
type Varying = (typeof PER_TARGET)[number];

export interface Flags
  extends Omit<Stated, Varying>,
    Omit<LoadOptions, "trace">,
    Readonly<Partial<Record<Varying, PerTarget<number>>>> {
  readonly trace?: readonly string[];
  readonly replicasPerNode?: number;
  readonly fail?: readonly Outage[];
}

export const USUAL_REPLICAS_PER_NODE = 4;

export function namesIn(flags: Flags): string[] {
  return PER_TARGET.flatMap((key) => [...(flags[key]?.keys() ?? [])]).filter((name) => name !== null);
}

export function statedFor(flags: Flags, name: string | null): Stated {
  const of = (key: Varying): number | undefined => flags[key]?.get(name) ?? flags[key]?.get(null);
  return {
    ...flags,
    scale: of("scale"),
    peak: of("peak"),
    serviceTime: of("serviceTime"),
    spread: of("spread"),
    startup: of("startup"),
  };
}
