// Holds what was measured against the error budget and against the model.

import { idleShareOf, rowOf, shareIn } from "../../model/late-curves.ts";
import type { Plant } from "../../model/plant.ts";
import type { TargetObservation } from "../../observation.ts";
import type { Situation } from "../situation.ts";
import { spend } from "./budget.ts";
import type { PredictiveKnowledge } from "./knowledge.ts";
import { adjustRelief } from "./relief.ts";
import type { Stage } from "./stage.ts";
import { passTime, weigh } from "./surprise.ts";

/** Seconds for which requests count in the late share that is held against the model's verdicts. */
const LATE_MEMORY = 600;
/** Completions this far above arrivals are a backlog that drains, whose lateness is that of the overload before it. */
const DRAINING = 1.05;

/** Where only the mean is measured: a latency is taken to be the even part of the service, and an exponential rest. */
function shareFromMean(plant: Plant, { target, traffic }: Situation, { service, allowed }: Stage): number {
  if (traffic.meanLatency === null) return allowed;
  const serviceTime = traffic.serviceTime ?? plant.serviceTime ?? 0;
  const spread = Math.sqrt(Math.min(1, Math.max(0, plant.variability - 1)));
  const even = plant.overhead + serviceTime * (1 - spread);
  const shareAt = (mean: number): number =>
    mean > even ? Math.exp(-Math.max(0, target.slo.latency - even) / (mean - even)) : 0;
  const queueing = Math.max(0, shareAt(traffic.meanLatency) - shareAt(plant.overhead + serviceTime));
  return Math.min(1, idleShareOf(service.curves) + queueing);
}

function weighReview(
  { plant, budget, working }: PredictiveKnowledge,
  situation: Situation,
  { service, allowed }: Stage,
): void {
  const { review, window, target, ceiling } = situation;
  if (!review || review.replicas < 1 || review.lateShare === null) return;
  const throughput = review.throughput ?? review.rate;
  if (throughput > DRAINING * review.rate) return;
  const utilisation = review.rate / service.capacity / review.replicas;
  const evidence = {
    review,
    lateShare: review.lateShare,
    requests: throughput * window,
    modelled: shareIn(rowOf(service.curves, review.replicas), utilisation),
    idleShare: idleShareOf(service.curves),
    utilisation,
    isInDebt: budget.balance < 0,
    allowed,
    target,
    ceiling,
  };
  adjustRelief(working.relief, plant, evidence);
  weigh(working.surprise, evidence);
}

export function account(known: PredictiveKnowledge, seen: TargetObservation, situation: Situation, stage: Stage): void {
  const { plant, budget, habits } = known;
  const { surprise, relief, lately } = known.working;
  const { elapsed, ceiling, isDisturbed, isOverruled } = situation;
  const requests = (seen.throughput ?? seen.rate ?? 0) * elapsed;
  const late = (seen.lateShare ?? shareFromMean(plant, situation, stage)) * requests;
  // What no replica can mend is not chased. The part of it that the model knows of is in `allowed` already.
  const excused = Math.max(0, surprise.excused - idleShareOf(stage.service.curves)) * requests;
  const isHampered = isDisturbed || isOverruled || (seen.ready ?? 0) >= ceiling;
  spend(budget, stage.allowed, {
    requests,
    late: late - excused,
    elapsed,
    isTelling: !isHampered,
    isRehearsing: !habits.rehearsed,
  });

  const kept = Math.exp(-elapsed / LATE_MEMORY);
  lately.requests = lately.requests * kept + requests;
  const isMeanLate = (seen.meanLatency ?? 0) >= situation.target.slo.latency;
  lately.late = lately.late * kept + (seen.lateShare ?? Number(isMeanLate)) * requests;
  // Every late request counts against more relief, whether a review covers it or not.
  relief.late += late;
  passTime(surprise, elapsed);
  weighReview(known, situation, stage);
}
