import { proposeForGroup } from "../policies/group.ts";
import type { Turn } from "./analyse.ts";
import type { Decision, HoldCause, Proposal, TargetDecision } from "./decision.ts";
import { applyGuards, boundGuards, type Guard } from "./guards.ts";
import { type Knowledge, knowledgeOf } from "./knowledge.ts";
import type { Observation } from "./observation.ts";
import { PLANNERS, type Subject } from "./plan.ts";
import { type GroupMember, hasPolicy, type PolicyTarget, type Settings, type TargetSettings } from "./settings.ts";

/** Ticks of history for each second that passes: about 0.4 % of a core. */
const REHEARSAL_PACE = 200;

/** Applies the bounds after `guards`, and notes what was decided. */
function conclude(
  { target, known: { recent }, seen }: Subject,
  proposal: Proposal,
  guards: readonly Guard[] = [],
): TargetDecision {
  const previous = seen?.replicas ?? recent.decided;
  const { replicas, guards: changes } = applyGuards(proposal.replicas, [
    ...guards,
    ...boundGuards(target.replicas, seen),
  ]);
  // A decrease is complete at once, so only an increase makes the review wait for a new window.
  if (replicas > (previous ?? 0)) recent.steadyFor = 0;
  recent.decided = replicas;
  return { replicas, previous, traffic: null, proposal, guards: changes, predicted: null };
}

function hold(subject: Subject, cause: HoldCause): TargetDecision {
  const { target, known, seen } = subject;
  const replicas = seen?.replicas ?? known.recent.decided ?? target.replicas.min;
  return conclude(subject, { kind: "hold", replicas, cause: seen ? cause : "no-observation" });
}

function decideByPolicy(subject: Subject<PolicyTarget>, turn: Turn): TargetDecision {
  const plan = PLANNERS[subject.target.policy](subject, turn);
  if (typeof plan === "string") return hold(subject, plan);
  const decision = conclude(subject, plan.proposal, plan.guards);
  if (!plan.situation) return decision;

  const { replicas, previous } = decision;
  const { traffic } = plan.situation;
  if (previous !== null && replicas > previous) subject.known.recent.increases.push({ replicas, age: 0 });
  const predictor = turn.replay ? null : plan.situation.predictor;
  const predicted = predictor && (replicas === previous ? predictor.unchanged() : predictor.change(replicas));
  return { ...decision, traffic, predicted };
}

function decideInGroup(
  subject: Subject<GroupMember>,
  settings: Settings,
  leading: TargetDecision | undefined,
): TargetDecision {
  const leader = settings.targets.find(({ name }) => name === subject.target.group.leader);
  if (!subject.seen || !leader || !leading || leading.proposal.kind === "hold") return hold(subject, "leader-holds");
  return conclude(subject, proposeForGroup(subject.target, leader.replicas, leading.replicas));
}

function elapsedSince(previous: number | null, { time, elapsed }: Observation, interval: number): number {
  const seconds = elapsed ?? time - (previous ?? time);
  return seconds > 0 ? seconds : interval;
}

/**
 * One turn of the loop for all targets: analyse, plan, guard, predict. It does no I/O and reads no clock, so the same
 * observations always give the same decisions. `knowledge` is updated in place.
 */
export function step(
  settings: Settings,
  knowledge: Knowledge,
  observation: Observation,
): { knowledge: Knowledge; decision: Decision } {
  const turn = {
    workshop: knowledge.workshop,
    elapsed: elapsedSince(knowledge.time, observation, settings.interval),
    window: settings.window,
    replay: settings.replay ?? false,
    time: observation.time,
    interval: settings.interval,
    rehearsalTicks: Math.ceil(REHEARSAL_PACE * Math.min(5, settings.interval)),
  };
  knowledge.time = observation.time;
  const subjectOf = <Target extends TargetSettings>(target: Target): Subject<Target> => ({
    target,
    known: knowledgeOf(knowledge, target.name),
    seen: observation.targets.get(target.name),
  });

  const targets = new Map<string, TargetDecision>();
  for (const target of settings.targets) {
    if (hasPolicy(target)) targets.set(target.name, decideByPolicy(subjectOf(target), turn));
  }
  for (const target of settings.targets) {
    if (!hasPolicy(target))
      targets.set(target.name, decideInGroup(subjectOf(target), settings, targets.get(target.group.leader)));
  }
  return { knowledge, decision: { time: observation.time, targets } };
}
