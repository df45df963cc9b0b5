import { proposeFuzzy } from "../policies/fuzzy.ts";
import { proposeForGroup } from "../policies/group.ts";
import { analyse, type Turn } from "./analyse.ts";
import type { Decision, HoldProposal, Proposal, TargetDecision } from "./decision.ts";
import { applyGuards, boundGuards, type Guard, policyGuards } from "./guards.ts";
import { type Knowledge, knowledgeOf, type TargetKnowledge } from "./knowledge.ts";
import type { Observation, TargetObservation } from "./observation.ts";
import { type GroupMember, hasPolicy, type PolicyTarget, type Settings, type TargetSettings } from "./settings.ts";
import { stepDownGuard } from "./step-down.ts";

/** One target's part of a step. */
interface Subject<Target extends TargetSettings = TargetSettings> {
  readonly target: Target;
  readonly known: TargetKnowledge;
  readonly seen: TargetObservation | undefined;
}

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

function hold(subject: Subject, cause: HoldProposal["cause"]): TargetDecision {
  const { target, known, seen } = subject;
  const replicas = seen?.replicas ?? known.recent.decided ?? target.replicas.min;
  return conclude(subject, { kind: "hold", replicas, cause: seen ? cause : "no-observation" });
}

function decideByPolicy(subject: Subject<PolicyTarget>, turn: Turn): TargetDecision {
  const { target, known, seen } = subject;
  const { learned, recent } = known;
  const situation = analyse(target, known, seen, turn);
  if (!situation) return hold(subject, "unknown-load");
  const proposal = proposeFuzzy(learned.fuzzy, situation);
  const guards = policyGuards(recent, proposal.replicas, situation);
  const stepDown = stepDownGuard(recent, applyGuards(proposal.replicas, guards).replicas, situation);
  const decision = conclude(subject, proposal, [...guards, stepDown]);

  const { replicas, previous } = decision;
  const { predictor, traffic } = situation;
  if (previous !== null && replicas > previous) recent.increases.push({ replicas, age: 0 });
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
