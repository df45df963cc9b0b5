// The A of MAPE-K: takes an observation into a target's state, and says where the target stands.

import { type Placement, provisionalPlacement, recordLoad } from "./calibration.ts";
import type { Impairment } from "./capacity.ts";
import { continueTrial, usefulReplicas } from "./futility.ts";
import { fitQueueing, guessService, inferServiceTime } from "./model/fit.ts";
import type { LiveState } from "./model/outlook.ts";
import { type ModelCache, Predictor } from "./model/predictor.ts";
import { learnServiceTime, MIN_SERVICE_TIME, type ServiceModel } from "./model/service-model.ts";
import { isUnplaced, learnStartup, startupOf } from "./model/startup.ts";
import type { TargetObservation } from "./observation.ts";
import { type Recent, requestedOf, type TargetState } from "./state.ts";
import type { Objective, ScaledTarget } from "./target.ts";
import { hasLasted, type KnownTraffic, observe, type SteadyWindow } from "./window.ts";

/** One target's part of a step. */
export interface TargetContext<Target> {
  readonly target: Target;
  readonly state: TargetState;
  readonly observed: TargetObservation | undefined;
}

/** What a policy is told about its target. */
export interface Situation {
  readonly target: ScaledTarget;
  /** Seconds since the previous step. */
  readonly elapsed: number;
  /** The seconds that `traffic` covers once it is full. */
  readonly window: number;
  readonly traffic: KnownTraffic;
  /** The count requested now. */
  readonly replicas: number | null;
  /** The most replicas that can be had. */
  readonly ceiling: number;
  readonly placement: Placement;
  readonly provisional: boolean;
  readonly impairment: Impairment | null;
  /** The load is known for the first time since the start, or since an outage. */
  readonly isFirstReading: boolean;
  /** The last count was not the policy's to choose. */
  readonly isOverruled: boolean;
  /** A rollout, a lack of room or a slow node: what is measured now says nothing of the function or the policy. */
  readonly isDisturbed: boolean;
  /** Present when there is something to learn from. */
  readonly steady: SteadyWindow | null;
  /** More replicas have been tried against the present violation, and did not help. */
  readonly futile: boolean;
  /** The target's model, once a request has been seen. */
  readonly predictor: Predictor | null;
}

/** What all targets share in one step. */
export interface StepContext extends Pick<Situation, "elapsed" | "window" | "impairment"> {
  readonly modelCache: ModelCache;
  readonly replay: boolean;
  /** Wall time, for the time of day alone. */
  readonly time: number;
  readonly interval: number;
  /** A step has time for one target's long computation. The policy that takes it sets this to false. */
  hasSpareTime: boolean;
}

// Callers retry what fails, and retries look like popularity. More replicas would then fail more, and be asked for more.

/** Half the requests cannot be late while the mean is under half the objective, unless they failed quickly. */
const FAILING = 0.5;
/** Replicas that refuse work for want of room succeed more when there are more, so demand may still double on that. */
const GROWTH = 2;
/** Seconds over which the load before the failures is remembered. */
const CALM_MEMORY = 60;
/** Fewer failures than this may be chance. */
const MIN_FAILURES = 5;

/** The rate to reckon with while most requests fail quickly: that from before, or twice what succeeds. Else null. */
export function rateWithoutRetries(
  recent: Recent,
  observed: TargetObservation,
  slo: Objective,
  elapsed: number,
): number | null {
  const { rate, lateShare, meanLatency } = observed;
  if (typeof rate !== "number") return null;
  const throughput = observed.throughput ?? rate;
  const isFailing = (lateShare ?? 0) > FAILING && (meanLatency ?? Infinity) < FAILING * slo.latency;
  if (!isFailing || (lateShare ?? 0) * throughput * (observed.span || elapsed) < MIN_FAILURES) {
    recent.calmRate +=
      (rate - recent.calmRate) * Math.min(1, elapsed / Math.min(CALM_MEMORY, recent.window.knownFor + elapsed));
    return null;
  }
  const demand = Math.max(recent.calmRate, GROWTH * throughput * (1 - (lateShare ?? 0)));
  return recent.calmRate > 0 && demand < rate ? demand : null;
}

