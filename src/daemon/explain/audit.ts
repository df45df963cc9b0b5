// Holds each prediction against what then happened.
import type { TargetDecision } from "../../core/decision.ts";
import type { Prediction } from "../../core/model/outlook.ts";
import { hasLasted } from "../../core/window.ts";

export interface CheckedPrediction {
  readonly kind: "steady" | "change";
  readonly predicted: Prediction;
  readonly measured: { readonly meanLatency: number; readonly lateShare: number | null };
}

/** Sums by request over the windows that have passed since the prediction was made. */
interface Open {
  readonly predicted: Prediction;
  /** The count that it assumes. */
  readonly replicas: number;
  age: number;
  windows: number;
  requests: number;
  latency: number;
  late: number | null;
}

export class Audit {
  readonly #window: number;
  readonly #open = new Map<string, Open[]>();

  constructor(window: number) {
    this.#window = window;
  }

  /**
   * Takes in a decision, and returns the earlier predictions that it completes. One whose count does not last to its
   * horizon, or whose traffic stays unknown, has nothing to be compared with and is dropped.
   */
  record(
    name: string,
    { replicas, previous, traffic, predicted }: TargetDecision,
    elapsed: number,
  ): CheckedPrediction[] {
    const checked: CheckedPrediction[] = [];
    const open = (this.#open.get(name) ?? []).filter((one) => {
      one.age += elapsed;
      const due = (one.windows + 1) * this.#window;
      if (previous !== one.replicas || one.age > due + this.#window) return false;
      // Rounds jitter, so the one nearest to the end of a window stands for it.
      if (!traffic || one.age + elapsed / 2 < due) return true;
      const requests = traffic.meanLatency ? (traffic.throughput ?? traffic.rate ?? 0) : 0;
      one.windows++;
      one.requests += requests;
      one.latency += requests * (traffic.meanLatency ?? 0);
      if (requests > 0)
        one.late = one.late === null || traffic.lateShare === null ? null : one.late + requests * traffic.lateShare;
      if (!hasLasted(due, one.predicted.horizon)) return true;
      const measured = {
        meanLatency: one.latency / one.requests,
        lateShare: one.late === null ? null : one.late / one.requests,
      };
      if (one.requests > 0)
        checked.push({ kind: one.predicted.unchanged ? "change" : "steady", predicted: one.predicted, measured });
      return false;
    });
    if (predicted) open.push({ predicted, replicas, age: 0, windows: 0, requests: 0, latency: 0, late: 0 });
    this.#open.set(name, open);
    return checked;
  }

  forget(name: string): void {
    this.#open.delete(name);
  }
}
