import { boundsOf } from "./bounds.ts";
import { nodesFor, poolsOf } from "./capacity.ts";
import type { Decision, GuardCode, TargetDecision } from "./decision.ts";
import { type Draft, draftOf } from "./draft.ts";
import { planAsFollower } from "./followers.ts";
import { clusterGuards } from "./guards.ts";
import { impairmentOf, passingImpairment } from "./impairment.ts";
import { type Knowledge, knowledgeOf } from "./knowledge.ts";
import type { Observation } from "./observation.ts";
import { planByPolicy, type Subject } from "./plan.ts";
import type { Turn } from "./policies/situation.ts";
import { rateWithoutRetries } from "./retries.ts";
import { hasPolicy, type PolicyTarget, type Settings } from "./settings.ts";
import { shareCluster } from "./sharing.ts";

/** Ticks of history for each second that passes: about 0.4 % of a core. */
const REHEARSAL_PACE = 200;
/** Under these, the count says nothing of the policy, which therefore learns nothing of its price or its shift. */
const OVERRULING: ReadonlySet<GuardCode> = new Set([
  "scheduled-maximum",
  "downstream",
  "pinned",
  "paused",
  "cluster-full",
  "spoils-rollback",
  "resumes-rollout",
  "restarts-replicas",
]);

function draftByPolicy(subject: Subject<PolicyTarget>, turn: Turn): Draft {
  const { target, known, seen } = subject;
  const demand = seen ? rateWithoutRetries(known.recent, seen, target.slo, turn.elapsed) : null;
  const believed = demand === null ? subject : { target, known, seen: { ...seen, rate: demand } };
  const plan = planByPolicy(believed, turn);
  const wishes = plan.situation
    ? clusterGuards(known, believed.seen ?? {}, plan.situation, plan.proposal.replicas)
    : [];
  const draft = draftOf(subject, plan, wishes, boundsOf(subject, plan, turn));
  draft.isRetrying = demand !== null;
  return draft;
}

/** Notes what was decided, and predicts what will come of it. */
function conclude({ subject, plan, previous, replicas, changes, isRetrying }: Draft, turn: Turn): TargetDecision {
  const { recent } = subject.known;
  const { proposal, situation } = plan;
  // A decrease is complete at once, so only an increase makes the review wait for a new window.
  if (replicas > (previous ?? 0)) recent.steadyFor = 0;
  recent.decided = replicas;
  recent.isOverruled = changes.some(({ code }) => OVERRULING.has(code));
  if (situation && previous !== null && replicas > previous)
    recent.increases.push({ from: previous, replicas, age: 0 });
  const predictor = turn.replay || replicas === 0 ? null : situation?.predictor;
  const predicted = predictor ? (replicas === previous ? predictor.unchanged() : predictor.change(replicas)) : null;
  const decision = { replicas, previous, traffic: situation?.traffic ?? null, proposal, guards: changes, predicted };
  return isRetrying ? { ...decision, arrivals: subject.seen?.rate ?? 0 } : decision;
}

function turnOf(settings: Settings, knowledge: Knowledge, { time, elapsed, nodes }: Observation): Turn {
  const passed = elapsed ?? time - (knowledge.time ?? time);
  const seconds = passed > 0 ? passed : settings.interval;
  return {
    workshop: knowledge.workshop,
    elapsed: seconds,
    window: settings.window,
    replay: settings.replay ?? false,
    time,
    interval: settings.interval,
    impairment: passingImpairment(knowledge, nodes ?? [], seconds),
    rehearsalTicks: Math.ceil(REHEARSAL_PACE * Math.min(5, settings.interval)),
  };
}

/**
 * One turn of the loop for all targets: analyse, plan, guard, share, predict. It does no I/O and reads no clock, so the
 * same observations always give the same decisions. `knowledge` is updated in place.
 */
export function step(
  settings: Settings,
  knowledge: Knowledge,
  observation: Observation,
): { knowledge: Knowledge; decision: Decision } {
  const turn = turnOf(settings, knowledge, observation);
  knowledge.time = observation.time;
  const nodes = observation.nodes ?? [];
  const turnFor = (name: string): Turn =>
    turn.impairment ? { ...turn, impairment: impairmentOf(nodesFor(name, nodes)) } : turn;
  const drafts = new Map<string, Draft>();
  const followers: Subject[] = [];
  for (const target of settings.targets) {
    const [known, seen] = [knowledgeOf(knowledge, target.name), observation.targets.get(target.name)];
    known.recent.reservation = target.reservation ?? seen?.reservation ?? known.recent.reservation;
    if (hasPolicy(target)) drafts.set(target.name, draftByPolicy({ target, known, seen }, turnFor(target.name)));
    else followers.push({ target, known, seen });
  }
  const reservations = new Map(
    settings.targets.map(({ name }) => [name, knowledgeOf(knowledge, name).recent.reservation]),
  );
  const pools = poolsOf(settings.capacity, nodes, reservations);
  for (const subject of followers) {
    const plan = planAsFollower(subject, drafts, pools);
    drafts.set(subject.target.name, draftOf(subject, plan, [], boundsOf(subject, plan, turn)));
  }
  if (pools.length > 0) shareCluster(drafts, pools, turn);
  const targets = new Map<string, TargetDecision>();
  for (const [name, draft] of drafts) targets.set(name, conclude(draft, turn));
  return { knowledge, decision: { time: observation.time, targets } };
}
