import { InvalidArgumentError } from "commander";
import { MAX_VEHICLES } from "../../../traffic/messages.ts";

const MOST_STEPS = 200;

function countsIn(part: string): number[] {
  const [, first, last = first, by = 1] = /^(\d+)(?::(\d+):(\d+))?$/.exec(part.trim()) ?? [];
  const [from = 0, to = 0, stride = 0] = [first, last, by].map(Number);
  if (!(from >= 1 && from <= to && to <= MAX_VEHICLES && stride >= 1)) {
    throw new InvalidArgumentError(
      `Expected counts from 1 to ${MAX_VEHICLES}, as a list (2,4,8) or as FROM:TO:STEP (10:100:10).`,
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
