// Closed forms for a target's queues. They rank thousands of candidate models, where the net would take a minute, and
// they carry the net's results from the cell that was simulated to the case that is asked about.
import type { Shape } from "../../qpn/models/parts.ts";
import type { Routing } from "../target.ts";

/** How requests meet the replicas, apart from the speed of service. */
export interface Queueing {
  readonly routing: Routing;
  /** The requests that a replica works on at once. */
  readonly concurrency: number;
  /**
   * The squared coefficients of variation of the time between arrivals and of the service time, added. Up to 1,
   * service is constant and arrivals run from clockwork to Poisson. Beyond 1, it is service that varies.
   */
  readonly variability: number;
  /** Whether a request that finds its replica full is turned away, and not queued. */
  readonly refuses: boolean;
}

/** Poisson arrivals and exponential service, assumed until something is known. */
export const USUAL_VARIABILITY = 2;

export function shapesOf(variability: number): { readonly arrivals: Shape; readonly service: Shape } {
  if (variability <= 1)
    return { arrivals: { type: "erlang", phases: Math.round(1 / variability) }, service: { type: "deterministic" } };
  const service: Shape =
    variability === USUAL_VARIABILITY ? { type: "exponential" } : { type: "lognormal", cv: Math.sqrt(variability - 1) };
  return { arrivals: { type: "exponential" }, service };
}

/** Least-busy routing waits about as one queue for the replicas to this power would. */
const LEAST_BUSY_POOLING = 0.8;

/** The servers that share a queue. */
function poolOf({ routing, concurrency }: Queueing, replicas: number): number {
  if (routing === "least-busy") return concurrency * replicas ** LEAST_BUSY_POOLING;
  return routing === "shared-queue" ? concurrency * replicas : concurrency;
}

/** Taking turns evens out the arrivals that each replica sees, so that only 1/n of their variation is left. */
function arrivalVariation({ routing, variability }: Queueing, replicas: number): number {
  return Math.min(1, variability) / (routing === "round-robin" ? replicas : 1);
}

/**
 * The mean wait in service times, divided by ρ ÷ (1 − ρ), so that it is finite at saturation: Sakasegawa's formula,
 * with Krämer and Langenbach-Belz's correction for even arrivals.
 */
export function congestionOf(queueing: Queueing, replicas: number, utilisation: number): number {
  if (queueing.refuses || utilisation <= 0) return 0;
  const pool = poolOf(queueing, replicas);
  const arrivals = arrivalVariation(queueing, replicas);
  const variation = arrivals + Math.max(0, queueing.variability - 1);
  const evenness = (2 * (1 - utilisation) * (1 - arrivals) ** 2) / (3 * utilisation * variation);
  const pooling = pool === 1 ? 0 : (Math.sqrt(2 * (pool + 1)) - 2) * Math.log(utilisation);
  return (Math.exp(pooling - evenness) * variation) / (2 * pool);
}

/** The mean wait in service times, below saturation. */
export function waitingOf(queueing: Queueing, replicas: number, utilisation: number): number {
  return (congestionOf(queueing, replicas, utilisation) * utilisation) / (1 - utilisation);
}

/** Servers beyond this many lose hardly less. */
const MAX_LOSS_SERVERS = 400;

/** The share that is refused: Erlang's loss formula, with Hayward's correction for even arrivals. */
export function lossOf(queueing: Queueing, replicas: number, utilisation: number): number {
  if (!queueing.refuses || utilisation <= 0) return 0;
  const peakedness =
    1 - (1 - arrivalVariation(queueing, replicas)) / (1 + Math.sqrt(Math.max(0.01, queueing.variability - 1)));
  const servers = Math.min(MAX_LOSS_SERVERS, poolOf(queueing, replicas) / peakedness);
  const offered = servers * utilisation;
  const next = (loss: number, count: number): number => loss / (loss + count / offered);
  let loss = 1;
  for (let count = 1; count <= servers; count++) loss = next(loss, count);
  return loss > 0 ? loss * (next(loss, Math.floor(servers) + 1) / loss) ** (servers % 1) : 0;
}
