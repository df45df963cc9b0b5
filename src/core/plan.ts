// The P of MAPE-K: what each policy proposes, and the guards that it runs under.

import { analyse, type Situation, type StepContext } from "./analyse.ts";
import type { HoldCause, Proposal } from "./decision.ts";
import { applyGuards, type Guard, policyGuards, predictiveGuards } from "./guards.ts";
import { type Recent, requestedOf, type TargetState } from "./knowledge.ts";
import type { TargetObservation } from "./observation.ts";
import { proposeFuzzy } from "./policies/fuzzy/policy.ts";
import { proposeFixed } from "./policies/peers/fixed.ts";
import { proposeHpa } from "./policies/peers/hpa.ts";
import { proposeKpa } from "./policies/peers/kpa.ts";
import { proposeOnAlert } from "./policies/peers/openfaas-alert.ts";
import type { Peer } from "./policies/peers/peer.ts";
import { proposePredictive } from "./policies/predictive/policy.ts";
import { emptyForecastState } from "./policies/predictive/state.ts";
import type { PolicyName, PolicyTarget, TargetSettings } from "./settings.ts";
import { stepDownGuard } from "./step-down.ts";

/** One target's part of a step. */
export interface TargetContext<Target extends TargetSettings = TargetSettings> {
  readonly target: Target;
  readonly state: TargetState;
  readonly observed: TargetObservation | undefined;
}

export interface Plan {
  readonly proposal: Proposal;
  /** The bounds come after these. */
  readonly guards: readonly Guard[];
  /** Null if the policy did without the analysis and the model. */
  readonly situation: Situation | null;
  /** The late requests a second to expect on so many replicas, where there is a model. */
  readonly lateOn?: ((replicas: number) => number) | undefined;
}

type Planner = (subject: TargetContext<PolicyTarget>, context: StepContext) => Plan | HoldCause;

export function holding({ target, state, observed }: TargetContext, cause: HoldCause): Plan {
  const replicas = requestedOf(state.recent, observed) ?? target.replicas.min;
  return {
    proposal: { kind: "hold", replicas, cause: observed ? cause : "no-observation" },
    guards: [],
    situation: null,
  };
}

function lateOnIn(situation: Situation | null): Plan["lateOn"] {
  const predictor = situation?.predictor;
  return predictor ? (replicas) => situation.traffic.rate * predictor.lateShareOn(replicas) : undefined;
}

function fuzzyPlan(state: TargetState, situation: Situation): Plan {
  const proposal = proposeFuzzy(state.learned.fuzzy, situation);
  const guards = policyGuards(state.recent, proposal.replicas, situation);
  const stepDown = stepDownGuard(state.recent, applyGuards(proposal.replicas, guards).replicas, situation);
  return { proposal, guards: [...guards, stepDown], situation, lateOn: lateOnIn(situation) };
}

const planFuzzy: Planner = ({ target, state, observed }, context) => {
  const situation = analyse(target, state, observed, context);
  return situation ? fuzzyPlan(state, situation) : "unknown-load";
};

/** One long reading moves a forecast far, and a low one may be a counter that was reset. So a fall must be seen twice. */
function confirmed(recent: Recent, observed: TargetObservation, { elapsed, window }: Situation): TargetObservation {
  const before = recent.lastRate;
  recent.lastRate = observed.rate ?? 0;
  return (observed.span || elapsed) >= window / 2 && recent.lastRate < before / 2
    ? { ...observed, rate: before }
    : observed;
}

const planPredictive: Planner = ({ target, state, observed }, context) => {
  const situation = analyse(target, state, observed, context);
  if (!situation || !observed) return "unknown-load";
  state.habits ??= emptyForecastState();
  const { learned, recent, habits } = state;
  const knowledge = { model: learned.model, budget: learned.budget, habits, working: recent.predictive };
  const proposed = proposePredictive(knowledge, confirmed(recent, observed, situation), situation, context);
  // Until a latency has shown what a replica can do there is no model, but the sets need none.
  if (!proposed) return fuzzyPlan(state, situation);
  return {
    proposal: proposed.proposal,
    lateOn: proposed.lateOn,
    guards: predictiveGuards(recent, situation),
    situation,
  };
};

function planAs(peer: Peer): Planner {
  return ({ target, state, observed }, context) => {
    const { recent } = state;
    const replicas = requestedOf(recent, observed) ?? target.replicas.min;
    const ready = Math.min(replicas, observed?.ready ?? replicas);
    // The peer and the analysis both see every step, a hold included, or their clocks would stop.
    const proposal = peer(recent.peer, { target, observed: observed ?? {}, elapsed: context.elapsed, replicas, ready });
    const situation = context.replay ? null : analyse(target, state, observed, context);
    if (!context.replay && !situation) return "unknown-load";
    if (typeof proposal === "string") return proposal;
    return {
      proposal,
      guards: situation ? policyGuards(recent, proposal.replicas, situation) : [],
      situation,
      lateOn: lateOnIn(situation),
    };
  };
}

const PLANNERS: Readonly<Record<PolicyName, Planner>> = {
  predictive: planPredictive,
  fuzzy: planFuzzy,
  hpa: planAs(proposeHpa),
  kpa: planAs(proposeKpa),
  "openfaas-alert": planAs(proposeOnAlert),
  fixed: planAs(proposeFixed),
};

export function planByPolicy(subject: TargetContext<PolicyTarget>, context: StepContext): Plan {
  const planned = PLANNERS[subject.target.policy](subject, context);
  return typeof planned === "string" ? holding(subject, planned) : planned;
}
