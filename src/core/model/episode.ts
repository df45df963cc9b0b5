// Lateness that comes and goes by itself, as when one shard of a dependency is slow. While it lasts it is learned from,
// since more replicas may be the cure. Once it has ended, it may be plain that they were not. Left in the evidence, it
// would then keep replicas to spare, which never put it to the test.
import type { ScaledTarget } from "../target.ts";
import { residualOf } from "./candidates.ts";
import { SAME_LATENCY } from "./change.ts";
import type { Point } from "./evidence.ts";
import type { ServiceModel } from "./service-model.ts";
import { MOST, RELIEF } from "./transients.ts";

/** A run of readings with too many late requests. */
export interface Episode {
  readonly before: Pick<ServiceModel, "replica" | "correction" | "evidence" | "former">;
  windows: number;
  /** The mean share. */
  late: number;
  /** The loads per replica at which it went on unabated, with at least half of that share. */
  lightest: number;
  heaviest: number;
  /** The requests of the readings that have been in time since. */
  inTime: number;
}

/** Windows. A shorter one may be a queue that came by chance, and a longer one is how the function is. */
const LENGTH = { min: 6, max: 90 } as const;
/** So many late requests do not fail to come by chance. */
const MISSING_LATE = 10;
/** A load has been borne if one that was nearly as high was in time for so many windows. */
const BORNE = { load: 1.1, windows: 5 } as const;

export function beginEpisode({ replica, correction, evidence, former }: ServiceModel): Episode {
  const before = { replica, correction, evidence: evidence.map((point) => ({ ...point })), former };
  return { before, windows: 0, late: 0, lightest: Infinity, heaviest: 0, inTime: 0 };
}

export function prolong(episode: Episode, { windows, late, load }: Point): void {
  episode.inTime = 0;
  episode.windows += windows;
  episode.late += ((late - episode.late) * windows) / episode.windows;
  if (late < episode.late / 2) return;
  episode.lightest = Math.min(episode.lightest, load);
  episode.heaviest = Math.max(episode.heaviest, load);
}

/** Takes in a reading that was in time. False while that may be a lull in a long episode. */
export function isOver(episode: Episode, { requests }: Point): boolean {
  episode.inTime += requests;
  return episode.windows < LENGTH.min || episode.inTime * episode.late > MISSING_LATE;
}

/**
 * Whether the load was not its cause: it came at a load that had been borne, and at its `end` the function is as quick
 * as before, with no relief or with less than the episode had already withstood.
 */
export function hasPassedUnaided(episode: Episode, end: Point, { routing, slo }: ScaledTarget): boolean {
  const { before, windows, lightest, heaviest } = episode;
  if (windows < LENGTH.min || windows > LENGTH.max) return false;
  // An overload too goes on unabated, until there are nearly enough replicas.
  if (episode.late > MOST) return false;
  if (!before.replica || residualOf(end, before.replica, routing) > SAME_LATENCY) return false;
  const allowed = 1 - slo.attainment;
  const wasBorne = before.evidence.some(
    ({ load, late, lateWindows }) => BORNE.load * load > lightest && late <= allowed && lateWindows >= BORNE.windows,
  );
  return wasBorne && end.load / lightest > Math.min(RELIEF, lightest / heaviest);
}