/**
 * The steady window that this observation completes, if any. The window begins again whenever replicas are starting or
 * cannot be placed, a rollout runs, the load stays unknown, or the platform holds a count that is not ours (a dry run,
 * a failed write, another scaler): latency at such times says nothing about the count that we chose.
 */
function steadyWindowOf(
  recent: Recent,
  length: number,
  elapsed: number,
  observed: TargetObservation,
  traffic: KnownTraffic,
): SteadyWindow | null {
  const replicas = requestedOf(recent, observed);
  if (replicas === null || replicas !== recent.decided || (observed.ready ?? replicas) < replicas || observed.rollout) {
    recent.steadyFor = 0;
    return null;
  }
  recent.steadyFor += elapsed;
  if (!hasLasted(recent.steadyFor, length) || traffic.meanLatency === null) return null;
  recent.steadyFor = 0;
  return { ...traffic, meanLatency: traffic.meanLatency, replicas };
}

// Keeps a target's model in step with what is observed.

type Facts = Pick<Situation, "target" | "elapsed" | "window" | "traffic" | "replicas" | "steady" | "isDisturbed">;

/** Requests per second below which there is no load to simulate. */
const MIN_RATE = 1e-6;
/** Throughput this far from the rate means that a backlog was growing or draining. */
const BALANCED = 1.1;
/** More than the config allows, so that only a count that is nonsense is cut. */
const MAX_REPLICAS = 20_000;

/** For each replica that is missing, the seconds until it is expected. */
function startingTimes({ learned, recent }: TargetState, ready: number, replicas: number): number[] {
  return Array.from({ length: Math.max(0, replicas - ready) }, (_, index) => {
    const age = recent.increases.find((increase) => increase.replicas > ready + index)?.age ?? recent.missingFor;
    return Math.max(0, startupOf(learned.model) - age);
  }).sort((a, b) => a - b);
}

/** The model under a load, with no request waiting and no replica on its way. */
export function settledState(
  target: ScaledTarget,
  model: ServiceModel,
  { serviceTime, rate, window }: Pick<LiveState, "serviceTime" | "rate" | "window">,
): LiveState {
  return {
    routing: target.routing,
    concurrency: target.concurrency,
    objective: target.slo.latency,
    serviceTime: Math.max(MIN_SERVICE_TIME, serviceTime),
    overhead: model.overhead,
    bands: model.bands,
    startup: startupOf(model),
    rate: rate < MIN_RATE ? 0 : rate / model.relief,
    window,
    backlog: 0,
    ready: 1,
    starting: [],
    room: MAX_REPLICAS,
  };
}

function liveState(state: TargetState, observed: TargetObservation, facts: Facts, serviceTime: number): LiveState {
  const { target, traffic, window } = facts;
  const { model } = state.learned;
  const replicas = Math.min(MAX_REPLICAS, facts.replicas ?? observed.ready ?? target.replicas.min);
  // The model needs a replica to send to. With none, the first to start stands for it.
  const ready = Math.max(1, Math.min(replicas, observed.ready ?? replicas));
  const isFull = isUnplaced(model, state.recent.missingFor);
  return {
    ...settledState(target, model, { serviceTime, rate: traffic.rate, window }),
    backlog: traffic.inFlight === null ? null : traffic.inFlight / model.relief,
    ready,
    starting: isFull ? [] : startingTimes(state, ready, replicas),
    room: isFull ? ready : MAX_REPLICAS,
  };
}

