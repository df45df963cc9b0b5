// What came of a decision, read from the rounds that followed it, and that in words. Times count from the decision, so
// the words hold in any time zone.
import type { Traffic } from "../../core/observation.ts";
import { outlookText } from "../../core/reason.ts";
import { isOverdue } from "../../core/settings.ts";
import { hasLasted } from "../../core/window.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import { type DecisionRecord, type EventRecord, isChange } from "../journal/records.ts";
import { Audit, type CheckedPrediction } from "./audit.ts";
import { goesByLoad, trafficText } from "./decision-lines.ts";

/** Every `after` is in seconds since the decision. */
export interface Outcome {
  /** How far the journal goes on from the decision. */
  readonly followed: number;
  /** Whether the count came to be requested. Null if the decision changed nothing. */
  readonly write:
    | { readonly result: "took" | "not-taken"; readonly after: number; readonly replicas: number }
    | { readonly result: "dry-run" | "too-early" | "unknown" }
    | null;
  /** When as many replicas served as were asked for; if `isReached` is false, the last reading. Null unless the write took. */
  readonly ready: { readonly isReached: boolean; readonly after: number; readonly replicas: number | null } | null;
  /** Null if nothing was predicted. */
  readonly check:
    | ({ readonly result: "measured" } & CheckedPrediction["measured"])
    | { readonly result: "other-count"; readonly after: number; readonly replicas: number }
    | { readonly result: "too-early" | "unmeasured" }
    | null;
  /** The first full window after the decision. */
  readonly traffic: ({ readonly after: number } & Partial<Traffic>) | null;
  readonly changes: readonly {
    readonly time: number;
    readonly previous: number | null;
    readonly replicas: number;
    readonly write: Outcome["write"];
  }[];
  /** Where rounds are missing, from the last one before. */
  readonly silences: readonly { readonly time: number; readonly seconds: number }[];
  readonly events: readonly Pick<EventRecord, "time" | "event" | "text">[];
}

export interface FollowUp {
  /** The target's next decisions, and what the operator did meanwhile. */
  readonly later: readonly DecisionRecord[];
  readonly events: readonly EventRecord[];
  /** The seconds over which traffic is measured. */
  readonly window: number;
  readonly interval: number;
  readonly dryRun: boolean;
  /** Whether the daemon is still to add to these rounds. */
  readonly isGrowing: boolean;
}

/** A write may take two rounds to show, or be tried again in them. */
const ROUNDS_FOR_A_WRITE = 3;

function writeOf({ time, decision }: DecisionRecord, { later, dryRun, isGrowing }: FollowUp): Outcome["write"] {
  if (!isChange(decision)) return null;
  if (dryRun) return { result: "dry-run" };
  const readings = later.flatMap((round) => {
    const replicas = round.observation?.replicas ?? null;
    return replicas === null ? [] : [{ after: round.time - time, replicas }];
  });
  const first = readings.slice(0, ROUNDS_FOR_A_WRITE);
  const taken = first.find(({ replicas }) => replicas === decision.replicas);
  if (taken) return { result: "took", ...taken };
  const last = first.at(-1);
  if (last && (first.length === ROUNDS_FOR_A_WRITE || !isGrowing)) return { result: "not-taken", ...last };
  return { result: isGrowing && later.length < ROUNDS_FOR_A_WRITE ? "too-early" : "unknown" };
}

function readyOf({ time, decision }: DecisionRecord, later: readonly DecisionRecord[]): Outcome["ready"] {
  const direction = Math.sign(decision.replicas - (decision.previous ?? 0));
  const isAtGoal = (count: number): boolean => direction * (count - decision.replicas) >= 0;
  let last: Outcome["ready"] = null;
  for (const round of later) {
    const replicas = round.observation?.ready ?? null;
    last = { isReached: replicas !== null && isAtGoal(replicas), after: round.time - time, replicas };
    // Once a decision turns back, the replicas that serve are no longer this one's doing.
    if (last.isReached || !isAtGoal(round.decision.replicas)) break;
  }
  return last;
}

function checkOf({ target, time, decision }: DecisionRecord, { later, window, isGrowing }: FollowUp): Outcome["check"] {
  if (!decision.predicted) return null;
  const audit = new Audit(window);
  // It is a whole number of windows, but the journal has rounded it, and a hair more would wait for another window.
  const horizon = window * Math.max(1, Math.round(decision.predicted.horizon / window));
  audit.record(target, { ...decision, predicted: { ...decision.predicted, horizon } }, 0);
  let before = time;
  for (const round of later) {
    const [checked] = audit.record(target, { ...round.decision, predicted: null }, round.time - before);
    if (checked) return { result: "measured", ...checked.measured };
    const { previous } = round.decision;
    if (previous === null || hasLasted(before - time, horizon)) return { result: "unmeasured" };
    if (previous !== decision.replicas) return { result: "other-count", after: round.time - time, replicas: previous };
    before = round.time;
  }
  return { result: isGrowing ? "too-early" : "unmeasured" };
}

function trafficOf({ time }: DecisionRecord, { later, window }: FollowUp): Outcome["traffic"] {
  const round = later.find((one) => hasLasted(one.time - time, window));
  if (!round) return null;
  const { rate, meanLatency, lateShare } = round.decision.traffic ?? round.observation ?? {};
  return { after: round.time - time, rate, meanLatency, lateShare };
}

