// What to write next to a function's service. Pure.
//
// Every write replaces the spec that Swarm would roll back to, so the count must stand still during a rollout. And Swarm
// stops an old replica as soon as a new one runs, whether or not that ever answers. So an update is first tried on one
// replica in a service of its own. The function scales freely meanwhile, and most bad updates never touch it.
import { formatDuration } from "../../util/format.ts";

export type Phase = "settled" | "updating" | "paused" | "rolling back" | "rolled back";

/** A replica for which there is no room. */
export interface Unplaced {
  readonly reason: string;
  readonly seconds: number;
}

export interface TrialView {
  /** Its version went into the function's service. It then takes calls, until the rollout is over. */
  readonly isPromoted: boolean;
  readonly seconds: number;
  /** Why each of its tasks has ended. */
  readonly failures: readonly string[];
  readonly unplaced: Unplaced | null;
  readonly runningSeconds: number;
  readonly readySeconds: number;
}

export interface FunctionView {
  readonly phase: Phase;
  /** A count was requested that the service does not have. */
  readonly needsScaling: boolean;
  readonly unplaced: Unplaced | null;
  /** The lower count that would remove the tasks which Swarm no longer tries to place, if there are any. */
  readonly withoutStranded: number | null;
  /** Since a task last came, went or changed its state. */
  readonly unchangedSeconds: number;
  /** For how long a service with limited restarts, as faas-swarm made them, has had fewer tasks than its count. */
  readonly exhaustedSeconds: number;
  readonly trial: TrialView | null;
  /** A node that runs the image on trial already, unless the trial has been moved to one. */
  readonly nodeWithImage: string | null;
}

export type Step =
  | { readonly kind: "scale" | "promote" | "lift restart limit" }
  | { readonly kind: "drop stranded"; readonly replicas: number }
  | { readonly kind: "move trial"; readonly node: string }
  | { readonly kind: "end trial"; readonly failure: string | null }
  | { readonly kind: "roll back"; readonly failure: string | null };

/** One failure may be the registry restarting. */
const MAX_FAILURES = 2;
/** Catches a replica that listens, and then fails to load the rest. */
const MIN_READY_SECONDS = 3;
/** A replica that is still stopping may make room. */
const MAX_UNPLACED_SECONDS = 90;
const MAX_UNREADY_SECONDS = 5 * 60;
/** A worker may have to pull a large image over Wi-Fi, onto an SD card. */
const MAX_START_SECONDS = 15 * 60;
const MAX_EXHAUSTED_SECONDS = 10;

const isHopeless = (unplaced: Unplaced | null): unplaced is Unplaced =>
  unplaced !== null && unplaced.seconds >= MAX_UNPLACED_SECONDS;

function whyTrialFailed({ failures, unplaced, seconds, runningSeconds, readySeconds }: TrialView): string | null {
  if (failures.length >= MAX_FAILURES) return `ended (${failures.at(-1)})`;
  if (isHopeless(unplaced)) return `found no room: ${unplaced.reason}`;
  if (readySeconds > 0) return null;
  if (runningSeconds >= MAX_UNREADY_SECONDS) return `was not ready in ${formatDuration(MAX_UNREADY_SECONDS)}`;
  return seconds >= MAX_START_SECONDS ? `did not start in ${formatDuration(MAX_START_SECONDS)}` : null;
}

function whyRolloutFailed({ unplaced, unchangedSeconds, trial }: FunctionView): string | null {
  // Swarm watches a new replica only for seconds. The trial replica has run for longest, and shows a later end first.
  if (trial?.isPromoted && trial.failures.length >= MAX_FAILURES)
    return `the first replica of the new version ended (${trial.failures.at(-1)})`;
  if (isHopeless(unplaced)) return `a replica of the new version found no room: ${unplaced.reason}`;
  if (unchangedSeconds < MAX_START_SECONDS) return null;
  return `a replica of the new version did not start in ${formatDuration(MAX_START_SECONDS)}`;
}

export function nextStep(view: FunctionView): Step | null {
  const { phase, trial, needsScaling } = view;
  if (trial?.isPromoted) {
    // It must not take the room that the rollout needs.
    if (phase !== "updating" || view.unplaced) return { kind: "end trial", failure: null };
  } else if (trial) {
    // After a restart we lack the registry login that the function's own service has, so a trial cannot pull.
    if (view.nodeWithImage && trial.failures.some((failure) => failure.startsWith("No such image")))
      return { kind: "move trial", node: view.nodeWithImage };
    const why = whyTrialFailed(trial);
    if (why) return { kind: "end trial", failure: `the first replica of the new version ${why}` };
  }
  if (phase === "updating") {
    const failure = whyRolloutFailed(view);
    return failure ? { kind: "roll back", failure } : null;
  }
  const hasPassed = trial !== null && trial.readySeconds >= MIN_READY_SECONDS;
  // Only a service that was set up by others pauses. A write would resume it, and make its bad spec the fallback.
  if (phase === "paused") return needsScaling || hasPassed ? { kind: "roll back", failure: null } : null;
  // During a rollback the spec is the good one again, so a write spoils nothing.
  if (needsScaling) return { kind: "scale" };
  if (hasPassed) return { kind: "promote" };
  if (view.withoutStranded !== null && phase !== "rolling back")
    return { kind: "drop stranded", replicas: view.withoutStranded };
  return view.exhaustedSeconds >= MAX_EXHAUSTED_SECONDS ? { kind: "lift restart limit" } : null;
}
