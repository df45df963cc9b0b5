import { countOf } from "../../util/format.ts";
import type { Step } from "./step.ts";

/** The steps of one decision mode, by rising vehicle count. */
export interface Series {
  readonly decision: Step["decision"];
  readonly steps: readonly Step[];
}

export interface Verdict {
  readonly decision: Step["decision"];
  /** The largest count that held, if any did. */
  readonly largest: number | null;
  /** The smallest count above it that failed. Without one, the limit was not found. */
  readonly failsAt: number | null;
  readonly summary: string;
}

export function seriesOf(steps: readonly Step[]): Series[] {
  return [...new Set(steps.map(({ decision }) => decision))].map((decision) => ({
    decision,
    steps: steps.filter((step) => step.decision === decision),
  }));
}

export function verdictOf({ decision, steps }: Series): Verdict {
  const counts = (wanted: Step["outcome"]): number[] =>
    steps.filter(({ outcome }) => outcome === wanted).map(({ vehicles }) => vehicles);
  const [held, failed, unproven] = [counts("holds"), counts("fails"), counts("unproven")];
  const largest = held.at(-1) ?? null;
  const failsAt = failed.find((count) => count > (largest ?? 0)) ?? null;
  const failedBelow = failed.filter((count) => count < (largest ?? 0));

  const headline = (): string => {
    if (largest === null) return failsAt === null ? "no step proves anything" : "no count holds the objective";
    const vehicles = countOf(largest, "vehicle");
    if (held.length === steps.length) return `every count holds, up to ${vehicles}; the limit lies higher`;
    const above = failsAt === null ? "the limit was not found" : `${failsAt} fails`;
    return `the largest count that holds is ${vehicles}; ${above}`;
  };
  const summary = [
    headline(),
    ...(failedBelow.length > 0 ? [`smaller counts that fail: ${failedBelow.join(", ")}`] : []),
    ...(unproven.length > 0 ? [`unproven: ${unproven.join(", ")}`] : []),
  ].join("; ");
  return { decision, largest, failsAt, summary };
}
