// One run as plain data, which can cross to a worker thread.
import { NetError } from "../../qpn/check.ts";
import type { Model } from "../../qpn/model.ts";
import type { Net, Profile } from "../../qpn/net.ts";
import type { Report } from "../../qpn/report.ts";
import { type RunOptions, simulate } from "../../qpn/simulate.ts";
import { runOptionsOf } from "./run-options.ts";
import type { Settings } from "./settings.ts";
import { type Formula, infiniteServerFormula, type Strategy, strategyModel } from "./strategies.ts";

export interface Job {
  readonly model: Strategy | Net;
  readonly settings: Settings;
  /** A strategy's arrival rate over time. */
  readonly trace?: Profile | undefined;
  readonly seriesStep?: number | undefined;
  /** The places to report on; all by default. */
  readonly places?: readonly string[] | undefined;
}

export interface Result extends Report {
  /** With unlimited instances and a steady load. */
  readonly formula?: Formula;
  /** The run was cut short, because its backlog would not have fitted in memory. */
  readonly shortened?: true;
}

const SHORTENING = 8;

export function modelOf({ model, settings, trace }: Job): Model {
  return typeof model === "string" ? strategyModel(model, settings, trace) : { net: model };
}

/** A strategy that is known to be overloaded is no faulty net, so it gets the report of a run that fits. */
function simulateWhatFits(model: Model, options: RunOptions): Result {
  try {
    return simulate(model, options);
  } catch (error) {
    const { length } = options;
    if (!(error instanceof NetError && model.overloaded) || ("requests" in length && length.requests === 1))
      throw error;
    const shorter =
      "seconds" in length
        ? { seconds: length.seconds / SHORTENING }
        : { requests: Math.ceil(length.requests / SHORTENING) };
    return { ...simulateWhatFits(model, { ...options, length: shorter }), shortened: true };
  }
}

function only<T>(names: readonly string[] | undefined, places: Readonly<Record<string, T>>): Record<string, T> {
  return Object.fromEntries(Object.entries(places).filter(([name]) => names?.includes(name) ?? true));
}

export function runJob(job: Job, onProgress?: (share: number) => void): Result {
  const { settings, trace, seriesStep, places } = job;
  const model = modelOf(job);
  const result = simulateWhatFits(model, { ...runOptionsOf(model, settings, seriesStep), onProgress });
  return {
    ...result,
    places: only(places, result.places),
    ...(result.series && { series: { ...result.series, places: only(places, result.series.places) } }),
    ...(settings.instances === "unlimited" && !trace && { formula: infiniteServerFormula(settings) }),
  };
}
