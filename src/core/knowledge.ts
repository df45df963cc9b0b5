// The K of MAPE-K: what the step knows of all targets, and how their history gets into it.
import type { Trace } from "../traces/trace.ts";
import { initialBudget } from "./budget.ts";
import { type Calibration, calibrate, emptyLoadHistogram, isUsable, recordLoad } from "./calibration.ts";
import { followSettings, refit } from "./model/estimator.ts";
import { addEvidence, isEmpty, isOutage, pointOf, windowsIn } from "./model/evidence.ts";
import type { ModelCache } from "./model/predictor.ts";
import { initialModel, windowOf } from "./model/service-model.ts";
import { emptyTable } from "./model/table.ts";
import type { TargetObservation } from "./observation.ts";
import { estimateLateShare } from "./outcomes.ts";
import { ALL_POLICIES, policyNamed } from "./policies/index.ts";
import { largeStateOf } from "./policies/policy.ts";
import type { PolicyTarget } from "./settings.ts";
import { initialRecent, type Learned, type TargetState } from "./state.ts";
import { emptyWindow, observe } from "./window.ts";

export interface Knowledge {
  /** The wall time of the previous observation. */
  time: number | null;
  /** Seconds for which some node has been slow, less some for the time since. */
  impairedFor: number;
  readonly targets: Map<string, TargetState>;
  readonly modelCache: ModelCache;
}

function initialLearned(): Learned {
  const policies = Object.fromEntries(
    ALL_POLICIES.flatMap(({ name, learned }) => (learned ? [[name, learned.initial()]] : [])),
  );
  return {
    calibration: null,
    loadHistogram: emptyLoadHistogram(),
    model: initialModel(),
    budget: initialBudget(),
    policies,
  };
}

function stateFrom(learned: Learned): TargetState {
  return { learned, recent: initialRecent(), large: {} };
}

export function createKnowledge(kept: Iterable<readonly [string, Learned]> = []): Knowledge {
  const targets = new Map(Array.from(kept, ([name, learned]) => [name, stateFrom(learned)]));
  return { time: null, impairedFor: 0, targets, modelCache: { table: emptyTable(), seed: 1 } };
}

export function knowledgeOf({ targets }: Knowledge, name: string): TargetState {
  let state = targets.get(name);
  if (!state) {
    state = stateFrom(initialLearned());
    targets.set(name, state);
  }
  return state;
}

/** For a target that is no longer watched. If it returns, it starts as after a restart, and not from a stale window. */
export function forgetRecent({ targets }: Knowledge, name: string): void {
  const state = targets.get(name);
  if (state) targets.set(name, { ...state, recent: initialRecent() });
}

/** Flat history counts as this many seconds of load seen, enough to start from and soon outweighed. */
const FLAT_HISTORY_WEIGHT = 3600;

/** Places a target's sets on new statistics. The shift is kept: it is in deviations, so it moves with them. */
export function adoptCalibration(knowledge: Knowledge, name: string, calibration: Calibration): void {
  const { learned } = knowledgeOf(knowledge, name);
  if (isUsable(calibration)) {
    learned.calibration = calibration;
    learned.loadHistogram = emptyLoadHistogram();
  } else if (!learned.calibration && learned.loadHistogram.seconds === 0) {
    recordLoad(
      learned.loadHistogram,
      calibration.median,
      Math.min(FLAT_HISTORY_WEIGHT, calibration.samples * calibration.step),
    );
  }
}

/** Whether it is worth fetching the target's load of the last days. */
export function usesPastLoad({ policy }: PolicyTarget): boolean {
  return policyNamed(policy).large?.addPastLoad !== undefined;
}

/** Gives a target's load of the last days to each policy that has a use for it. */
export function adoptPastLoad(knowledge: Knowledge, name: string, history: Trace): void {
  const state = knowledgeOf(knowledge, name);
  for (const policy of ALL_POLICIES) policy.large?.addPastLoad?.(largeStateOf(policy, state), history);
}

/** Windows of evidence, five minutes' worth, below which a target's past is worth fetching. */
const LITTLE_EVIDENCE = 15;

export function needsPastTraffic(knowledge: Knowledge, name: string): boolean {
  return windowsIn(knowledgeOf(knowledge, name).learned.model.evidence) < LITTLE_EVIDENCE;
}

/** Takes past spans, each on a steady count of `ready` replicas, as evidence of what a replica can do. */
export function adoptPastTraffic(
  knowledge: Knowledge,
  target: PolicyTarget,
  observations: readonly TargetObservation[],
): void {
  const { learned, recent } = knowledgeOf(knowledge, target.name);
  followSettings(learned.model, recent.tracking, target);
  const outages = observations.map((observed) => isOutage(observed, observed.span ?? 0));
  for (const [index, observed] of observations.entries()) {
    const { span: elapsed, ready } = observed;
    // An outage begins and ends within the spans beside it.
    if (!elapsed || !ready || outages[index - 1] || outages[index] || outages[index + 1]) continue;
    const lateShare = estimateLateShare(observed, target.slo.latency, elapsed) ?? observed.lateShare ?? null;
    const traffic = observe(emptyWindow(), elapsed, elapsed, { ...observed, lateShare });
    const window = windowOf(learned.model.replica);
    const point = traffic && pointOf({ traffic, elapsed, span: elapsed, window }, ready, target.slo.latency);
    if (point && !isEmpty(point)) addEvidence(learned.model.evidence, point);
  }
  refit(learned.model, recent.tracking, target, knowledge.modelCache.table);
}

/** Takes in a target's past load as its only history. */
export function adoptHistory(knowledge: Knowledge, name: string, history: Trace): void {
  const calibration = calibrate(history.rates, history.step);
  if (calibration) adoptCalibration(knowledge, name, calibration);
  adoptPastLoad(knowledge, name, history);
}
