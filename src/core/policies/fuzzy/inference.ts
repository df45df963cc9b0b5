import { and, centroidStrategy, defuzz, gaussian, invRamp, ramp, triangle, variable } from "@thi.ng/fuzzy";
import { type Placement, SPREAD } from "../../calibration.ts";
import type { ReplicaRange } from "../../target.ts";

// The sets keep their shape however they are placed, so inference works on z: deviations from the average centre.
const INPUTS = {
  load: variable([-SPREAD, SPREAD], { low: gaussian(-SPREAD, 1), average: gaussian(0, 1), high: gaussian(SPREAD, 1) }),
};
const OUTPUTS = {
  scale: variable([0, 1], { small: invRamp(0, 0.5), medium: triangle(0, 0.5, 1), large: ramp(0.5, 1) }),
};
const RULES = [
  and<typeof INPUTS, typeof OUTPUTS>({ load: "low" }, { scale: "small" }),
  and<typeof INPUTS, typeof OUTPUTS>({ load: "average" }, { scale: "medium" }),
  and<typeof INPUTS, typeof OUTPUTS>({ load: "high" }, { scale: "large" }),
];
const CENTROID = centroidStrategy({ samples: 1000 });

const POINTS_PER_DEVIATION = 20;
const curve: number[] = [];

function centroidAtPoint(point: number): number {
  curve[point] ??= defuzz(INPUTS, OUTPUTS, RULES, { load: point / POINTS_PER_DEVIATION - SPREAD }, CENTROID).scale ?? 0;
  return curve[point];
}

/**
 * The Mamdani centroid (min, max) at z, read from a curve that is computed once. Beyond the outer centres the
 * memberships fade and the centroid would fall again, so z is clamped to them.
 */
export function centroidAt(z: number): number {
  const position = (Math.min(SPREAD, Math.max(-SPREAD, z)) + SPREAD) * POINTS_PER_DEVIATION;
  const below = centroidAtPoint(Math.floor(position));
  return below + (position % 1) * (centroidAtPoint(Math.ceil(position)) - below);
}

/** The high centre stays this many deviations above zero, so that there is always a range of load to scale over. */
const MIN_HIGH_CENTRE = 0.05;

/** The nearest shift that moves the high centre neither past the calibrated maximum nor down to zero. */
export function clampShift({ median, stddev, max }: Placement, shift: number): number {
  const highCentre = median / stddev + SPREAD;
  // Load with short tails has its high centre past the maximum unshifted. It may stay there, but go no further.
  const most = Math.max(0, max / stddev - highCentre);
  return Math.min(most, Math.max(MIN_HIGH_CENTRE - highCentre, shift));
}

/** The centroid stretched to 0..1, from the low centre or, where that lies below zero, from zero load. */
function stretched({ median, stddev }: Placement, shift: number, rate: number): number {
  const least = centroidAt(-median / stddev - shift);
  return (centroidAt((rate - median) / stddev - shift) - least) / (centroidAt(SPREAD) - least);
}

/**
 * How much of the replica range `rate` calls for, from 0 to 1. `shift` must come from `clampShift`.
 *
 * Stretching from zero load has a catch: the curve is flat around the average centre, so a shift to the left can
 * slide a light load onto the flat and lower its level, the opposite of what the shift is for. Each level is
 * therefore the furthest that any shift on the way has given.
 */
export function levelAt(placement: Placement, shift: number, rate: number): number {
  const furthest = shift < 0 ? Math.max : Math.min;
  let level = stretched(placement, shift, rate);
  for (let point = 0; point < Math.min(Math.abs(shift), 4 * SPREAD) * POINTS_PER_DEVIATION; point++) {
    level = furthest(level, stretched(placement, (Math.sign(shift) * point) / POINTS_PER_DEVIATION, rate));
  }
  return level;
}

/** The paper's global scale G. */
export function globalScale(level: number, { min, max }: ReplicaRange): number {
  return Math.round(min + level * (max - min));
}
