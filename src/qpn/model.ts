import type { Simulation } from "./engine/simulation.ts";
import type { Net } from "./net.ts";

/** What a net cannot do with tokens alone: measure itself now and then, and post a token in reply. */
export interface Controller {
  /** Seconds between turns. */
  readonly period: number;
  /** Called once for each run. Returns that run's turn. */
  attach(simulation: Simulation): () => void;
}

export interface Model {
  readonly net: Net;
  readonly controller?: Controller;
  /** Set where the offered load is known to reach the capacity, which a finite run cannot always tell. */
  readonly overloaded?: boolean;
  /** The place that holds a token for each instance that is paid for. By default, busy servers are paid for. */
  readonly running?: string;
}
