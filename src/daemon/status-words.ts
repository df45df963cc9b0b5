// What the `status` command and the dashboard both say of a status. The browser runs this too.
import type { ThrottleFlag } from "../adapters/agent/report.ts";
import type { TargetDecision } from "../core/decision.ts";
import { countOf, formatBytes, formatDuration, formatNumber, formatShare } from "../util/format.ts";
import type { ClusterStatus, NodeStatus } from "./nodes.ts";
import type { TargetStatus } from "./status.ts";

const THROTTLING: Readonly<Record<ThrottleFlag, string>> = {
  underVoltage: "low voltage",
  frequencyCapped: "capped",
  throttled: "throttled",
  softTemperatureLimit: "heat limit",
};

export type Tone = "good" | "warn" | "bad" | "plain";

/** How something is doing, in a word or two. */
export interface Badge {
  readonly word: string;
  readonly tone: Tone;
}

/** Whether the last window missed the objective. */
export function isLate({ settings: { slo }, decision: { traffic } }: TargetStatus): boolean {
  if (!slo || !traffic) return false;
  return (traffic.meanLatency ?? 0) >= slo.latency || (traffic.lateShare ?? 0) > 1 - slo.attainment;
}

/** The late requests beyond those that the objective has allowed. Less than half of one is none. */
export const overspendOf = ({ budgetLeft }: TargetStatus): number => Math.max(0, -Math.round(budgetLeft ?? 0));

/** Sets the present beside the objective's period, since a debt outlasts its overload by days. Null without one. */
export function budgetWarning(target: TargetStatus): string | null {
  const overspend = overspendOf(target);
  if (overspend === 0) return null;
  const debt = `the error budget is overspent by ${countOf(overspend, "request")}`;
  if (isLate(target)) return `late now, and ${debt}`;
  return typeof target.decision.traffic?.meanLatency === "number" ? `in time now, but ${debt}` : debt;
}

type Lateness = Partial<Pick<NonNullable<TargetDecision["traffic"]>, "lateShare" | "refusedShare" | "failedShare">>;

/** Less than this is what is left of rounding. */
const MIN_SHARE = 1e-5;

/** Such as "3 % refused, 1 % slow". Null if none were late, or the monitor does not tell why. */
export function lateCauses({ lateShare, refusedShare, failedShare }: Lateness): string | null {
  const told = [refusedShare, failedShare].filter((share) => typeof share === "number");
  if (told.length === 0) return null;
  const rest = told.reduce((left, share) => left - share, lateShare ?? 0);
  const causes = { refused: refusedShare, failed: failedShare, [told.length === 2 ? "slow" : "otherwise"]: rest };
  const parts = Object.entries(causes).flatMap(([cause, share]) =>
    share && share >= MIN_SHARE ? `${formatShare(share)} ${cause}` : [],
  );
  return parts.join(", ") || null;
}

/** Such as "queue: 512 waiting, a mean wait of 86 s". */
export function queueText(backlog: number, wait: number | null | undefined): string {
  const waited = typeof wait === "number" ? `, a mean wait of ${formatDuration(Number(wait.toFixed(3)))}` : "";
  return `queue: ${Math.round(backlog)} waiting${waited}`;
}

export const ESTIMATED = "the late share is an estimate, as the objective is no bound of the histogram";

const STATE_TONES: Readonly<Record<NodeStatus["state"], Tone>> = {
  sound: "good",
  hot: "warn",
  "under-powered": "warn",
  lost: "bad",
  drained: "plain",
};

/** The share in use from which memory is low. It leaves a 1 GiB Pi about 100 MiB, less than a replica often takes. */
const LOW_MEMORY = 0.9;

/** How a node is, as far as that is known. Agents are optional, so never to have had readings is no warning. */
export function nodeBadges({ state, readings, memory }: NodeStatus): Badge[] {
  const badge = { word: state, tone: STATE_TONES[state] };
  if (state === "lost" || state === "drained") return [badge];
  if (readings === "stopped") return [{ word: "unknown", tone: "warn" }];
  if (readings === "none") return [{ word: "unknown", tone: "plain" }];
  if ((memory.used ?? 0) < LOW_MEMORY) return [badge];
  return [...(state === "sound" ? [] : [badge]), { word: "low memory", tone: "warn" }];
}

/** Why a node is unknown, and what is assumed of it. Null if it is not. */
export function whyUnknown({ state, readings }: NodeStatus): string | null {
  if (state === "lost" || state === "drained") return null;
  const counted = state === "sound" ? "its capacity counts in full" : `it still counts as ${state}`;
  if (readings === "stopped") return `its readings have stopped; ${counted}`;
  return readings === "none" ? `no agent has reported on it; ${counted}` : null;
}

/** Null if the node does not say. */
export function throttlingOf({ throttle }: NodeStatus): string | null {
  if (!throttle || Object.values(throttle).every((flag) => flag === null)) return null;
  const flags = Object.keys(THROTTLING) as ThrottleFlag[];
  return flags.flatMap((flag) => (throttle[flag] ? THROTTLING[flag] : [])).join(", ") || "none";
}

/** Such as "7.5 of 8 cores, 1 GiB of 2 GiB taken". Null if nothing limits the targets. */
export function capacityTaken({ capacity }: Pick<ClusterStatus, "capacity">): string | null {
  if (!capacity) return null;
  const { most, taken } = capacity;
  const parts = [
    most.replicas !== null && `${formatNumber(taken.replicas)} of ${formatNumber(most.replicas)} replicas`,
    most.cpu !== null && `${formatNumber(taken.cpu)} of ${formatNumber(most.cpu)} cores`,
    most.memory !== null && `${formatBytes(taken.memory)} of ${formatBytes(most.memory)}`,
  ].filter(Boolean);
  return parts.length > 0 ? `${parts.join(", ")} taken` : null;
}
