// Keeps a target's model in step with what is observed.

import type { TargetKnowledge } from "./knowledge.ts";
import { fitQueueing, inferServiceTime } from "./model/fit.ts";
import { guessService } from "./model/guesses.ts";
import type { LiveState } from "./model/live-state.ts";
import {
  isUnplaced,
  LEAST_SERVICE_TIME,
  learnServiceTime,
  learnStartup,
  type Plant,
  startupOf,
} from "./model/plant.ts";
import { Predictor, type Workshop } from "./model/predictor.ts";
import type { TargetObservation } from "./observation.ts";
import type { Situation } from "./policies/situation.ts";
import type { PolicyTarget } from "./settings.ts";

type Facts = Pick<Situation, "target" | "elapsed" | "window" | "traffic" | "replicas" | "review" | "isDisturbed">;

/** Requests per second below which there is no load to simulate. */
const LEAST_RATE = 1e-6;
/** Throughput this far from the rate means that a backlog was growing or draining. */
const BALANCED = 1.1;
/** More than the config allows, so that only a count that is nonsense is cut. */
const MOST_REPLICAS = 20_000;

/** For each replica that is missing, the seconds until it is expected. */
function startingTimes({ learned, recent }: TargetKnowledge, ready: number, replicas: number): number[] {
  return Array.from({ length: Math.max(0, replicas - ready) }, (_, index) => {
    const age = recent.increases.find((increase) => increase.replicas > ready + index)?.age ?? recent.missingFor;
    return Math.max(0, startupOf(learned.plant) - age);
  }).sort((a, b) => a - b);
}

/** The model under a load, with no request waiting and no replica on its way. */
export function settledState(
  target: PolicyTarget,
  plant: Plant,
  { serviceTime, rate, window }: Pick<LiveState, "serviceTime" | "rate" | "window">,
): LiveState {
  return {
    routing: target.routing,
    concurrency: target.concurrency,
    objective: target.slo.latency,
    serviceTime: Math.max(LEAST_SERVICE_TIME, serviceTime),
    overhead: plant.overhead,
    bands: plant.bands,
    startup: startupOf(plant),
    rate: rate < LEAST_RATE ? 0 : rate / plant.relief,
    window,
    backlog: 0,
    ready: 1,
    starting: [],
    room: MOST_REPLICAS,
  };
}

function liveState(known: TargetKnowledge, seen: TargetObservation, facts: Facts, serviceTime: number): LiveState {
  const { target, traffic, window } = facts;
  const { plant } = known.learned;
  const replicas = Math.min(MOST_REPLICAS, facts.replicas ?? seen.ready ?? target.replicas.min);
  // The model needs a replica to send to. With none, the first to start stands for it.
  const ready = Math.max(1, Math.min(replicas, seen.ready ?? replicas));
  const isFull = isUnplaced(plant, known.recent.missingFor);
  return {
    ...settledState(target, plant, { serviceTime, rate: traffic.rate, window }),
    backlog: traffic.inFlight === null ? null : traffic.inFlight / plant.relief,
    ready,
    starting: isFull ? [] : startingTimes(known, ready, replicas),
    room: isFull ? ready : MOST_REPLICAS,
  };
}

/** Keeps count of the replicas that are asked for and not serving, and times their start. */
export function followStarts({ learned, recent }: TargetKnowledge, seen: TargetObservation, elapsed: number): void {
  // Replicas that a rollout is replacing are not missing for want of room, and their wait is not that of a start.
  const isMissing = !seen.rollout && (seen.ready ?? Infinity) < (seen.replicas ?? 0);
  recent.missingFor = isMissing ? recent.missingFor + elapsed : 0;
  recent.increases = seen.rollout ? [] : learnStartup(learned.plant, recent.increases, seen, elapsed);
}

/** Learns from an observation, and returns the model as it stands. Null until a request has been seen. */
export function updateModel(
  workshop: Workshop,
  known: TargetKnowledge,
  seen: TargetObservation,
  facts: Facts,
): Predictor | null {
  const { plant } = known.learned;
  const { target, elapsed, window, traffic, review } = facts;
  if (!facts.isDisturbed || plant.serviceTime === null) learnServiceTime(plant, seen, elapsed, window);

  const stateWith = (serviceTime: number): LiveState => liveState(known, seen, facts, serviceTime);
  const throughput = traffic.throughput ?? traffic.rate;
  const isSteady = review !== null && throughput <= traffic.rate * BALANCED && traffic.rate <= throughput * BALANCED;
  if (isSteady && review.serviceTime !== null && plant.serviceTime !== null) {
    fitQueueing(plant, workshop.table, stateWith(review.serviceTime), review.meanLatency);
  } else if (traffic.meanLatency && traffic.serviceTime === null) {
    const latency = Math.max(LEAST_SERVICE_TIME, traffic.meanLatency - plant.overhead);
    if (plant.serviceTime === null) {
      const { rate, ready, concurrency } = stateWith(latency);
      // In an overload it is the completions, not the arrivals, that tell what a replica can do.
      plant.serviceTime = inferServiceTime(Math.min(rate, throughput) / (ready * concurrency), 1, latency);
    } else if (isSteady) guessService(plant, workshop.table, stateWith(plant.serviceTime), latency);
  }
  return plant.serviceTime === null ? null : new Predictor(workshop, stateWith(plant.serviceTime), target.slo);
}
