// The P of MAPE-K: what each policy proposes, and the guards that it runs under.

import { analyse } from "./analyse.ts";
import type { HoldCause, Proposal } from "./decision.ts";
import { applyGuards, type Guard, policyGuards, predictiveGuards } from "./guards.ts";
import { type Recent, requestedOf, type TargetKnowledge } from "./knowledge.ts";
import type { TargetObservation } from "./observation.ts";
import { proposeFuzzy } from "./policies/fuzzy/policy.ts";
import { proposeFixed } from "./policies/peers/fixed.ts";
import { proposeHpa } from "./policies/peers/hpa.ts";
import { proposeKpa } from "./policies/peers/kpa.ts";
import { proposeOnAlert } from "./policies/peers/openfaas-alert.ts";
import type { Peer } from "./policies/peers/peer.ts";
import { emptyHabits } from "./policies/predictive/knowledge.ts";
import { proposePredictive } from "./policies/predictive/policy.ts";
import type { Situation, Turn } from "./policies/situation.ts";
import type { PolicyName, PolicyTarget, TargetSettings } from "./settings.ts";
import { stepDownGuard } from "./step-down.ts";

/** One target's part of a step. */
export interface Subject<Target extends TargetSettings = TargetSettings> {
  readonly target: Target;
  readonly known: TargetKnowledge;
  readonly seen: TargetObservation | undefined;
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

type Planner = (subject: Subject<PolicyTarget>, turn: Turn) => Plan | HoldCause;

export function holding({ target, known, seen }: Subject, cause: HoldCause): Plan {
  const replicas = requestedOf(known.recent, seen) ?? target.replicas.min;
  return { proposal: { kind: "hold", replicas, cause: seen ? cause : "no-observation" }, guards: [], situation: null };
}

function lateOnIn(situation: Situation | null): Plan["lateOn"] {
  const predictor = situation?.predictor;
  return predictor ? (replicas) => situation.traffic.rate * predictor.lateShareOn(replicas) : undefined;
}

function fuzzyPlan(known: TargetKnowledge, situation: Situation): Plan {
  const proposal = proposeFuzzy(known.learned.fuzzy, situation);
  const guards = policyGuards(known.recent, proposal.replicas, situation);
  const stepDown = stepDownGuard(known.recent, applyGuards(proposal.replicas, guards).replicas, situation);
  return { proposal, guards: [...guards, stepDown], situation, lateOn: lateOnIn(situation) };
}

const planFuzzy: Planner = ({ target, known, seen }, turn) => {
  const situation = analyse(target, known, seen, turn);
  return situation ? fuzzyPlan(known, situation) : "unknown-load";
};

/** One long reading moves a forecast far, and a low one may be a counter that was reset. So a fall must be seen twice. */
function confirmed(recent: Recent, seen: TargetObservation, { elapsed, window }: Situation): TargetObservation {
  const before = recent.lastRate;
  recent.lastRate = seen.rate ?? 0;
  return (seen.span || elapsed) >= window / 2 && recent.lastRate < before / 2 ? { ...seen, rate: before } : seen;
}

const planPredictive: Planner = ({ target, known, seen }, turn) => {
  const situation = analyse(target, known, seen, turn);
  if (!situation || !seen) return "unknown-load";
  known.habits ??= emptyHabits();
  const { learned, recent, habits } = known;
  const knowledge = { plant: learned.plant, budget: learned.budget, habits, working: recent.predictive };
  const proposed = proposePredictive(knowledge, confirmed(recent, seen, situation), situation, turn);
  // Until a latency has shown what a replica can do there is no model, but the sets need none.
  if (!proposed) return fuzzyPlan(known, situation);
  return {
    proposal: proposed.proposal,
    lateOn: proposed.lateOn,
    guards: predictiveGuards(recent, situation),
    situation,
  };
};

function planAs(peer: Peer): Planner {
  return ({ target, known, seen }, turn) => {
    const { recent } = known;
    const replicas = requestedOf(recent, seen) ?? target.replicas.min;
    const ready = Math.min(replicas, seen?.ready ?? replicas);
    // The peer and the analysis both see every step, a hold included, or their clocks would stop.
    const proposal = peer(recent.peer, { target, seen: seen ?? {}, elapsed: turn.elapsed, replicas, ready });
    const situation = turn.replay ? null : analyse(target, known, seen, turn);
    if (!turn.replay && !situation) return "unknown-load";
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

export function planByPolicy(subject: Subject<PolicyTarget>, turn: Turn): Plan {
  const planned = PLANNERS[subject.target.policy](subject, turn);
  return typeof planned === "string" ? holding(subject, planned) : planned;
}
