// How uneven a target's traffic is, as one number: the squared coefficients of variation of the time between
// arrivals and of the service time, added. Mean latency cannot tell the two apart, so one ladder orders them.
// Up to 1, service is constant and arrivals run from clockwork to Poisson. Beyond 1, it is service that varies.

import type { Shape } from "../../qpn/models/parts.ts";
import type { Routing } from "../target.ts";

/** Poisson arrivals and exponential service, assumed until something is known. */
export const USUAL_VARIABILITY = 2;
/** Those that are tried when the service time is not measured. */
export const GUESSED_VARIABILITIES = [1, 1.25, 1.5, 2, 3];
export const VARIABILITY_RANGE = { min: 0.1, max: 9 } as const;

/**
 * A busier queue remembers further back, and traffic can be even on one time scale and bursty on another: devices that
 * report once a second look Poisson to an idle replica and like clockwork to a busy one. So each band of utilisation
 * has its own variability. These are the bands' upper ends.
 */
export const BANDS = [0.6, 0.78, Infinity] as const;

export interface Band {
  variability: number;
  /** The steady windows from which it was fitted, up to a limit. */
  fits: number;
}

export function bandAt(bands: readonly Band[], utilisation: number): Band {
  return bands[BANDS.findIndex((end) => utilisation < end)] ?? { variability: USUAL_VARIABILITY, fits: 0 };
}

const RUNGS = [0.125, 0.25, 0.5, 1, 1.125, 1.25, 1.5, 2, 3, 5, 9];

/** The member of `grid` that is nearest to `value` in ratio. */
export function nearest(grid: readonly number[], value: number): number {
  return grid.reduce((below, above) => (value * value > below * above ? above : below));
}

/** The nearest variability for which there are distributions. */
export function rungOf(variability: number): number {
  return nearest(RUNGS, variability);
}

export function shapesOf(variability: number): { readonly arrivals: Shape; readonly service: Shape } {
  if (variability <= 1)
    return { arrivals: { type: "erlang", phases: Math.round(1 / variability) }, service: { type: "deterministic" } };
  const isUsual = rungOf(variability) === USUAL_VARIABILITY;
  return {
    arrivals: { type: "exponential" },
    service: isUsual ? { type: "exponential" } : { type: "lognormal", cv: Math.sqrt(variability - 1) },
  };
}

/** Taking turns evens out the arrivals that each replica sees, so that only 1/n of their variation is left. */
function arrivalShare(routing: Routing, replicas: number): number {
  return routing === "round-robin" ? 1 / replicas : 1;
}

/** What waiting is roughly proportional to, by Kingman's formula. */
export function waitingFactor(variability: number, routing: Routing, replicas: number): number {
  return Math.min(1, variability) * arrivalShare(routing, replicas) + Math.max(0, variability - 1);
}

/** The inverse of `waitingFactor`. */
export function variabilityFor(factor: number, routing: Routing, replicas: number): number {
  const share = arrivalShare(routing, replicas);
  return Math.min(
    VARIABILITY_RANGE.max,
    Math.max(VARIABILITY_RANGE.min, factor < share ? factor / share : 1 + factor - share),
  );
}
