// Runs the controller's step against simulated targets, and keeps their scores.

import type { Decision } from "../../core/decision.ts";
import { adoptCalibration, adoptPastLoad, createKnowledge, type Knowledge, knowledgeOf } from "../../core/knowledge.ts";
import type { TargetObservation } from "../../core/observation.ts";
import { policyNamed } from "../../core/policies/index.ts";
import type { PolicyTarget, Settings } from "../../core/settings.ts";
import { step } from "../../core/step.ts";
import { follow } from "../../qpn/net.ts";
import { ampleReplicas } from "./demand.ts";
import { Meter } from "./meter.ts";
import { peerOf } from "./policies.ts";
import type { Scenario } from "./scenario.ts";
import { type Cluster, Scheduler, type Tenant } from "./scheduler.ts";
import { type Score, Scorecard } from "./scorecard.ts";
import { SimulatedTarget } from "./simulated-target.ts";
import type { TargetScenario } from "./target-scenario.ts";

export interface TargetResult {
  readonly target: PolicyTarget;
  readonly score: Score;
}

/** The result of one replay, in the scenario's order. */
export interface Run {
  readonly targets: readonly TargetResult[];
  readonly followers: readonly { readonly name: string; readonly replicaHours: number }[];
}

export interface ReplayHooks {
  /** Is told now and then the share of the run that is done, and the late requests so far. False ends the run. */
  readonly proceed?: (share: number, late: number) => boolean;
  readonly onDecision?: (decision: Decision) => void;
}

/** Simulated seconds between calls of `proceed`. */
const CHECK_INTERVAL = 300;
const UNLIMITED: Cluster = { nodes: 1, replicas: Infinity, outages: [] };

/** One target in a replay, with the monitor that its policy reads and the scorecard that judges it. */
class TargetRun {
  readonly target: PolicyTarget;
  readonly simulated: SimulatedTarget;
  readonly meter: Meter;
  readonly scorecard: Scorecard;

  constructor(scenario: TargetScenario, initial: number) {
    const { service, load, demand, seed, target, interval, metering } = scenario;
    const replicas = { initial, max: Math.min(target.replicas.max, ampleReplicas(load, demand, service)) };
    this.target = target;
    this.simulated = new SimulatedTarget({ service, load, seed, replicas, latency: target.slo.latency });
    this.meter = new Meter(this.simulated, interval, metering, policyNamed(target.policy).isPeer);
    this.scorecard = new Scorecard(this.simulated, scenario);
  }

  /** The furthest that the next `advance` may go. */
  get due(): number {
    return Math.min(this.meter.due, this.scorecard.due);
  }

  advance(time: number): void {
    this.simulated.advance(time);
    if (time >= this.meter.due) this.meter.sample();
    if (time >= this.scorecard.due) this.scorecard.sample();
  }
}

/**
 * As many as the first moment needs, so that no policy is charged for a cold start. If that is too many for the
 * cluster, the largest give way, down to the minimums.
 */
function initialCounts({ targets, followers, cluster }: Scenario): number[] {
  const counts = targets.map(({ target, demand }) => {
    const { min, max } = target.replicas;
    return peerOf(target)?.startsAtMinimum ? min : Math.min(max, Math.max(min, demand?.values[0] ?? 0));
  });
  const room = followers.reduce((left, { replicas }) => left - replicas.min, (cluster ?? UNLIMITED).replicas);
  for (let excess = counts.reduce((sum, count) => sum + count) - room; excess > 0; excess--) {
    const spare = counts.map((count, index) => count - (targets[index]?.target.replicas.min ?? 0));
    const index = spare.indexOf(Math.max(...spare));
    counts[index] = (counts[index] ?? 0) - 1;
  }
  return counts;
}

/** A peer needs the true concurrency to stand in for its measure of CPU. Ours know only what the config states. */
function asTold({ target, service }: TargetScenario): PolicyTarget {
  return policyNamed(target.policy).isPeer ? { ...target, concurrency: service.concurrency } : target;
}

