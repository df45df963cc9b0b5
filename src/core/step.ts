import type { StepContext, TargetContext } from "./analyse.ts";
import { impairmentOf, nodesFor, poolsOf, transientImpairment } from "./capacity.ts";
import type { Decision, TargetDecision } from "./decision.ts";
import { OVERRULING } from "./guards.ts";
import { type Knowledge, knowledgeOf } from "./knowledge.ts";
import { refine } from "./model/table.ts";
import type { Observation } from "./observation.ts";
import { type DraftDecision, draftAsFollower, draftByPolicy } from "./plan.ts";
import { hasPolicy, type Settings, type TargetSettings } from "./settings.ts";
import { shareCluster } from "./sharing.ts";

function contextOf(settings: Settings, knowledge: Knowledge, { time, elapsed, nodes }: Observation): StepContext {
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
    hasSpareTime: true,
  };
}

/** Notes what was decided, and predicts what will come of it. */
function conclude(draft: DraftDecision, context: StepContext): TargetDecision {
  const { state, observed, plan, situation, previous, replicas, changes } = draft;
  const { recent } = state;
  // A decrease is complete at once, so only an increase makes the steady window begin again.
  if (replicas > (previous ?? 0)) recent.steadyFor = 0;
  recent.decided = replicas;
  recent.isOverruled = changes.some(({ code }) => OVERRULING.has(code));
  if (situation && previous !== null && replicas > previous)
    recent.increases.push({ from: previous, replicas, age: 0 });
  const predictor = context.replay || replicas === 0 ? null : situation?.predictor;
  const predicted = predictor ? (replicas === previous ? predictor.unchanged() : predictor.change(replicas)) : null;
  const traffic = situation?.traffic ?? null;
  const decision = { replicas, previous, traffic, proposal: plan.proposal, guards: changes, predicted };
  if (draft.isRetrying) Object.assign(decision, { arrivals: observed?.rate ?? 0 });
  if (draft.isLateEstimated) Object.assign(decision, { isLateEstimated: true });
  return decision;
}

/**
 * One round of the loop for all targets: analyse, plan, guard, share, predict. It does no I/O and reads no clock, so the
 * same observations always give the same decisions. `knowledge` is updated in place.
 */
export function step(
  settings: Settings,
  knowledge: Knowledge,
  observation: Observation,
): { knowledge: Knowledge; decision: Decision } {
  const context = contextOf(settings, knowledge, observation);
  knowledge.time = observation.time;
  const nodes = observation.nodes ?? [];
  const contextFor = (name: string): StepContext =>
    context.impairment ? { ...context, impairment: impairmentOf(nodesFor(name, nodes)) } : context;
  const drafts = new Map<string, DraftDecision>();
  const followers: TargetContext<TargetSettings>[] = [];
  for (const target of settings.targets) {
    const [state, observed] = [knowledgeOf(knowledge, target.name), observation.targets.get(target.name)];
    state.recent.reservation = target.reservation ?? observed?.reservation ?? state.recent.reservation;
    if (hasPolicy(target)) drafts.set(target.name, draftByPolicy({ target, state, observed }, contextFor(target.name)));
    else followers.push({ target, state, observed });
  }
  const reservations = new Map(
    settings.targets.map(({ name }) => [name, knowledgeOf(knowledge, name).recent.reservation]),
  );
  const pools = poolsOf(settings.capacity, nodes, reservations);
  for (const own of followers) drafts.set(own.target.name, draftAsFollower(own, drafts, pools, context));
  if (pools.length > 0) shareCluster(drafts, pools, context);
  const targets = new Map<string, TargetDecision>();
  for (const [name, draft] of drafts) targets.set(name, conclude(draft, context));
  refine(knowledge.modelCache.table, context.elapsed, () =>
    [...drafts.values()].flatMap(({ state: { recent } }) => recent.tracking.curves ?? []).map(({ used }) => used),
  );
  return { knowledge, decision: { time: observation.time, targets } };
}
