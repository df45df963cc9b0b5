import { quote } from "../util/format.ts";
import type { RandomStream } from "../util/random.ts";
import { NetError } from "./check.ts";
import type { CompiledNet } from "./engine/compile.ts";
import { type Halt, Simulation } from "./engine/simulation.ts";
import type { Totals } from "./measures.ts";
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

/** The totals of the whole net and of each place, in the net's order. */
export interface Snapshot {
  readonly whole: Totals;
  readonly places: readonly Totals[];
}

/** Events and turns without a departure after which a run that waits for departures gives up. */
const MAX_EVENTS_WITHOUT_DEPARTURE = 10_000_000;
const TURN_COST = 20;

/** A simulation together with whatever must happen to it at regular times. */
export class Runner {
  readonly simulation: Simulation;
  readonly #compiled: CompiledNet;
  readonly #tasks: { readonly period: number; readonly perform: () => void; turns: number }[] = [];
  #turns = 0;

  constructor(compiled: CompiledNet, controller: Controller | undefined, random: RandomStream) {
    this.#compiled = compiled;
    this.simulation = new Simulation(compiled, random, { placeHistograms: true });
    if (controller) this.every(controller.period, controller.attach(this.simulation));
  }

  every(period: number, perform: () => void): void {
    this.#tasks.push({ period, perform, turns: 0 });
  }

  snapshot(): Snapshot {
    const { simulation } = this;
    return { whole: simulation.totals(), places: this.#compiled.net.places.map(({ name }) => simulation.totals(name)) };
  }

  /** Runs until a time, or until a number of departures since the start. */
  advance(until: number, departures: number): Halt {
    const { simulation } = this;
    const effort = (): number => simulation.events + TURN_COST * this.#turns;
    let progress = { departures: simulation.departures, effort: effort() };
    for (;;) {
      let next = until;
      for (const { period, turns } of this.#tasks) next = Math.min(next, (turns + 1) * period);
      const halt = simulation.advance(next, departures, MAX_EVENTS_WITHOUT_DEPARTURE / 10);
      if (halt === "departures" || halt === "dead") return halt;
      if (halt === "time") this.#performTasks();
      if (simulation.now >= until && halt === "time") return halt;
      if (simulation.departures > progress.departures)
        progress = { departures: simulation.departures, effort: effort() };
      else if (until === Infinity && effort() - progress.effort > MAX_EVENTS_WITHOUT_DEPARTURE) throw this.stalled();
    }
  }

  /** The error for a run that waits for departures that do not come. */
  stalled(): NetError {
    const { simulation } = this;
    const names = this.#compiled.net.places.map(({ name }) => name);
    const fullest = names.reduce((a, b) => (simulation.count(b) > simulation.count(a) ? b : a), names[0] ?? "");
    const where =
      fullest && simulation.count(fullest) > 0
        ? `; place ${quote(fullest)} holds the most tokens (${simulation.count(fullest)})`
        : "";
    return new NetError(
      `no more requests leave the net after ${simulation.departures} have${where}; give them a sink, or run for a fixed time`,
    );
  }

  #performTasks(): void {
    for (const task of this.#tasks) {
      if ((task.turns + 1) * task.period > this.simulation.now) continue;
      task.turns++;
      this.#turns++;
      task.perform();
    }
  }
}
