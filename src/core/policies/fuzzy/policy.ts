// The controller of Gand et al.: fuzzy inference on the load, with the sets shifted against the roundtrip objective.

import * as z from "zod";
import { countOf, formatDuration, formatNumber, formatShare } from "../../../util/format.ts";
import { DURATION_HINT, parseDuration } from "../../../util/time.ts";
import { parsed } from "../../../util/values.ts";
import type { Situation } from "../../analyse.ts";
import { type FuzzySets, SPREAD, setsOf } from "../../calibration.ts";
import type { Proposal } from "../../decision.ts";
import { applyGuards, type Guard, stabilisingGuards } from "../../guards.ts";
import type { Predictor } from "../../model/predictor.ts";
import { hasLasted, type SteadyWindow } from "../../window.ts";
import type { Policy, PolicyTypes } from "../policy.ts";
import { type Peak, recordPeak, scaleKept } from "./hysteresis.ts";
import { clampShift, globalScale, levelAt } from "./inference.ts";
import { isBroken, judge, latencyOf, type Verdict, type VerdictMemory } from "./verdict.ts";

const calmPeriod = parsed(`${DURATION_HINT}, or never`, (text) => (text === "never" ? Infinity : parseDuration(text)));

const schema = z.strictObject({
  /** The paper's controller has no such check. */
  checkStepDown: z.boolean().default(true).describe("Refuse a decrease that is predicted to break the objective."),
  /** The paper's A. */
  adjustmentFactor: z
    .number()
    .min(0)
    .max(4)
    .default(0.1)
    .describe("How far one adaptation shifts the sets, in deviations; 0 switches adaptation off."),
  /** Infinity is the paper's rule. */
  calmPeriod: calmPeriod
    .prefault("1h")
    .describe(
      `The time without a violation after which the sets may shift right again. It takes ${DURATION_HINT}, or never.`,
    ),
});
type FuzzySettings = Readonly<z.output<typeof schema>>;

interface FuzzyProposal extends Proposal {
  readonly kind: "fuzzy";
  readonly rate: number;
  /** The share of the replica range that the rate calls for. */
  readonly level: number;
  readonly shift: number;
  readonly sets: FuzzySets;
  readonly provisional: boolean;
  /** Present where it was refusals that moved the sets. */
  readonly refusedShare?: number;
}

const shiftState = z.object({
  /** In deviations, negative to the left. */
  shift: z.number(),
  /** The shift when the present run of violations began, to return to if more replicas turn out not to help. */
  shiftBeforeViolation: z.number().nullable(),
  /** Seconds observed since the last violation. Null while the sets are free to shift right. */
  calmFor: z.number().min(0).nullable(),
});
type ShiftState = z.output<typeof shiftState>;

interface FuzzyRecent extends VerdictMemory {
  /** Seconds until a decrease that was simulated and refused is looked at again. */
  refusedFor: number;
  peaks: readonly Peak[];
}

interface FuzzyTypes extends PolicyTypes {
  readonly settings: { readonly fuzzy: FuzzySettings };
  readonly learned: ShiftState;
  readonly recent: FuzzyRecent;
  readonly proposal: FuzzyProposal;
}

interface Tuning extends FuzzySettings {
  /** The target's model, where it may overrule the sets. */
  readonly checker: Predictor | null;
}

/** The shift that a steady window calls for. A shift that could not change the count now would only wind up, so there is none. */
function adapt(
  state: ShiftState,
  verdict: Verdict,
  steady: SteadyWindow,
  situation: Situation,
  { adjustmentFactor, checker }: Tuning,
): number {
  const { target, ceiling, futile, placement } = situation;
  if (verdict === "unclear") return state.shift;
  if (verdict === "holds") {
    state.shiftBeforeViolation = null;
    const mayShift =
      state.calmFor === null &&
      steady.replicas > target.replicas.min &&
      // Calm on replicas that are left from a peak says nothing for the sets, which give this load fewer.
      steady.replicas <= scaleKept(situation, state.shift, steady.rate);
    // Shifting towards a decrease that would be refused only leaves too few replicas when the load next rises.
    return state.shift + (mayShift && (checker?.holds(steady.replicas - 1) ?? true) ? adjustmentFactor : 0);
  }
  state.calmFor = 0;
  state.shiftBeforeViolation ??= state.shift;
  if (futile) return state.shiftBeforeViolation;
  if (verdict === "draining" || steady.replicas >= ceiling || adjustmentFactor === 0) return state.shift;
  // Below the low centre a shift changes nothing, so the sets are first brought to the load.
  return Math.min(state.shift, (steady.rate - placement.median) / placement.stddev + SPREAD) - adjustmentFactor;
}

function propose(state: ShiftState, recent: FuzzyRecent, situation: Situation, tuning: Tuning): FuzzyProposal {
  const { target, placement, provisional, steady, traffic, elapsed } = situation;
  if (state.calmFor !== null) {
    state.calmFor = hasLasted(state.calmFor + elapsed, tuning.calmPeriod) ? null : state.calmFor + elapsed;
  }
  // A new calibration may have moved the limits.
  const before = clampShift(placement, state.shift);
  state.shift = before;
  const verdict = steady && judge(recent, steady, situation);
  const shift = steady && verdict ? clampShift(placement, adapt(state, verdict, steady, situation, tuning)) : before;
  state.shift = shift;

  const level = levelAt(placement, shift, traffic.rate);
  const proposal: FuzzyProposal = {
    kind: "fuzzy",
    replicas: globalScale(level, target.replicas),
    rate: traffic.rate,
    level,
    shift,
    sets: setsOf(placement, shift),
    provisional,
  };
  if (!steady || shift === before) return proposal;
  const direction = shift < before ? "left" : "right";
  return {
    ...proposal,
    adaptation: { direction, latency: latencyOf(steady), objective: target.slo.latency },
    ...(verdict === "refusing" && { refusedShare: steady.refusedShare ?? 0 }),
  };
}

