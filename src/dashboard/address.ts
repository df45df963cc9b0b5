// What the page shows, as the fragment of its address: #target=NAME&span=day&at=SECONDS&rate=R&replicas=N
import type { Span } from "../daemon/api/history.ts";

/** As it was typed. The daemon judges it. */
export type Question = Readonly<Record<"rate" | "replicas", string>>;

export interface View {
  /** Null is the first. */
  readonly target: string | null;
  readonly span: Span;
  /** The time whose explanation is open. */
  readonly at: number | null;
  readonly question: Question | null;
}

/** A date cannot hold thirteen digits of seconds, and the daemon takes no exponent. */
const SECONDS = /^[1-9]\d{0,11}(\.\d+)?$/;

/** A part that makes no sense is left out, and the rest still holds. */
export function viewOf(fragment: string): View {
  const parts = new URLSearchParams(fragment.slice(1));
  const [at, rate, replicas] = [parts.get("at") ?? "", parts.get("rate"), parts.get("replicas")];
  return {
    target: parts.get("target") || null,
    span: parts.get("span") === "day" ? "day" : "recent",
    at: SECONDS.test(at) ? Number(at) : null,
    question: rate === null || replicas === null ? null : { rate, replicas },
  };
}

export function linkTo({ target, span, at, question }: View): string {
  const parts = {
    ...(target !== null && { target }),
    ...(span !== "recent" && { span }),
    ...(at !== null && { at: String(at) }),
    ...question,
  };
  return `#${new URLSearchParams(parts)}`;
}
