// One decision and what came of it, as plain data. The route, the dashboard and `explain` all show this.
import type { TargetDecision } from "../../core/decision.ts";
import type { NodeObservation, TargetObservation } from "../../core/observation.ts";
import { countOf } from "../../util/format.ts";
import { type DecisionRecord, isChange } from "../journal/records.ts";
import { guardLines, predictionLines, proposalLines, recordedReason, seenLines } from "./decision-lines.ts";
import { type Outcome, outcomeOf, type Sequel } from "./outcome.ts";
import { outcomeLines, roughly } from "./outcome-lines.ts";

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

export interface Story extends Sequel {
  readonly record: DecisionRecord;
  readonly nodes: readonly NodeObservation[];
  readonly change: DecisionRecord | null;
  /** How far back a change was looked for. */
  readonly since: number;
  readonly gaps: readonly string[];
}

function headlineOf({ record: { target, decision }, dryRun }: Story, { write }: Outcome): string {
  const { previous, replicas } = decision;
  const count = countOf(replicas, "replica");
  if (previous === null) return `${target} was left alone, as its count could not be read`;
  if (previous === replicas) return `${target} stayed at ${count}`;
  const move = `${replicas > previous ? "up" : "down"} from ${previous} to ${count}`;
  if (write?.result === "not-taken") return `${target} was to be scaled ${move}, but the write did not take`;
  return dryRun ? `${target} would have been scaled ${move} (dry run)` : `${target} was scaled ${move}`;
}

function lastChangeLines({ record, change, since, dryRun }: Story): string[] {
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

export function explanationOf(story: Story): Explanation {
  const { record, nodes, change, dryRun, gaps } = story;
  const { target, time, observation, decision } = record;
  const outcome = outcomeOf(record, story);
  const sections = [
    { title: "What was seen", lines: seenLines(record, nodes, story.window) },
    { title: "What was proposed", lines: proposalLines(decision) },
    { title: "Which guard changed it", lines: guardLines(decision) },
    { title: "What was predicted", lines: predictionLines(record) },
    { title: "What then happened", lines: outcomeLines(record, outcome, story.isGrowing) },
    // Whoever looks at a hold most likely wants to know how the count came about.
    ...(isChange(decision) ? [] : [{ title: "The last change", lines: lastChangeLines(story) }]),
  ];
  const lastChange = change && {
    time: change.time,
    previous: change.decision.previous,
    replicas: change.decision.replicas,
    reason: recordedReason(change.decision),
  };
  const headline = headlineOf(story, outcome);
  return { target, time, headline, sections, dryRun, observation, decision, outcome, lastChange, gaps };
}
