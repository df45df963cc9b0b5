// A call that fails counts as late, and no replica mends it. So failures bound the attainment that can be held.
import { countOf, formatShare } from "../../util/format.ts";
import { ATTAINMENT, type Endings, MIN_CALLS, periodOf, type Suggestion } from "./objective.ts";

export interface AttainmentProposal {
  /** Left out where the default will do, and nothing is to be said of it. */
  readonly attainment?: Suggestion;
  /** For the output, where the failures or refusals take much of the default's error budget. */
  readonly warning?: string;
  /** Why no objective is of use. */
  readonly exclusion?: string;
}

const BUDGET = 1 - ATTAINMENT;
/** Failures up to this leave the default enough of its budget for slow calls. */
const TOLERATED = BUDGET / 2;
const WORTH_MENTIONING = BUDGET / 10;
/** The share of failures varies from day to day. */
const HEADROOM = 1.5;
const MIN_ATTAINMENT = 0.5;

export function attainmentFor(endings: Endings | undefined): AttainmentProposal {
  if (!endings) return {};
  const { calls, failedShare, refusedShare, span } = endings;
  if (failedShare + refusedShare < WORTH_MENTIONING) return {};
  const ends = [
    ...(failedShare > 0 ? [`${formatShare(failedShare)} failed`] : []),
    ...(refusedShare > 0 ? [`${formatShare(refusedShare)} were refused`] : []),
  ];
  const fact = `of ${countOf(Math.round(calls), "call")} ${periodOf(span)}, ${ends.join(" and ")}`;
  const usual = formatShare(ATTAINMENT);

  if (failedShare <= TOLERATED) {
    const attainment = { value: ATTAINMENT, origin: `the default; ${fact}, and those count as late` };
    if (failedShare + refusedShare <= TOLERATED) return { attainment };
    const warning = `${fact}; ${usual} in time can be held only if more replicas end the refusals (HTTP 429 or 503)`;
    return { attainment: { value: ATTAINMENT, origin: warning }, warning };
  }

  // In whole percent. The small term keeps 0.96 from being rounded down as 0.95999….
  const holdable = Math.floor(100 * (ATTAINMENT - HEADROOM * failedShare) + 1e-6) / 100;
  const isGuess = calls < MIN_CALLS;
  if (holdable < MIN_ATTAINMENT && !isGuess)
    return {
      exclusion: `${formatShare(failedShare)} of its calls fail`,
      warning: `${fact}; it is left out, since no replica count mends a call that fails`,
    };
  const value = Math.max(MIN_ATTAINMENT, holdable);
  const rule =
    value === holdable
      ? `this leaves room for half as many failures again, and ${formatShare(BUDGET)} for slow calls`
      : "even this is missed if that goes on";
  return {
    attainment: { value, origin: `${isGuess ? "guess, from so few: " : ""}${fact}, and those count as late; ${rule}` },
    warning: `${fact}; no replica count mends a call that fails, so slo.attainment is ${formatShare(value)} and not ${usual}; raise it once the failures have ended`,
  };
}
