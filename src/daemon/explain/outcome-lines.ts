// An outcome in words. Times count from the decision, so the words hold in any time zone.
import { outlookText } from "../../core/reason.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import type { DecisionRecord } from "../journal/records.ts";
import { goesByLoad, trafficText } from "./decision-lines.ts";
import type { Outcome } from "./outcome.ts";

const MOST_LISTED = 5;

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
  const lines = all.slice(0, MOST_LISTED).map(({ time, text }) => `after ${roughly(time - since)}: ${text}`);
  return all.length > MOST_LISTED ? [...lines, `and ${all.length - MOST_LISTED} more`] : lines;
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
