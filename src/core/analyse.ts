// The A of MAPE-K: takes an observation into a target's state, and says where the target stands.

import { type Placement, provisionalPlacement, recordLoad } from "./calibration.ts";
import type { Impairment } from "./capacity.ts";
import type { Curves } from "./model/curves.ts";
import { curvesOf, learn } from "./model/estimator.ts";
import type { LiveState } from "./model/outlook.ts";
import { type ModelCache, Predictor } from "./model/predictor.ts";
import { unloadedLatencyOf } from "./model/service-model.ts";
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
  /** No request succeeds, or none did at the start of the window. */
  readonly isOutage: boolean;
  /** Present when there is something to learn from. */
  readonly steady: SteadyWindow | null;
  /** The mean latency breaks the objective even with no waiting, so more replicas cannot mend it. */
  readonly futile: boolean;
  /** The target's model, once a request has been timed: in the steady state, and from the live one. */
  readonly curves: Curves | null;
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

/** Requests per second below which there is no load to simulate. */
const MIN_RATE = 1e-6;
/** More than the config allows, so that only a count that is nonsense is cut. */
const MAX_REPLICAS = 20_000;

/** For each replica that is missing, the seconds until it is expected. */
function startingTimes({ learned, recent }: TargetState, ready: number, replicas: number): number[] {
  return Array.from({ length: Math.max(0, replicas - ready) }, (_, index) => {
    const age = recent.increases.find((increase) => increase.replicas > ready + index)?.age ?? recent.missingFor;
    return Math.max(0, startupOf(learned.model) - age);
  }).sort((a, b) => a - b);
}

function liveState(
  { target, state, observed }: TargetContext<ScaledTarget>,
  curves: Curves,
  traffic: KnownTraffic,
  window: number,
): LiveState {
  const { model } = state.learned;
  const replicas = Math.min(
    MAX_REPLICAS,
    requestedOf(state.recent, observed) ?? observed?.ready ?? target.replicas.min,
  );
  // The model needs a replica to send to. With none, the first to start stands for it.
  const ready = Math.max(1, Math.min(replicas, observed?.ready ?? replicas));
  const isFull = isUnplaced(model, state.recent.missingFor);
  return {
    curves,
    evidence: model.evidence,
    objective: target.slo.latency,
    failing: model.failing,
    startup: startupOf(model),
    rate: traffic.rate < MIN_RATE ? 0 : traffic.rate,
    window,
    backlog: traffic.inFlight,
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

/** Takes an observation into the knowledge and says where the target stands. Null if its load is unknown. */
export function analyse(
  own: TargetContext<ScaledTarget>,
  { elapsed, window, impairment, modelCache }: StepContext,
  isRetrying: boolean,
): Situation | null {
  const { target, state, observed } = own;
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
  const replicas = requestedOf(recent, observed);
  followStarts(state, observed, elapsed);
  const isDisturbed =
    Boolean(observed.rollout || observed.unplaced || impairment) || isUnplaced(learned.model, recent.missingFor);
  // Whoever chose the count, it is evidence. But a rollout mixes two versions, a hot node is not the function, and a
  // rate without its retries is not what the replicas met.
  const ready = observed.rollout || impairment || isRetrying ? null : (observed.ready ?? replicas);
  const span = Math.max(window, observed.span || elapsed);
  learn(learned.model, recent.tracking, { target, traffic, ready, elapsed, span }, modelCache.table);
  const curves = curvesOf(learned.model, recent.tracking, target, modelCache.table, impairment?.speed);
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
    isOutage: recent.tracking.transients.outageFor > 0,
    ceiling: Math.min(target.replicas.max, observed.limit ?? Infinity),
    placement: learned.calibration ?? provisionalPlacement(learned.loadHistogram),
    provisional: !learned.calibration,
    futile: curves !== null && unloadedLatencyOf(curves.replica) >= target.slo.latency,
    curves,
    predictor: curves && new Predictor(modelCache, liveState(own, curves, traffic, window), target.slo),
  };
}
