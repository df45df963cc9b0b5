// The traffic application's topics and payloads. Real devices are written against them: see docs/traffic.md.
import {
  type Fields,
  Malformed,
  numberIn,
  numberOrNull,
  topicFamily,
  wholeNumberIn,
} from "../adapters/mqtt/messages.ts";
import type { Advice, Motion } from "./advice.ts";

export const STATUS_TOPICS = topicFamily("traffic/vehicles", "status");
export const ADVICE_TOPICS = topicFamily("traffic/vehicles", "advice");
export const WORK_TOPICS = topicFamily("traffic/gatherers", "work");

/** The most timings of one kind in one message. */
export const MAX_BATCH = 1000;
/** On the road at once. */
export const MAX_VEHICLES = 100_000;
export const MAX_POSITION = 1e9;
export const MAX_SPEED = 1000;

/** A recorded vehicle also passes on its coordinates, which the gatherer ignores. */
export interface RecordedMotion extends Motion {
  readonly x?: number;
  readonly y?: number;
}

/** What became of a vehicle's earlier statuses, each reported once. */
export interface Outcomes {
  roundtrips: number[];
  unanswered: number;
}

export interface Status extends Motion, Readonly<Outcomes> {
  /** The reply repeats it, so that the vehicle can tell which status was answered. */
  readonly seq: number | null;
}

export interface Reply extends Advice {
  readonly seq: number | null;
}

/** What a gatherer has done since its last report. */
export interface WorkReport {
  /** The seconds that each status took, without its time in the queue. */
  readonly invocations: readonly number[];
  readonly dropped: number;
  /** Statuses waiting or in hand now. */
  readonly backlog: number;
}

function durationsOf(value: unknown, name: string): number[] {
  if (!Array.isArray(value) || value.length > MAX_BATCH) {
    throw new Malformed(`${name} must be a list of at most ${MAX_BATCH} times in seconds`);
  }
  return value.map((seconds) => numberIn(seconds, `each of ${name}`, 0, 3600));
}

export function parseMotion({ position, speed }: Fields): Motion {
  return { position: numberIn(position, "position", 0, MAX_POSITION), speed: numberIn(speed, "speed", 0, MAX_SPEED) };
}

function parseSeq({ seq }: Fields): number | null {
  return numberOrNull(seq, "seq", 0, Number.MAX_SAFE_INTEGER);
}

export function parseStatus(fields: Fields): Status {
  return {
    seq: parseSeq(fields),
    ...parseMotion(fields),
    roundtrips: durationsOf(fields.roundtrips ?? [], "roundtrips"),
    unanswered: wholeNumberIn(fields.unanswered ?? 0, "unanswered", 0, MAX_BATCH),
  };
}

export function parseAdvice({ action, speed, distance }: Fields): Advice {
  if (action !== "go" && action !== "stop") throw new Malformed('action must be "go" or "stop"');
  return { action, speed: numberIn(speed, "speed", 0, MAX_SPEED), distance: numberIn(distance, "distance", 0, 1e9) };
}

export function parseReply(fields: Fields): Reply {
  return { seq: parseSeq(fields), ...parseAdvice(fields) };
}

export function parseWorkReport({ invocations, dropped, backlog }: Fields): WorkReport {
  return {
    invocations: durationsOf(invocations, "invocations"),
    dropped: wholeNumberIn(dropped, "dropped", 0, 1e9),
    backlog: wholeNumberIn(backlog, "backlog", 0, 1e9),
  };
}
