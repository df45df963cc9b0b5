import type { Objective } from "../control/settings.ts";
import type { LiveState, Outlook, Prediction } from "./live-state.ts";
import { operatingOf, steadyOutlook } from "./steady.ts";
import { refine, type Table } from "./table.ts";
import { horizonOf, simulateOutlooks } from "./transient.ts";

/** What all targets' predictions share. It is rebuilt after a restart, not saved. */
export interface Workshop {
  readonly table: Table;
  /** The random state: the seed of the next simulated change. */
  seed: number;
}

/** One target's model in one step. */
export class Predictor {
  readonly #workshop: Workshop;
  readonly #state: LiveState;
  readonly #slo: Objective;

  constructor(workshop: Workshop, state: LiveState, slo: Objective) {
    this.#workshop = workshop;
    this.#state = state;
    this.#slo = slo;
  }

  /**
   * Whether an outlook misses the objective in a way that replicas could mend. If service alone makes too many
   * requests late, only the mean is held; if it is slower than the objective, nothing can be.
   */
  breaks({ meanLatency, lateShare }: Outlook): boolean {
    const { latency, attainment } = this.#slo;
    if (meanLatency < latency && lateShare <= 1 - attainment) return false;
    const idle = steadyOutlook(this.#workshop.table, { ...this.#state, rate: 0, backlog: 0 }, 1);
    return meanLatency >= latency ? idle.meanLatency < latency : idle.lateShare < 1 - attainment;
  }

  /** By the table, whether so many serving replicas hold the objective. */
  holds(replicas: number): boolean {
    return !this.breaks(steadyOutlook(this.#workshop.table, this.#state, Math.min(replicas, this.#state.room)));
  }

  /** The fewest replicas from `least` that hold the objective, or `most` if no fewer do. */
  fewestHolding(least: number, most: number): number {
    // Checking the far end first settles a refusal, the usual case, in one look-up.
    if (least >= most || !this.holds(most - 1)) return most;
    let [low, high] = [least, most - 1];
    for (let probe = low; low < high; probe = (low + high) >> 1) {
      if (this.holds(probe)) high = probe;
      else low = probe + 1;
    }
    return low;
  }

  /** The prediction for leaving the count as it is. Replicas that are about to serve count as serving. */
  unchanged(): Prediction {
    const { table } = this.#workshop;
    const { ready, starting, window } = this.#state;
    const replicas = ready + starting.filter((seconds) => seconds < window / 2).length;
    refine(table, operatingOf(this.#state, replicas));
    return { ...steadyOutlook(table, this.#state, replicas), horizon: window };
  }

  /** The prediction for going to `replicas`, with that for not doing so. */
  change(replicas: number): Prediction {
    const state = this.#state;
    const counts = [Math.min(replicas, state.room), state.ready + state.starting.length];
    const horizon = horizonOf(state, replicas);
    const simulated = state.rate > 0 ? simulateOutlooks(state, counts, horizon, this.#workshop.seed++) : [];
    // Where no request would complete, one that did come would meet the steady state.
    const outlookAt = (index: number): Outlook =>
      simulated[index] ?? steadyOutlook(this.#workshop.table, state, counts[index] ?? 1);
    return { ...outlookAt(0), horizon, unchanged: outlookAt(1) };
  }
}
