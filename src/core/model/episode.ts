// Lateness that comes and goes by itself, as when one shard of a dependency is slow. While it lasts it is learned from,
// since more replicas may be the cure. Once it has ended, it may be plain that they were not. Left in the evidence, it
// would then keep replicas to spare, which never put it to the test.
import type { ScaledTarget } from "../target.ts";
import { residualOf } from "./candidates.ts";
import { SAME_LATENCY } from "./change.ts";
import { addEvidence, type Point, windowsIn } from "./evidence.ts";
import type { ServiceModel } from "./service-model.ts";
import { MOST, RELIEF } from "./transients.ts";

/** A run of readings with too many late requests. */
export interface Episode {
  readonly before: Pick<ServiceModel, "replica" | "correction" | "evidence">;
  readonly points: Point[];
  /** The requests of the readings that have been in time since. */
  inTime: number;
}

/** Windows. A shorter one may be a queue that came by chance, and a longer one is how the function is. */
const LENGTH = { min: 6, max: 90 } as const;
/** In error budgets. A lower late share may be that of a load which is only just too high. */
const PLAINLY_LATE = 4;
/** It has ended once it would have made so many more requests late, and has not. */
const MISSING_LATE = 10;
/** A load has been borne if it was in time for so many windows. */
const BORNE_FOR = 5;

export function beginEpisode({ replica, correction, evidence }: ServiceModel): Episode {
  return { before: { replica, correction, evidence: evidence.map((point) => ({ ...point })) }, points: [], inTime: 0 };
}

export function prolong(episode: Episode, reading: Point): void {
  episode.inTime = 0;
  addEvidence(episode.points, reading);
}

function lateShareOf({ points }: Episode): number {
  return points.reduce((sum, { late, windows }) => sum + late * windows, 0) / windowsIn(points);
}

/** Takes in a reading that was in time. False while that may be a lull in a long episode. */
export function isOver(episode: Episode, { requests }: Point): boolean {
  episode.inTime += requests;
  return windowsIn(episode.points) < LENGTH.min || episode.inTime * lateShareOf(episode) > MISSING_LATE;
}

/** Whether the load was not its cause. `end` is the reading that showed it to be over. */
export function hasPassedUnaided(episode: Episode, end: Point, { routing, slo }: ScaledTarget): boolean {
  const { before, points } = episode;
  const [windows, late, allowed] = [windowsIn(points), lateShareOf(episode), 1 - slo.attainment];
  if (windows < LENGTH.min || windows > LENGTH.max || late < PLAINLY_LATE * allowed) return false;
  // In an overload, added replicas seem not to help either, until there are enough.
  if (late > MOST) return false;
  if (!before.replica || residualOf(end, before.replica, routing) > SAME_LATENCY) return false;
  const unabated = points.filter((point) => point.late > late / 2).map(({ load }) => load);
  const [lightest, heaviest] = [Math.min(...unabated), Math.max(...unabated)];
  const wasBorne = before.evidence.some(
    (point) => point.load >= lightest && point.late <= allowed && point.lateWindows >= BORNE_FOR,
  );
  // A fall in the load per replica has not ended it if it was slight, or if a greater one had made no difference.
  return wasBorne && end.load / lightest > Math.min(RELIEF, lightest / heaviest);
}
