// The load history that a monitor keeps for each target, where no Prometheus does.
import { join } from "node:path";
import type { Calibration } from "../../../core/calibration.ts";
import type { Trace } from "../../../traces/trace.ts";
import { createMutex } from "../../../util/async.ts";
import type { Clock } from "../../../util/time.ts";
import type { MonitorContext, Reading, TimeRange } from "../monitor.ts";
import { RateHistory } from "./rate-history.ts";

/** Escaping a leading dot as well keeps a target named ".." inside the state directory. */
function directoryName(target: string): string {
  return encodeURIComponent(target).replace(/^\./, "%2E");
}

export class Histories {
  readonly #context: MonitorContext;
  readonly #clock: Clock;
  readonly #all = new Map<string, RateHistory>();
  // One history is read at a time, so that memory does not grow with the number of targets.
  readonly #inTurn = createMutex();

  constructor(context: MonitorContext, clock: Clock) {
    this.#context = context;
    this.#clock = clock;
  }

  #of(name: string): RateHistory {
    const { stateDirectory, window, interval } = this.#context;
    const directory = join(stateDirectory, "history", directoryName(name));
    const history = this.#all.get(name) ?? new RateHistory(directory, Math.max(window, interval), this.#clock);
    this.#all.set(name, history);
    return history;
  }

  /** Returns what the operator should know of that history. */
  record(name: string, { rate, span }: Pick<Reading, "rate" | "span">): string[] {
    const history = this.#of(name);
    // A rate over a small part of the window is noisier, and would inflate the deviation and the maximum.
    if (rate !== null && span >= this.#context.window - this.#context.interval) history.record(rate);
    return history.notices;
  }

  calibrate(name: string, seconds: number, signal: AbortSignal): Promise<Calibration | null> {
    return this.#inTurn(() => this.#of(name).calibrate(seconds, signal));
  }

  trace(name: string, range: TimeRange, signal: AbortSignal): Promise<Trace | null> {
    return this.#inTurn(() => this.#of(name).trace(range, signal));
  }

  forget(name: string): Promise<void> {
    const history = this.#of(name);
    this.#all.delete(name);
    return history.remove();
  }

  async save(): Promise<void> {
    const saves = Array.from(this.#all.values(), (history) => history.save());
    // One failure must not end the process while the others still write.
    await Promise.allSettled(saves);
    await Promise.all(saves);
  }
}