/** The guard that all policies share goes by the mean latency, which refusals and quick failures lower. */
function brokenGuard({ traffic, target, replicas, futile }: Situation): Guard {
  return { code: "objective-broken", atLeast: isBroken(traffic, target.slo) && !futile ? replicas : null };
}

/** Keeps the replicas that the highest recent load calls for. It goes by the present sets, so a shift acts at once. */
function hysteresisGuard({ peaks }: FuzzyRecent, proposal: FuzzyProposal, situation: Situation): Guard<string> {
  const code = "hysteresis";
  const { replicas, futile } = situation;
  if (replicas === null || proposal.replicas >= replicas || futile) return { code };
  return { code, atLeast: Math.min(replicas, scaleKept(situation, proposal.shift, peaks[0]?.rate ?? proposal.rate)) };
}

/** A run from the live state is costly, and repeating it at every step would pass a decrease on its luckiest draw. */
const WINDOWS_AFTER_REFUSAL = 3;
/** As a share of the replicas. */
const TRIAL_STEP = 0.1;

/**
 * Cuts a decrease short at the fewest replicas that the table says will do, and refuses it altogether if a run from
 * the live state says otherwise.
 */
function stepDownGuard(
  recent: FuzzyRecent,
  proposed: number,
  { replicas, elapsed, window, futile, traffic, curves }: Situation,
  { checker }: Tuning,
): Guard<string> {
  const code = "predicted-violation";
  recent.refusedFor = Math.max(0, recent.refusedFor - elapsed);
  // Replicas that have been found not to help are beyond the model, which knows only queues.
  if (!checker || replicas === null || proposed >= replicas || futile) return { code };
  // The sets would not undo a step that only makes too many late. So where the model is a guess, steps are small.
  const isTrial = curves?.replica.capacityRange.high === null && (traffic.lateShare ?? 0) > 0;
  const least = isTrial ? Math.max(proposed, replicas - Math.max(1, Math.floor(TRIAL_STEP * replicas))) : proposed;
  const fewest = recent.refusedFor > 0 ? replicas : checker.fewestHolding(least, replicas);
  const unforeseen = Math.max(0, (traffic.lateShare ?? 0) - checker.lateShareOn(replicas));
  if (fewest === replicas || checker.breaks({ meanLatency: 0, lateShare: checker.lateShareOn(fewest) + unforeseen }))
    return { code, atLeast: replicas };
  const isRefused = checker.breaks(checker.after(fewest));
  recent.refusedFor = isRefused ? WINDOWS_AFTER_REFUSAL * window : isTrial ? window : 0;
  return { code, atLeast: isRefused ? replicas : fewest };
}

function reason({ rate, sets, replicas, shift, provisional, adaptation, refusedShare }: FuzzyProposal): string {
  const deviations = (rate - sets.average.mean) / sets.average.sigma;
  const nearest = Math.abs(deviations) <= SPREAD / 2 ? "average" : deviations < 0 ? "low" : "high";
  const load = `${formatNumber(rate)}/s is ${rate > 0 ? nearest : "no"} load${provisional ? " (no history yet)" : ""}`;
  const inference = `${load} and calls for ${countOf(replicas, "replica")}`;
  if (!adaptation) return inference;
  const { latency, objective, direction } = adaptation;
  const evidence = refusedShare
    ? `${formatShare(refusedShare)} refused`
    : `${formatDuration(latency)} against the objective of ${formatDuration(objective)}`;
  return `${inference}; ${evidence} shifted the sets ${direction} to ${formatNumber(shift)} σ`;
}

export const fuzzy: Policy<FuzzyTypes> = {
  name: "fuzzy",
  summary: "ours, by rules",
  settings: { shape: { fuzzy: schema.prefault({}).describe("Settings of the fuzzy policy.") } },
  learned: {
    key: "fuzzy",
    schema: shiftState,
    initial: () => ({ shift: 0, shiftBeforeViolation: null, calmFor: null }),
    significantPart: ({ shift }) => shift,
  },
  initialRecent: () => ({ refusedFor: 0, peaks: [], isDraining: false, judgedOn: null, excessRefusals: 0 }),
  plan({ target, state, learned, recent, situation }) {
    if (!situation) return "unknown-load";
    const tuning = { checker: target.fuzzy.checkStepDown ? situation.predictor : null, ...target.fuzzy };
    const proposal = propose(learned, recent, situation, tuning);
    recent.peaks = recordPeak(recent.peaks, situation);
    const guards = [
      ...stabilisingGuards(state.recent, proposal.replicas, situation),
      brokenGuard(situation),
      hysteresisGuard(recent, proposal, situation),
    ];
    const stepDown = stepDownGuard(recent, applyGuards(proposal.replicas, guards).replicas, situation, tuning);
    return { proposal, guards: [...guards, stepDown] };
  },
  reason,
  guardWording: {
    hysteresis: (replicas) => `keeping ${replicas} until the load has clearly fallen`,
    "predicted-violation": (replicas) => `keeping ${replicas}, as fewer are predicted to break the objective`,
  },
};
