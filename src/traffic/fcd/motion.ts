import { MAX_POSITION, MAX_SPEED, type Whereabouts } from "../messages.ts";
import type { Point, VehicleRecord } from "./records.ts";

/** A vehicle's previous record, and what it reported from it. */
export interface Sighting {
  readonly time: number;
  readonly record: VehicleRecord;
  readonly motion: Whereabouts;
}

const METRES_PER_DEGREE = 111_195;

function metresBetween(from: Point, to: Point, degrees: boolean): number {
  const [east, north] = [to.x - from.x, to.y - from.y];
  // Over one timestep the earth is flat enough.
  return degrees
    ? METRES_PER_DEGREE * Math.hypot(east * Math.cos((to.y * Math.PI) / 180), north)
    : Math.hypot(east, north);
}

function speedSince(last: Sighting, { point, position }: VehicleRecord, seconds: number, degrees: boolean): number {
  if (point && last.record.point) return metresBetween(last.record.point, point, degrees) / seconds;
  const advance = position === null ? -1 : position - last.motion.position;
  // On a new lane the position starts afresh, and says nothing about the speed.
  return advance < 0 ? last.motion.speed : advance / seconds;
}

/** A status needs a position and a speed. What the record lacks follows from the one before, starting at rest at 0. */
export function motionOf(
  record: VehicleRecord,
  time: number,
  last: Sighting | undefined,
  degrees: boolean,
): Whereabouts {
  const seconds = time - (last?.time ?? time);
  const derived = (): number => (last && seconds > 0 ? speedSince(last, record, seconds, degrees) : 0);
  const speed = Math.min(MAX_SPEED, Math.abs(record.speed ?? derived()));
  const position = record.position ?? ((last?.motion.position ?? 0) + speed * seconds) % MAX_POSITION;
  return { position: Math.max(0, position), speed, ...record.point };
}
