// The result for a person to read.
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import { LATE_ALLOWANCE, MARKS, type Step } from "./step.ts";
import { seriesOf, verdictOf } from "./verdict.ts";

const shown = (value: number | null, format: (value: number) => string): string =>
  value === null ? "–" : format(value);
const modeOf = ({ decision }: Pick<Step, "decision">): string => decision ?? "unknown";
const outcomeOf = ({ outcome, marks }: Step): string =>
  marks.length > 0 ? `${outcome} (${marks.join(", ")})` : outcome;

export function stepLine(step: Step): string {
  const facts = `roundtrip ${shown(step.roundtrip, formatDuration)} at scale ${shown(step.replicas, String)}`;
  return `${countOf(step.vehicles, "vehicle")}, decision ${modeOf(step)}: ${facts}, ${outcomeOf(step)}`;
}

export function tableOf(steps: readonly Step[]): string[][] {
  return [
    ["decision", "vehicles", "roundtrip", "p99", "invocation", "CPU", "memory", "scale", "late", "outcome"],
    ...steps.map((step) => [
      modeOf(step),
      String(step.vehicles),
      ...[step.roundtrip, step.roundtripP99, step.invocation].map((seconds) => shown(seconds, formatDuration)),
      ...[step.cpu, step.memory].map((share) => shown(share, formatShare)),
      shown(step.replicas, String),
      shown(step.lateShare, formatShare),
      outcomeOf(step),
    ]),
  ];
}

/** What goes below the table. */
export function conclusionOf(steps: readonly Step[], objective: number): string[] {
  const marks = new Set(steps.flatMap((step) => step.marks));
  return [
    ...Array.from(marks, (mark) => `${mark}: ${MARKS[mark]}.`),
    `A count holds if ${formatShare(1 - LATE_ALLOWANCE)} of its messages are answered within ${formatDuration(objective)} and the backlog does not grow.`,
    ...seriesOf(steps).map((series) => `Decision ${modeOf(series)}: ${verdictOf(series).summary}.`),
  ];
}