/** A dry run, or a write that fails, asks for the same change in every round. */
function changesOf(record: DecisionRecord, followUp: FollowUp): Outcome["changes"] {
  const { later } = followUp;
  return later.flatMap((round, index) => {
    const { previous, replicas } = round.decision;
    const before = (later[index - 1] ?? record).decision;
    if (!isChange(round.decision) || (before.previous === previous && before.replicas === replicas)) return [];
    const next = later.slice(index + 1, index + 1 + ROUNDS_FOR_A_WRITE);
    return { time: round.time, previous, replicas, write: writeOf(round, { ...followUp, later: next }) };
  });
}

function silencesOf(record: DecisionRecord, { later, interval }: FollowUp): Outcome["silences"] {
  return later.flatMap((round, index) => {
    const { time } = later[index - 1] ?? record;
    return isOverdue(round.time - time, interval) ? { time, seconds: round.time - time } : [];
  });
}

export function outcomeOf(record: DecisionRecord, followUp: FollowUp): Outcome {
  const { later, events } = followUp;
  const write = writeOf(record, followUp);
  return {
    followed: (later.at(-1) ?? record).time - record.time,
    write,
    ready: write?.result === "took" ? readyOf(record, later) : null,
    check: checkOf(record, followUp),
    traffic: trafficOf(record, followUp),
    changes: changesOf(record, followUp),
    silences: silencesOf(record, followUp),
    events: events.map(({ time, event, text }) => ({ time, event, text })),
  };
}

const MAX_LISTED = 5;

/** Rounds jitter, and "5.01 s" would claim more than is known. */
export const roughly = (seconds: number): string => formatDuration(Number(seconds.toPrecision(2)));

function writeLines({ write }: Outcome): string[] {
  if (!write) return [];
  switch (write.result) {
    case "took":
      return [`the write took: the platform showed ${write.replicas} requested after ${roughly(write.after)}`];
    case "not-taken":
      return [
        `the write did not take: the platform showed ${write.replicas} requested after ${roughly(write.after)}; the daemon's log says why`,
      ];
    case "dry-run":
      return ["nothing was written, as this is a dry run"];
    case "too-early":
      return ["it is too early to say whether the write took"];
    case "unknown":
      return ["whether the write took cannot be known: no later count is recorded"];
  }
}

function readyLines({ ready }: Outcome, wanted: number): string[] {
  if (!ready) return [];
  const { isReached, after, replicas } = ready;
  if (replicas === null) return ["when the replicas became ready cannot be known: the platform did not say"];
  if (isReached) return [`${countOf(replicas, "replica")} ready after ${roughly(after)}`];
  return [`${countOf(replicas, "replica")} ready after ${roughly(after)}, not yet ${wanted}`];
}

function checkLines({ check }: Outcome, { decision: { predicted, replicas } }: DecisionRecord): string[] {
  if (!check || !predicted) return [];
  const horizon = formatDuration(predicted.horizon);
  switch (check.result) {
    case "measured": {
      const late = check.lateShare === null ? "an unknown share" : formatShare(check.lateShare);
      const measured = `${formatDuration(check.meanLatency)} and ${late} late`;
      return [`measured over those ${horizon}: ${measured}, against the predicted ${outlookText(predicted)}`];
    }
    case "other-count":
      return [
        `the prediction cannot be checked: it is for ${countOf(replicas, "replica")}, and the count was ${check.replicas} after ${roughly(check.after)}`,
      ];
    case "too-early":
      return [`it is too early to check the prediction, which covers ${horizon}`];
    case "unmeasured":
      return [`the prediction cannot be checked: no latency is recorded for all of its ${horizon}`];
  }
}

function verbOf(write: Outcome["write"]): string {
  if (write?.result === "dry-run") return "would have scaled";
  return write?.result === "not-taken" ? "tried in vain to scale" : "scaled";
}

function laterLines(outcome: Outcome, { time: since, decision }: DecisionRecord): string[] {
  const { check, traffic, changes, silences, events } = outcome;
  const isTrafficNews = traffic && check?.result !== "measured" && goesByLoad(decision);
  const all = [
    ...(isTrafficNews ? [{ time: since + traffic.after, text: trafficText(traffic) }] : []),
    ...changes.map(({ time, previous, replicas, write }) => ({
      time,
      text: `${verbOf(write)} from ${previous} to ${replicas}`,
    })),
    ...silences.map(({ time, seconds }) => ({
      time,
      text: `no round is recorded for ${roughly(seconds)}, as when the daemon is stopped`,
    })),
    ...events,
  ].sort((a, b) => a.time - b.time);
  const lines = all.slice(0, MAX_LISTED).map(({ time, text }) => `after ${roughly(time - since)}: ${text}`);
  return all.length > MAX_LISTED ? [...lines, `and ${all.length - MAX_LISTED} more`] : lines;
}

export function outcomeLines(record: DecisionRecord, outcome: Outcome, isGrowing: boolean): string[] {
  const { changes, followed } = outcome;
  const lines = [
    ...writeLines(outcome),
    ...readyLines(outcome, record.decision.replicas),
    ...checkLines(outcome, record),
    ...laterLines(outcome, record),
  ];
  if (followed > 0)
    return changes.length > 0 ? lines : [...lines, `no further change in the next ${roughly(followed)}`];
  if (!isGrowing) return [...lines, "the journal breaks off here, as it does when the daemon stops"];
  return lines.length > 0 ? lines : ["it is too early to say: this is the latest round"];
}
