import { adoptHistory, createKnowledge } from "../control/knowledge.ts";
import { step } from "../control/step.ts";
import type { PolicyTarget } from "../terms/settings.ts";
import { EXACT, Meter } from "./meter.ts";
import { PEER_INTERVALS } from "./peers.ts";
import type { Course } from "./scenario.ts";
import { type Score, Scorecard } from "./scorecard.ts";
import { SimulatedTarget } from "./simulated-target.ts";

/** Simulated seconds between calls of `proceed`. */
const CHECK = 300;

/** Is told the share of the run that is done and the late requests so far. False ends the run. */
export type Proceed = (share: number, late: number) => boolean;

/** As many as the first moment needs, so that no policy is charged for a cold start. */
export function initialReplicas({ demand }: Course, { policy, replicas }: PolicyTarget): number {
  // The alert's replicas come from its notices alone, so any that it had not asked for would stay.
  if (policy === "fixed" || policy === "openfaas-alert") return replicas.min;
  return Math.min(replicas.max, Math.max(replicas.min, demand?.values[0] ?? 0));
}

/** Runs the controller's step against a simulated target. Null if `proceed` ended the run. */
export function replay(course: Course, target: PolicyTarget, proceed: Proceed = () => true): Score | null {
  const { plant, load, seed, start, duration, window } = course;
  // A peer runs as its original does: at its own pace, and on figures of its own, which our monitor cannot spoil.
  const peerInterval = PEER_INTERVALS[target.policy];
  const interval = peerInterval ?? course.interval;
  const settings = { interval, window, targets: [target], replay: true };
  const knowledge = createKnowledge();
  if (!peerInterval && course.history.rates.length > 0) adoptHistory(knowledge, target.name, course.history);

  const replicas = { initial: initialReplicas(course, target), max: target.replicas.max };
  const simulated = new SimulatedTarget({ plant, load, seed, replicas, latency: target.slo.latency });
  const meter = new Meter(simulated, interval, peerInterval ? EXACT : course.metering);
  const scorecard = new Scorecard(simulated, course);
  let [decisions, checks] = [1, 1];
  for (;;) {
    const time = Math.min(decisions * interval, meter.due, scorecard.due);
    simulated.advance(time);
    if (time >= meter.due) meter.sample();
    if (time >= scorecard.due) scorecard.sample();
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