/** Keeps count of the replicas that are asked for and not serving, and times their start. */
function followStarts({ learned, recent }: TargetState, observed: TargetObservation, elapsed: number): void {
  // Replicas that a rollout is replacing are not missing for want of room, and their wait is not that of a start.
  const isMissing = !observed.rollout && (observed.ready ?? Infinity) < (observed.replicas ?? 0);
  recent.missingFor = isMissing ? recent.missingFor + elapsed : 0;
  recent.increases = observed.rollout ? [] : learnStartup(learned.model, recent.increases, observed, elapsed);
}

/** Learns from an observation, and returns the model as it stands. Null until a request has been seen. */
function updateModel(
  modelCache: ModelCache,
  state: TargetState,
  observed: TargetObservation,
  facts: Facts,
): Predictor | null {
  const { model } = state.learned;
  const { target, elapsed, window, traffic, steady } = facts;
  if (!facts.isDisturbed || model.serviceTime === null) learnServiceTime(model, observed, elapsed, window);

  const stateWith = (serviceTime: number): LiveState => liveState(state, observed, facts, serviceTime);
  const throughput = traffic.throughput ?? traffic.rate;
  const isSteady = steady !== null && throughput <= traffic.rate * BALANCED && traffic.rate <= throughput * BALANCED;
  if (isSteady && steady.serviceTime !== null && model.serviceTime !== null) {
    fitQueueing(model, modelCache.table, stateWith(steady.serviceTime), steady.meanLatency);
  } else if (traffic.meanLatency && traffic.serviceTime === null) {
    const latency = Math.max(MIN_SERVICE_TIME, traffic.meanLatency - model.overhead);
    if (model.serviceTime === null) {
      const { rate, ready, concurrency } = stateWith(latency);
      // In an overload it is the completions, not the arrivals, that tell what a replica can do.
      model.serviceTime = inferServiceTime(Math.min(rate, throughput) / (ready * concurrency), 1, latency);
    } else if (isSteady) guessService(model, modelCache.table, stateWith(model.serviceTime), latency);
  }
  return model.serviceTime === null ? null : new Predictor(modelCache, stateWith(model.serviceTime), target.slo);
}

/** Takes an observation into the knowledge and says where the target stands. Null if its load is unknown. */
export function analyse(
  { target, state, observed }: TargetContext<ScaledTarget>,
  { elapsed, window, impairment, modelCache }: StepContext,
): Situation | null {
  const { learned, recent } = state;
  const traffic = observe(recent.window, window, elapsed, observed);
  if (!observed || !traffic) {
    // A round that is missed now and then, as when reads are slow, only delays the steady window.
    if (recent.window.unknownFor > window / 2 || recent.window.knownFor === 0) recent.steadyFor = 0;
    return null;
  }
  if (!learned.calibration) recordLoad(learned.loadHistogram, traffic.rate, elapsed);
  const isInformative = !impairment && !recent.isOverruled;
  if (!isInformative) recent.steadyFor = 0;
  const completed = isInformative ? steadyWindowOf(recent, window, elapsed, observed, traffic) : null;
  recent.trial = continueTrial(recent.trial, traffic.rate, completed, target.slo.latency);
  const replicas = requestedOf(recent, observed);
  followStarts(state, observed, elapsed);
  const isDisturbed =
    Boolean(observed.rollout || observed.unplaced || impairment) || isUnplaced(learned.model, recent.missingFor);
  const predictor = updateModel(modelCache, state, observed, {
    target,
    elapsed,
    window,
    traffic,
    replicas,
    isDisturbed,
    steady: completed,
  });
  // Spelled out, since adding keys after a spread takes V8's slow path at every step.
  return {
    target,
    elapsed,
    window,
    traffic,
    replicas,
    steady: completed,
    impairment,
    isFirstReading: recent.window.knownFor <= elapsed,
    isOverruled: recent.isOverruled,
    isDisturbed,
    ceiling: Math.min(target.replicas.max, observed.limit ?? Infinity),
    placement: learned.calibration ?? provisionalPlacement(learned.loadHistogram),
    provisional: !learned.calibration,
    futile: usefulReplicas(recent.trial) !== null,
    predictor,
  };
}
