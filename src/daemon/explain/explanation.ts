// One decision and what came of it, as plain data. The route, the dashboard and `explain` all show this.
import type { TargetDecision } from "../../core/decision.ts";
import type { NodeObservation, TargetObservation } from "../../core/observation.ts";
import { isOverdue } from "../../core/settings.ts";
import { countOf } from "../../util/format.ts";
import { noSuch } from "../../util/suggest.ts";
import type { Journal } from "../journal/journal.ts";
import { type DecisionRecord, isChange } from "../journal/records.ts";
import { recordsAround, searchBack } from "../journal/search.ts";
import { segmentPaths } from "../journal/segments.ts";
import { guardLines, predictionLines, proposalLines, recordedReason, seenLines, whyLines } from "./decision-lines.ts";
import { type FollowUp, type Outcome, outcomeLines, outcomeOf, roughly } from "./outcome.ts";

export interface Section {
  readonly title: string;
  readonly lines: readonly string[];
}

export interface Explanation {
  readonly target: string;
  /** Of the decision, in seconds since 1970. */
  readonly time: number;
  readonly headline: string;
  readonly sections: readonly Section[];
  readonly dryRun: boolean;
  readonly observation: TargetObservation | null;
  readonly decision: TargetDecision;
  readonly outcome: Outcome;
  /** The last decision up to this one that changed the count, if one was found. */
  readonly lastChange: {
    readonly time: number;
    readonly previous: number | null;
    readonly replicas: number;
    readonly reason: string;
  } | null;
  /** What could not be read of the journal. */
  readonly gaps: readonly string[];
}

export interface Evidence extends FollowUp {
  readonly record: DecisionRecord;
  readonly nodes: readonly NodeObservation[];
  readonly change: DecisionRecord | null;
  /** How far back a change was looked for. */
  readonly since: number;
  readonly gaps: readonly string[];
}

function headlineOf({ record: { target, decision }, dryRun }: Evidence, { write }: Outcome): string {
  const { previous, replicas } = decision;
  const count = countOf(replicas, "replica");
  if (previous === null) return `${target} was left alone, as its count could not be read`;
  if (previous === replicas) return `${target} stayed at ${count}`;
  const move = `${replicas > previous ? "up" : "down"} from ${previous} to ${count}`;
  if (write?.result === "not-taken") return `${target} was to be scaled ${move}, but the write did not take`;
  return dryRun ? `${target} would have been scaled ${move} (dry run)` : `${target} was scaled ${move}`;
}

function lastChangeLines({ record, change, since, dryRun }: Evidence): string[] {
  if (!change) return [since < record.time ? `none in the ${roughly(record.time - since)} before` : "none is recorded"];
  const { previous, replicas } = change.decision;
  const now = record.decision.previous;
  return [
    `${roughly(record.time - change.time)} earlier, from ${previous} to ${replicas}${dryRun ? " (dry run)" : ""}`,
    ...recordedReason(change.decision).split("; "),
    ...(dryRun || now === null || now === replicas
      ? []
      : [`the count is ${now} all the same: the write did not take, or something else has set it since`]),
  ];
}

export function explanationOf(evidence: Evidence): Explanation {
  const { record, nodes, change, dryRun, gaps } = evidence;
  const { target, time, observation, decision } = record;
  const outcome = outcomeOf(record, evidence);
  const sections = [
    { title: "Why", lines: whyLines(decision) },
    { title: "What was seen", lines: seenLines(record, nodes, evidence.window) },
    { title: "What was proposed", lines: proposalLines(decision) },
    { title: "Which guard changed it", lines: guardLines(decision) },
    { title: "What was predicted", lines: predictionLines(record) },
    { title: "What then happened", lines: outcomeLines(record, outcome, evidence.isGrowing) },
    // Whoever looks at a hold most likely wants to know how the count came about.
    ...(isChange(decision) ? [] : [{ title: "The last change", lines: lastChangeLines(evidence) }]),
  ];
  const lastChange = change && {
    time: change.time,
    previous: change.decision.previous,
    replicas: change.decision.replicas,
    reason: recordedReason(change.decision),
  };
  const headline = headlineOf(evidence, outcome);
  return { target, time, headline, sections, dryRun, observation, decision, outcome, lastChange, gaps };
}

export interface Source {
  readonly journal: Pick<Journal, "latest" | "around">;
  readonly window: number;
  readonly interval: number;
  readonly dryRun: boolean;
  /** The wall time, if the daemon is running. */
  readonly now: number | null;
}

/** Seconds for which a decision is followed: time for a Pi to pull an image and start it. */
const FOLLOWED = 300;

export function journalOnDisk(directory: string): Source["journal"] {
  return {
    latest: async (target, time) => searchBack(await segmentPaths(directory), [], target, time),
    around: (question) => recordsAround(directory, question),
  };
}

/** Explains the target's last decision up to `time`. Null if none is recorded. */
export async function lookUp(source: Source, target: string, time: number): Promise<Explanation | null> {
  const { journal, window, interval, dryRun, now } = source;
  const { decision: record, change, since, gaps } = await journal.latest(target, time);
  if (!record) return null;
  const after = Math.max(FOLLOWED, (record.decision.predicted?.horizon ?? 0) + 2 * window);
  const around = await journal.around({ target, time: record.time, after });
  const { nodes, later, events } = around;
  const isGrowing = now !== null && !isOverdue(now - (later.at(-1) ?? record).time, interval);
  return explanationOf({
    record,
    nodes,
    change,
    since: since ?? record.time,
    later,
    events,
    window,
    interval,
    dryRun,
    isGrowing,
    gaps: [...new Set([...gaps, ...around.gaps])],
  });
}

/** Why `lookUp` found nothing, given the names of the targets. */
export function whyUnexplained(target: string, names: readonly string[]): string {
  if (names.includes(target)) return `no decision about ${target} is recorded up to that time`;
  return noSuch("target", target, names);
}
