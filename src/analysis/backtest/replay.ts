import { adoptHistory, createKnowledge } from "../../core/knowledge.ts";
import type { PolicyTarget } from "../../core/settings.ts";
import { step } from "../../core/step.ts";
import { EXACT } from "./meter.ts";
import { PEER_INTERVALS } from "./peers.ts";
import { initialReplicas, Player } from "./player.ts";
import type { Course } from "./scenario.ts";
import type { Score } from "./scorecard.ts";

/** Simulated seconds between calls of `proceed`. */
const CHECK = 300;

/** Is told the share of the run that is done and the late requests so far. False ends the run. */
export type Proceed = (share: number, late: number) => boolean;

/** Runs the controller's step against a simulated target. Null if `proceed` ended the run. */
export function replay(course: Course, target: PolicyTarget, proceed: Proceed = () => true): Score | null {
  const { start, duration, window } = course;
  // A peer runs as its original does: at its own pace, and on figures of its own, which our monitor cannot spoil.
  const peerInterval = PEER_INTERVALS[target.policy];
  const interval = peerInterval ?? course.interval;
  const settings = { interval, window, targets: [target], replay: true };
  const knowledge = createKnowledge();
  if (!peerInterval && course.history.rates.length > 0) adoptHistory(knowledge, target.name, course.history);

  const metering = peerInterval ? EXACT : course.metering;
  const player = new Player({ ...course, target, interval, metering }, initialReplicas(course, target));
  const { simulated, meter, scorecard } = player;
  let [decisions, checks] = [1, 1];
  for (;;) {
    const time = Math.min(decisions * interval, player.due);
    player.advance(time);
    if (time >= duration) return scorecard.score();
    if (time >= checks * CHECK) {
      checks++;
      if (!proceed(time / duration, simulated.counters().late)) return null;
    }
    if (time < decisions * interval) continue;
    decisions++;
    const targets = new Map([[target.name, meter.read()]]);
    const { decision } = step(settings, knowledge, { time: start + time, elapsed: interval, targets });
    simulated.scale(decision.targets.get(target.name)?.replicas ?? simulated.replicas);
    scorecard.noteSupply();
  }
}
