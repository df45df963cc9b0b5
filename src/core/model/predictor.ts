import type { Objective } from "../target.ts";
import {
  type LiveState,
  type Outlook,
  type Prediction,
  type RunPlan,
  runPlanFor,
  simulateOutlook,
  stagedOutlook,
  steadyOutlook,
  utilisationOf,
  windowsFor,
} from "./outlook.ts";
import type { Table } from "./table.ts";

/** What all targets' predictions share. It is rebuilt after a restart, not saved. */
export interface ModelCache {
  readonly table: Table;
  /** The random state: the seed of the next simulated change. */
  seed: number;
}

interface Simulated {
  readonly replicas: number;
  readonly run: RunPlan | null;
  readonly outlook: Outlook;
}

/** Where any overload ends, though a slight one can stay within a loose objective for the next window. */
const ENDLESS_QUEUE: Outlook = { meanLatency: Infinity, lateShare: 1 };

/** One target's model in one step. */
export class Predictor {
  readonly #cache: ModelCache;
  readonly #state: LiveState;
  readonly #slo: Objective;
  #simulated: Simulated | undefined;

  constructor(modelCache: ModelCache, state: LiveState, slo: Objective) {
    this.#cache = modelCache;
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
    const idle = steadyOutlook({ ...this.#state, rate: 0, backlog: 0 }, 1);
    if (meanLatency >= latency) return idle.meanLatency < latency;
    // Where service takes nearly the whole budget, the curves' noise would otherwise keep even idle replicas.
    return idle.lateShare < 1 - attainment && lateShare > idle.lateShare + (1 - attainment) / 2;
  }

  /** By the curves, the late share once so many replicas serve. */
  lateShareOn(replicas: number): number {
    if (replicas < 1 || this.#isOverloaded(replicas)) return 1;
    return steadyOutlook(this.#state, replicas).lateShare;
  }

  /** By the curves, whether so many serving replicas hold the objective. */
  holds(replicas: number): boolean {
    const placed = Math.min(replicas, this.#state.room);
    return !this.breaks(this.#isOverloaded(placed) ? ENDLESS_QUEUE : steadyOutlook(this.#state, placed));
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
    const { ready, starting, window } = this.#state;
    const replicas = ready + starting.filter((seconds) => seconds < window / 2).length;
    const { meanLatency, lateShare } = this.#withFailures(steadyOutlook(this.#state, replicas));
    return { meanLatency, lateShare, horizon: window };
  }

  /** The outlook for going to `replicas`, simulated from the live state. */
  after(replicas: number): Outlook {
    return this.#simulate(replicas).outlook;
  }

  /** The same as a prediction, with the outlook for not doing so. */
  change(replicas: number): Prediction {
    const { ready, starting } = this.#state;
    const { outlook, run } = this.#simulate(replicas);
    const horizon = this.#horizonOf(run);
    const present = ready + starting.length;
    // Replicas are taken from a calm state, which the curves know better than one more short run would.
    const unchanged = replicas < present ? stagedOutlook(this.#state, present, horizon) : this.#outlook(present, run);
    return { ...this.#withFailures(outlook), horizon, unchanged: this.#withFailures(unchanged) };
  }

  /** Quick failures are late too, though no count is to blame for them. */
  #withFailures({ meanLatency, lateShare }: Outlook): Outlook {
    return { meanLatency, lateShare: lateShare + (1 - lateShare) * this.#state.failing };
  }

  #isOverloaded(replicas: number): boolean {
    return utilisationOf(this.#state, replicas) >= 1 && !this.#state.curves.replica.refuses;
  }

  #simulate(replicas: number): Simulated {
    if (this.#simulated?.replicas !== replicas) {
      const placed = Math.min(replicas, this.#state.room);
      const run = runPlanFor(this.#state, placed, this.#cache.seed++);
      this.#simulated = { replicas, run, outlook: this.#outlook(placed, run) };
    }
    return this.#simulated;
  }

  #horizonOf(run: RunPlan | null): number {
    return run?.horizon ?? windowsFor(this.#state) * this.#state.window;
  }

  /** Where a run would not tell, the curves do. */
  #outlook(replicas: number, run: RunPlan | null): Outlook {
    const simulated = run && simulateOutlook(this.#state, replicas, run);
    return simulated ?? stagedOutlook(this.#state, replicas, this.#horizonOf(run));
  }
}