function settingsOf({ targets, followers, cluster, arrangement }: Scenario): Settings {
  const [{ interval, window }] = targets;
  return {
    interval,
    window,
    targets: [...targets.map(asTold), ...followers],
    capacity: cluster && arrangement === "shared" ? { replicas: cluster.replicas } : undefined,
    // A peer gets its share of a cluster by its model, which it has only when it runs as in the daemon.
    replay: !(cluster && targets.some(({ target }) => policyNamed(target.policy).isPeer)),
  };
}

/** Each history is moved in time to end where the first target's load begins. */
function initialKnowledge({ targets, cluster }: Scenario): Knowledge {
  const knowledge = createKnowledge();
  for (const { target, history, start, model } of targets) {
    if (cluster && model) {
      // The config may leave the concurrency to the platform, and a change of it would void the evidence.
      const basis = {
        routing: target.routing,
        objective: target.slo.latency,
        ...model.basis,
        concurrency: target.concurrency,
      };
      knowledgeOf(knowledge, target.name).learned.model = { ...structuredClone(model), basis };
    }
    if (!history) continue;
    const times = history.load.times.map((time) => time + (targets[0].start - start));
    adoptCalibration(knowledge, target.name, history.calibration);
    adoptPastLoad(knowledge, target.name, { ...history.load, times });
  }
  return knowledge;
}

/** The minimums must fit the cluster. Null if `proceed` ended the run. */
export function replay(scenario: Scenario, { proceed, onDecision }: ReplayHooks = {}): Run | null {
  const [{ start, duration, interval, skipped }] = scenario.targets;
  const skippedBy = follow(skipped);
  const [settings, knowledge, counts] = [settingsOf(scenario), initialKnowledge(scenario), initialCounts(scenario)];
  const runs = scenario.targets.map((target, index) => new TargetRun(target, counts[index] ?? 0));
  const followers = scenario.followers.map(({ name, replicas }) => {
    const tenant: Tenant = { scale() {}, kill() {} };
    return { name, count: replicas.min, tenant, meter: null, seconds: 0 };
  });
  const all = [
    ...runs.map(({ target, simulated, meter }) => ({
      name: target.name,
      count: simulated.replicas,
      tenant: simulated,
      meter,
    })),
    ...followers,
  ];
  const scheduler = new Scheduler(scenario.cluster ?? UNLIMITED);
  const schedule = (): void => scheduler.scale(new Map(all.map(({ tenant, count }) => [tenant, count])));
  schedule();

  function decide(time: number): void {
    const targets = new Map<string, TargetObservation>();
    for (const { name, count, tenant, meter } of all) {
      const placed = scheduler.placed(tenant);
      targets.set(
        name,
        Object.assign(meter?.read() ?? { ready: placed }, { replicas: count, unplaced: placed < count }),
      );
    }
    const nodes = settings.capacity ? scheduler.nodes : null;
    const wall = start + time + skippedBy(time);
    const { decision } = step(settings, knowledge, { time: wall, elapsed: interval, targets, nodes });
    let hasChanged = false;
    for (const one of all) {
      const count = decision.targets.get(one.name)?.replicas ?? one.count;
      hasChanged ||= count !== one.count;
      one.count = count;
    }
    if (hasChanged) schedule();
    onDecision?.(decision);
  }

  for (let [decisions, checks, before] = [1, 1, 0]; ; ) {
    let time = Math.min(decisions * interval, scheduler.due);
    for (const { due } of runs) time = Math.min(time, due);
    for (const follower of followers) follower.seconds += (time - before) * scheduler.placed(follower.tenant);
    for (const run of runs) run.advance(time);
    before = time;
    if (time >= duration) break;
    if (proceed && time >= checks * CHECK_INTERVAL) {
      checks++;
      const late = runs.reduce((sum, { simulated }) => sum + simulated.counters().late, 0);
      if (!proceed(time / duration, late)) return null;
    }
    if (time >= scheduler.due) scheduler.pass(time);
    if (time >= decisions * interval) {
      decisions++;
      decide(time);
    }
    for (const { scorecard } of runs) scorecard.noteSupply();
  }
  return {
    targets: runs.map(({ target, scorecard }) => ({ target, score: scorecard.score() })),
    followers: followers.map(({ name, seconds }) => ({ name, replicaHours: seconds / 3600 })),
  };
}
