// Figures, times and how the daemon and its targets are doing, in words.

import type { Status, TargetStatus } from "../daemon/status.ts";
import { type Badge, isLate, overspendOf } from "../daemon/status-words.ts";
import { formatDuration, formatNumber, formatShare } from "../util/format.ts";
import type { Fetched } from "./fetched.ts";

export const UNKNOWN = "–";

type Format = (value: number) => string;
/** A number stays on one line with its unit. */
const orUnknown =
  (format: Format) =>
  (value: number | null | undefined): string =>
    typeof value === "number" ? format(value).replace(" ", "\u00a0") : UNKNOWN;

export const numberText = orUnknown(formatNumber);
const WHOLE = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const wholeText = orUnknown((value) => WHOLE.format(Math.round(value) || 0));
export const rateText = orUnknown((rate) => `${formatNumber(rate)}/s`);
export const durationText = orUnknown(formatDuration);
export const percentText = orUnknown((share) => formatShare(Math.round(100 * share) / 100));
/** Late shares are small, and the model cannot tell one below this from none. */
export const lateText = orUnknown((share) => formatShare(share < 1e-5 ? 0 : Number(share.toPrecision(2))));

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });

/** The time of day in the reader's zone, with the date if it is not today's. */
export function timeText(time: number): string {
  const date = new Date(1000 * time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? CLOCK.format(date) : `${DATE.format(date)} ${CLOCK.format(date)}`;
}

export const sentence = (clause: string): string => `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;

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

/** How a target is doing now. */
export function conditionOf(name: string, target: TargetStatus, { overrides, conflicts }: Status): Badge {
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

/** How it has done over the objective's period. Null until lateness has been measured. */
export function budgetOf(target: TargetStatus): Badge | null {
  if (target.budgetLeft === null) return null;
  return overspendOf(target) > 0 ? { word: "budget overspent", tone: "warn" } : { word: "within budget", tone: "good" };
}
