import { proposeFuzzy } from "../policies/fuzzy.ts";
import { proposeForGroup } from "../policies/group.ts";
import { analyse, type Timing } from "./analyse.ts";
import type { Decision, HoldProposal, Proposal, TargetDecision } from "./decision.ts";
import { applyGuards, boundGuards, type Guard, policyGuards } from "./guards.ts";
import { type Knowledge, knowledgeOf, type TargetKnowledge } from "./knowledge.ts";
import type { Observation, TargetObservation, Traffic } from "./observation.ts";
import { type GroupMember, hasPolicy, type PolicyTarget, type Settings, type TargetSettings } from "./settings.ts";

/** One target's part of a step. */
interface Subject<Target extends TargetSettings = TargetSettings> {
  readonly target: Target;
  readonly known: TargetKnowledge;
  readonly seen: TargetObservation | undefined;
}

function conclude(
  { target, known: { recent }, seen }: Subject,
  proposal: Proposal,
  traffic: Traffic | null = null,
  guards: readonly Guard[] = [],
): TargetDecision {
  const previous = seen?.replicas ?? recent.decided;
  const guarded = applyGuards(proposal.replicas, [...guards, ...boundGuards(target.replicas, seen)]);
  // A decrease is complete at once, so only an increase makes the review wait for a new window.
  if (guarded.replicas > (previous ?? 0)) recent.steadyFor = 0;
  recent.decided = guarded.replicas;
  return { replicas: guarded.replicas, previous, traffic, proposal, guards: guarded.guards };
}

function hold(subject: Subject, cause: HoldProposal["cause"]): TargetDecision {
  const { target, known, seen } = subject;
  const replicas = seen?.replicas ?? known.recent.decided ?? target.replicas.min;
  return conclude(subject, { kind: "hold", replicas, cause: seen ? cause : "no-observation" });
}

function decideByPolicy(subject: Subject<PolicyTarget>, timing: Timing): TargetDecision {
  const { target, known, seen } = subject;
  const situation = analyse(target, known, seen, timing);
  if (!situation) return hold(subject, "unknown-load");
  const proposal = proposeFuzzy(known.learned.fuzzy, situation);
  return conclude(subject, proposal, situation.traffic, policyGuards(known.recent, proposal.replicas, situation));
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
 * One turn of the loop for all targets: analyse, plan, guard. It does no I/O and reads no clock, so the same
 * observations always give the same decisions. `knowledge` is updated in place.
 */
export function step(
  settings: Settings,
  knowledge: Knowledge,
  observation: Observation,
): { knowledge: Knowledge; decision: Decision } {
  const timing = { elapsed: elapsedSince(knowledge.time, observation, settings.interval), window: settings.window };
  knowledge.time = observation.time;
  const subjectOf = <Target extends TargetSettings>(target: Target): Subject<Target> => ({
    target,
    known: knowledgeOf(knowledge, target.name),
    seen: observation.targets.get(target.name),
  });

  const targets = new Map<string, TargetDecision>();
  for (const target of settings.targets) {
    if (hasPolicy(target)) targets.set(target.name, decideByPolicy(subjectOf(target), timing));
  }
  for (const target of settings.targets) {
    if (!hasPolicy(target))
      targets.set(target.name, decideInGroup(subjectOf(target), settings, targets.get(target.group.leader)));
  }
  return { knowledge, decision: { time: observation.time, targets } };
}
