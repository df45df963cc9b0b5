// How long a replica takes to start, and when one that does not is overdue. All times are seconds.
import type { TargetObservation } from "../observation.ts";
import type { ServiceModel } from "./service-model.ts";

/** Until a start has been timed. */
const ASSUMED_STARTUP = 10;
/** The same for a policy: to give up a replica that proves slow to get back costs more than to keep it. */
const CAUTIOUS_STARTUP = 45;
/** An increase that takes so many times as long as usual, and at least so long, is overdue: no more are asked for. */
const OVERDUE = { startups: 2, seconds: 20 } as const;
/** Replicas that are missing for this long are not starting: there is no room for them. */
const UNPLACED = { startups: 4, seconds: 120 } as const;
const STARTUP_WEIGHT = 0.3;
/** A start that took far longer than usual may have waited for room, so it counts as no more than this many times. */
const MAX_SLOWING = 2;
/** Seconds. A Pi may take minutes to pull an image, but what comes later than this was waiting for room. */
const MAX_STARTUP = 600;

/** An increase whose replicas are not all serving yet. */
export interface Increase {
  /** The count before. */
  readonly from: number;
  /** The count that was asked for, or what is left of it. */
  replicas: number;
  /** Seconds since then. */
  age: number;
}

export function startupOf(model: ServiceModel): number {
  return model.startup ?? ASSUMED_STARTUP;
}

export function cautiousStartupOf(model: ServiceModel): number {
  return model.startup ?? CAUTIOUS_STARTUP;
}

export function isStartOverdue(model: ServiceModel, [oldest]: readonly Increase[]): boolean {
  return (oldest?.age ?? 0) > Math.max(OVERDUE.seconds, OVERDUE.startups * startupOf(model));
}

export function isUnplaced(model: ServiceModel, missingFor: number): boolean {
  return missingFor > Math.max(UNPLACED.seconds, UNPLACED.startups * startupOf(model));
}

/** Times the increases, oldest first, until their replicas serve. Returns those that are still under way. */
export function learnStartup(
  model: ServiceModel,
  increases: readonly Increase[],
  { replicas, ready, unplaced }: TargetObservation,
  elapsed: number,
): Increase[] {
  return increases.filter((increase) => {
    increase.age += elapsed;
    // The newest replicas are withdrawn first.
    if ((replicas ?? 0) > increase.from) increase.replicas = Math.min(increase.replicas, replicas ?? 0);
    // One that was not carried out, was withdrawn or found no room says nothing about starting.
    const hadNoRoom = unplaced || (increase.age > MAX_STARTUP && isUnplaced(model, increase.age));
    if ((replicas ?? 0) < increase.replicas || hadNoRoom || typeof ready !== "number") return false;
    if (ready < increase.replicas) return true;
    // It became ready at some moment of the last interval. At the first look, that cannot show a longer start-up.
    const seconds = Math.min(increase.age - elapsed / 2, increase.age > elapsed ? Infinity : startupOf(model));
    const usual = model.startup ?? seconds;
    model.startup = usual + STARTUP_WEIGHT * (Math.min(seconds, MAX_SLOWING * Math.max(usual, elapsed)) - usual);
    return false;
  });
}
