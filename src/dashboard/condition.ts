// How the daemon and its targets are doing, in a word.
import type { Status, TargetStatus } from "../daemon/status.ts";
import { isLate } from "../daemon/status-words.ts";
import { formatDuration } from "../util/format.ts";
import type { Fetched } from "./fetched.ts";

export type Tone = "good" | "warn" | "bad" | "plain";

export interface Condition {
  readonly word: string;
  readonly tone: Tone;
}

/** Seconds beyond two intervals for which figures count as live, since a request takes its time too. */
const GRACE = 3;

/** Why what is shown is not live, and how old it is. No wall clock is asked: a Pi's may be far off. */
export function stalenessOf(
  { reply, at, problem, hasRested }: Fetched<Status>,
  now: number,
): { cause: string; age: string } | null {
  if (!reply) return problem ? { cause: problem, age: "" } : null;
  const seconds = reply.age + (now - at) / 1000;
  const age = `These figures are ${formatDuration(Math.max(1, Math.round(seconds)))} old.`;
  if (problem) return { cause: problem, age };
  if (reply.stalled) return { cause: "the control loop has stalled", age };
  if (seconds <= 2 * reply.interval + GRACE) return null;
  return { cause: hasRested ? "this page was out of sight, and is catching up" : "the daemon is slow to answer", age };
}

export function conditionOf(name: string, target: TargetStatus, { overrides, conflicts }: Status): Condition {
  const { decision, settings, replicas, ready } = target;
  const { proposal, traffic, guards } = decision;
  if (Object.hasOwn(overrides, name))
    return { word: overrides[name]?.kind === "pin" ? "pinned" : "paused", tone: "warn" };
  if (Object.hasOwn(conflicts, name)) return { word: "contested", tone: "bad" };
  if (guards.some(({ code }) => code === "asleep")) return { word: "asleep", tone: "plain" };
  if (proposal.kind === "hold") return { word: "no data", tone: "warn" };
  const { slo } = settings;
  if (isLate(target)) return { word: "late", tone: "bad" };
  if ((ready ?? Infinity) < (replicas ?? 0)) return { word: "starting", tone: "plain" };
  if (!slo) return { word: settings.policy === "group" ? "follows" : "background", tone: "plain" };
  if (typeof traffic?.meanLatency === "number") return { word: "in time", tone: "good" };
  return { word: traffic?.rate ? "no latency" : "idle", tone: "plain" };
}
