import type { Decision } from "../../../core/decision.ts";
import { adoptHistory, createKnowledge } from "../../../core/knowledge.ts";
import type { TargetObservation } from "../../../core/observation.ts";
import { step } from "../../../core/step.ts";
import { isPeer } from "../peers.ts";
import { initialReplicas, Player } from "../player.ts";
import type { Score } from "../scorecard.ts";
import type { Arrangement, ClusterScenario } from "./scenario.ts";
import { Scheduler, type Tenant } from "./scheduler.ts";

export interface ClusterScore {
  /** In the order of the courses. */
  readonly scores: readonly Score[];
  /** In the order of the followers. */
  readonly followerHours: readonly number[];
}

/** Is told, after each decision, the share of the run that is done and what was decided. */
export type Watch = (share: number, decision: Decision) => void;

/** As many as the first moment needs. If that is too many, the largest give way, down to the minimums. */
function initialCounts({ courses, followers, site }: ClusterScenario): number[] {
  const counts = courses.map((course) => initialReplicas(course, course.target));
  const room = followers.reduce((left, { replicas }) => left - replicas.min, site.replicas);
  for (let excess = counts.reduce((sum, count) => sum + count) - room; excess > 0; excess--) {
    const spare = counts.map((count, index) => count - (courses[index]?.target.replicas.min ?? 0));
    const index = spare.indexOf(Math.max(...spare));
    counts[index] = (counts[index] ?? 0) - 1;
  }
  return counts;
}

/** Runs the controller's step against several simulated targets on one cluster, whose minimums must fit. */
export function replayCluster(scenario: ClusterScenario, arrangement: Arrangement, watch?: Watch): ClusterScore {
  const { site, courses } = scenario;
  const [{ start, duration, interval, window }] = courses;
  const isShared = arrangement === "shared";
  const settings = {
    interval,
    window,
    targets: [...courses.map(({ target }) => target), ...scenario.followers],
    capacity: isShared ? { replicas: site.replicas } : undefined,
    // A peer is shared by its model, which it has only when it runs as in the daemon.
    replay: !courses.some(({ target }) => isPeer(target.policy)),
  };
  const knowledge = createKnowledge();
  for (const { target, history } of courses)
    if (history.rates.length > 0) adoptHistory(knowledge, target.name, history);

  const counts = initialCounts(scenario);
  const leaders = courses.map((course, index) => {
    const initial = counts[index] ?? 0;
    const player = new Player(course, initial);
    return { name: course.target.name, initial, tenant: player.simulated, meter: player.meter, player };
  });
  const players = leaders.map(({ player }) => player);
  const followers = scenario.followers.map(({ name, replicas }) => {
    const tenant: Tenant = { scale() {}, kill() {} };
    return { name, initial: replicas.min, tenant, meter: null, seconds: 0 };
  });
  const all = [...leaders, ...followers];
  const scheduler = new Scheduler(site);
  scheduler.scale(new Map(all.map((one) => [one.tenant, one.initial])));

  function observe({ tenant, meter }: (typeof all)[number]): TargetObservation {
    const [placed, waiting] = [scheduler.placed(tenant), scheduler.waiting(tenant)];
    return Object.assign(meter?.read() ?? { ready: placed }, { replicas: placed + waiting, unplaced: waiting > 0 });
  }
  function decide(time: number): void {
    const targets = new Map(all.map((one) => [one.name, observe(one)]));
    const nodes = isShared ? scheduler.nodes : null;
    const { decision } = step(settings, knowledge, { time: start + time, elapsed: interval, targets, nodes });
    scheduler.scale(new Map(all.map(({ name, tenant }) => [tenant, decision.targets.get(name)?.replicas ?? 0])));
    watch?.(time / duration, decision);
  }

  for (let [decisions, before] = [1, 0]; before < duration; ) {
    const time = Math.min(decisions * interval, scheduler.due, ...players.map(({ due }) => due));
    for (const follower of followers) follower.seconds += (time - before) * scheduler.placed(follower.tenant);
    for (const player of players) player.advance(time);
    before = time;
    if (time >= duration) break;
    if (time >= scheduler.due) scheduler.pass(time);
    if (time >= decisions * interval) {
      decisions++;
      decide(time);
    }
    for (const { scorecard } of players) scorecard.noteSupply();
  }
  return {
    scores: players.map(({ scorecard }) => scorecard.score()),
    followerHours: followers.map(({ seconds }) => seconds / 3600),
  };
}
