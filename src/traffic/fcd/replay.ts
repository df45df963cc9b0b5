// Replays floating-car output as vehicles' statuses.

import { idFrom } from "../../adapters/mqtt/messages.ts";
import { InputError } from "../../util/errors.ts";
import { type Random, seededRandom } from "../../util/random.ts";
import { MAX_POSITION, MAX_SPEED, type RecordedMotion } from "../messages.ts";
import type { Round, Send } from "../schedule.ts";
import { type DriveOptions, drive, type VehicleResult } from "../vehicles.ts";
import type { FcdReader, Point, VehicleRecord } from "./reader.ts";

/** A vehicle's previous record, and what it reported from it. */
export interface LastRecord {
  readonly time: number;
  readonly record: VehicleRecord;
  readonly motion: RecordedMotion;
}

const METRES_PER_DEGREE = 111_195;

function metresBetween(from: Point, to: Point, degrees: boolean): number {
  const [east, north] = [to.x - from.x, to.y - from.y];
  // Over one timestep the earth is flat enough.
  return degrees
    ? METRES_PER_DEGREE * Math.hypot(east * Math.cos((to.y * Math.PI) / 180), north)
    : Math.hypot(east, north);
}

function speedSince(last: LastRecord, { point, position }: VehicleRecord, seconds: number, degrees: boolean): number {
  if (point && last.record.point) return metresBetween(last.record.point, point, degrees) / seconds;
  const advance = position === null ? -1 : position - last.motion.position;
  // On a new lane the position starts afresh, and says nothing about the speed.
  return advance < 0 ? last.motion.speed : advance / seconds;
}

/** A status needs a position and a speed. What the record lacks follows from the one before, starting at rest at 0. */
function motionOf(record: VehicleRecord, time: number, last: LastRecord | undefined, degrees: boolean): RecordedMotion {
  const seconds = time - (last?.time ?? time);
  const derived = (): number => (last && seconds > 0 ? speedSince(last, record, seconds, degrees) : 0);
  const speed = Math.min(MAX_SPEED, Math.abs(record.speed ?? derived()));
  const position = record.position ?? ((last?.motion.position ?? 0) + speed * seconds) % MAX_POSITION;
  return { position: Math.max(0, position), speed, ...record.point };
}

export interface ReplaySettings {
  /** Seconds of the file per second of the run. */
  readonly speed: number;
  /** Seconds of the run after which the rest of the file is left out. */
  readonly duration: number;
  readonly random: Random;
}

interface Track extends LastRecord {
  readonly vehicle: string;
  readonly phase: number;
}

/** SUMO's default, for a file of one timestep. */
const DEFAULT_STEP = 1;

/**
 * A status for each record, from the first vehicle to the last. Real vehicles don't all report in the same instant,
 * so each keeps a phase of its own within the timestep.
 */
export async function* fcdRounds(
  reader: FcdReader,
  { speed, duration, random }: ReplaySettings,
): AsyncGenerator<Round> {
  let road = new Map<string, Track>();
  let leaving: string[] = [];
  let origin: number | null = null;
  // The shortest so far, since a longer one may be a stretch of empty road that was left out.
  let step: number | null = null;

  for await (const { time, nextTime, records } of reader.timesteps()) {
    if (nextTime !== null) step = Math.min(step ?? Infinity, nextTime - time);
    if (records.length > 0) origin ??= time;
    if (origin === null) continue;
    const [start, length] = [(time - origin) / speed, (step ?? DEFAULT_STEP) / speed];

    const before = road;
    road = new Map();
    const sends: Send[] = [];
    for (const record of records) {
      const last = road.get(record.id) ?? before.get(record.id);
      const { vehicle, phase } = last ?? { vehicle: idFrom(record.id), phase: random() };
      const motion = motionOf(record, time, last, reader.degrees === true);
      road.set(record.id, { vehicle, phase, time, record, motion });
      if (start + phase * length < duration) sends.push({ vehicle, time: start + phase * length, motion });
    }
    for (const [id, { vehicle }] of before) if (!road.has(id)) leaving.push(vehicle);

    if (sends.length > 0) {
      sends.sort((a, b) => a.time - b.time);
      yield { end: Math.min(start + length, duration), vehicles: road.size, leaving, sends };
      leaving = [];
    }
    if (nextTime !== null && (nextTime - origin) / speed >= duration) return;
  }
  if (origin === null)
    throw new InputError(`${reader.file}: there is no <vehicle> record, so there is nothing to send`);
}

export interface Replay {
  readonly result: VehicleResult;
  /** What is wrong with the file, if that ended the replay early. */
  readonly fault: InputError | null;
}

/** Sends a status for each vehicle record. A file that is at fault before its first one fails without connecting. */
export async function replayFcd(
  reader: FcdReader,
  options: DriveOptions & Omit<ReplaySettings, "random">,
): Promise<Replay> {
  const rounds = fcdRounds(reader, { ...options, random: seededRandom(options.seed) });
  const first = await rounds.next();
  let fault: InputError | null = null;
  async function* untilFault(): AsyncGenerator<Round> {
    try {
      if (!first.done) yield first.value;
      yield* rounds;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      fault = error;
    }
  }
  try {
    const result = await drive(untilFault(), options, "wait");
    return { result, fault };
  } finally {
    await rounds.return(undefined);
  }
}
