// What the step is told by the config: each target with its policy's keys, and what they share.
import type { StatedCapacity } from "./capacity.ts";
import { POLICIES } from "./policies/index.ts";
import type { Policy } from "./policies/policy.ts";
import type { BackgroundTarget, GroupMember, ScaledTarget } from "./target.ts";

export * from "./target.ts";

type Listed = (typeof POLICIES)[number];
/** All the members of a union in one type. */
type Merged<Union> = (Union extends unknown ? (member: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;
type SettingsOf<One> = One extends Policy<infer Types> ? Types["settings"] : never;

export type PolicyName = Listed["name"];
export const POLICY_NAMES: readonly PolicyName[] = POLICIES.map(({ name }) => name);

/** A target has the keys of every policy, so that any of them can be tried on it. */
export type PolicySettings = Merged<SettingsOf<Listed>>;

export interface PolicyTarget extends ScaledTarget, PolicySettings {
  readonly policy: PolicyName;
}

export type TargetSettings = PolicyTarget | GroupMember | BackgroundTarget;

export interface Settings {
  /** Seconds between steps. */
  readonly interval: number;
  /** Seconds over which load and latency are averaged. */
  readonly window: number;
  readonly targets: readonly TargetSettings[];
  readonly capacity?: StatedCapacity | undefined;
  /** Set by a backtest. Peers then run with only their bounds, as their originals do, and nothing is `predicted`. */
  readonly replay?: boolean;
}

export function hasPolicy<Target extends TargetSettings>(target: Target): target is Extract<Target, PolicyTarget> {
  return "policy" in target;
}

export function isMember<Target extends TargetSettings>(target: Target): target is Extract<Target, GroupMember> {
  return "group" in target;
}

/** An inverse member is background work too: it is the first to give way on a full cluster. */
export function isBackground(target: TargetSettings): boolean {
  return isMember(target) ? target.group.inverse : !hasPolicy(target);
}

/** A round may be slow, but after so many seconds without one the loop has stopped. */
export function isOverdue(seconds: number, interval: number): boolean {
  return seconds >= Math.max(10, 3 * interval);
}
