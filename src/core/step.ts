import { rateWithoutRetries, type StepContext } from "./analyse.ts";
import { impairmentOf, nodesFor, poolsOf, transientImpairment } from "./capacity.ts";
import type { Decision, GuardCode, TargetDecision } from "./decision.ts";
import { type Draft, draftOf } from "./draft.ts";
import { planAsFollower } from "./followers.ts";
import { boundsOf, clusterGuards } from "./guards.ts";
import { type Knowledge, knowledgeOf } from "./knowledge.ts";
import type { Observation } from "./observation.ts";
import { planByPolicy, type TargetContext } from "./plan.ts";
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

function draftByPolicy(subject: TargetContext<PolicyTarget>, context: StepContext): Draft {
  const { target, state, observed } = subject;
  const demand = observed ? rateWithoutRetries(state.recent, observed, target.slo, context.elapsed) : null;
  const believed = demand === null ? subject : { target, state, observed: { ...observed, rate: demand } };
  const plan = planByPolicy(believed, context);
  const wishes = plan.situation
    ? clusterGuards(state, believed.observed ?? {}, plan.situation, plan.proposal.replicas)
    : [];
  const draft = draftOf(subject, plan, wishes, boundsOf(subject, plan, context));
  draft.isRetrying = demand !== null;
  return draft;
}

/** Notes what was decided, and predicts what will come of it. */
function conclude(
  { subject, plan, previous, replicas, changes, isRetrying }: Draft,
  context: StepContext,
): TargetDecision {
  const { recent } = subject.state;
  const { proposal, situation } = plan;
  // A decrease is complete at once, so only an increase makes the review wait for a new window.
  if (replicas > (previous ?? 0)) recent.steadyFor = 0;
  recent.decided = replicas;
  recent.isOverruled = changes.some(({ code }) => OVERRULING.has(code));
  if (situation && previous !== null && replicas > previous)
    recent.increases.push({ from: previous, replicas, age: 0 });
  const predictor = context.replay || replicas === 0 ? null : situation?.predictor;
  const predicted = predictor ? (replicas === previous ? predictor.unchanged() : predictor.change(replicas)) : null;
  const decision = { replicas, previous, traffic: situation?.traffic ?? null, proposal, guards: changes, predicted };
  return isRetrying ? { ...decision, arrivals: subject.observed?.rate ?? 0 } : decision;
}

function turnOf(settings: Settings, knowledge: Knowledge, { time, elapsed, nodes }: Observation): StepContext {
  const passed = elapsed ?? time - (knowledge.time ?? time);
  const seconds = passed > 0 ? passed : settings.interval;
  return {
    modelCache: knowledge.modelCache,
    elapsed: seconds,
    window: settings.window,
    replay: settings.replay ?? false,
    time,
    interval: settings.interval,
    impairment: transientImpairment(knowledge, nodes ?? [], seconds),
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
  const context = turnOf(settings, knowledge, observation);
  knowledge.time = observation.time;
  const nodes = observation.nodes ?? [];
  const turnFor = (name: string): StepContext =>
    context.impairment ? { ...context, impairment: impairmentOf(nodesFor(name, nodes)) } : context;
  const drafts = new Map<string, Draft>();
  const followers: TargetContext[] = [];
  for (const target of settings.targets) {
    const [state, observed] = [knowledgeOf(knowledge, target.name), observation.targets.get(target.name)];
    state.recent.reservation = target.reservation ?? observed?.reservation ?? state.recent.reservation;
    if (hasPolicy(target)) drafts.set(target.name, draftByPolicy({ target, state, observed }, turnFor(target.name)));
    else followers.push({ target, state, observed });
  }
  const reservations = new Map(
    settings.targets.map(({ name }) => [name, knowledgeOf(knowledge, name).recent.reservation]),
  );
  const pools = poolsOf(settings.capacity, nodes, reservations);
  for (const subject of followers) {
    const plan = planAsFollower(subject, drafts, pools);
    drafts.set(subject.target.name, draftOf(subject, plan, [], boundsOf(subject, plan, context)));
  }
  if (pools.length > 0) shareCluster(drafts, pools, context);
  const targets = new Map<string, TargetDecision>();
  for (const [name, draft] of drafts) targets.set(name, conclude(draft, context));
  return { knowledge, decision: { time: observation.time, targets } };
}
