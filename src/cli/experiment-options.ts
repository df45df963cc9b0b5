// Parsers for the experiment's option values. Commander adds the flag's name to their messages.
import { InvalidArgumentError } from "commander";
import type { ReplicaRange } from "../control/settings.ts";

const MOST_VEHICLES = 100_000;
const MOST_STEPS = 200;
/** Each is a process of some 50 MB. */
const MOST_LOCAL_REPLICAS = 64;

function countsIn(part: string): number[] {
  const [, first, last = first, by = 1] = /^(\d+)(?::(\d+):(\d+))?$/.exec(part.trim()) ?? [];
  const [from = 0, to = 0, stride = 0] = [first, last, by].map(Number);
  if (!(from >= 1 && from <= to && to <= MOST_VEHICLES && stride >= 1)) {
    throw new InvalidArgumentError(
      `Expected counts from 1 to ${MOST_VEHICLES}, as a list (2,4,8) or as FROM:TO:STEP (10:100:10).`,
    );
  }
  return Array.from({ length: Math.floor((to - from) / stride) + 1 }, (_, index) => from + index * stride);
}

/** In rising order, each once. */
export function vehicleCounts(text: string): number[] {
  const counts = [...new Set(text.split(",").flatMap(countsIn))].sort((a, b) => a - b);
  if (counts.length > MOST_STEPS) {
    throw new InvalidArgumentError(`That is ${counts.length} steps, and the limit is ${MOST_STEPS}.`);
  }
  return counts;
}

export function replicaRange(text: string): ReplicaRange {
  const [, least, most = least] = /^(\d+)(?::(\d+))?$/.exec(text) ?? [];
  const [min, max] = [Number(least), Number(most)];
  if (min >= 1 && min <= max && max <= MOST_LOCAL_REPLICAS) return { min, max };
  throw new InvalidArgumentError(`Expected MIN:MAX or one number, from 1 to ${MOST_LOCAL_REPLICAS}.`);
}
