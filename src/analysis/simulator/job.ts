// One run as plain data, which can cross to a worker thread. A run that would never end or never fit is refused.

import { NetError } from "../../qpn/check.ts";
import { areaOf, type Distribution, endOf, type Net, type Profile, type Transition } from "../../qpn/net.ts";
import type { Report } from "../../qpn/report.ts";
import type { Model } from "../../qpn/runner.ts";
import { type RunOptions, simulate } from "../../qpn/simulate.ts";
import { InputError } from "../../util/errors.ts";
import { formatDuration } from "../../util/format.ts";
import { MAX_REQUESTS, type Settings } from "./settings.ts";
import { type Formula, infiniteServerFormula, type Strategy, strategyModel } from "./strategies.ts";

const REQUESTS = 500_000;
/** Every replication keeps a histogram and eleven snapshots of every place. */
const MAX_PLACE_COPIES = 20_000;
const MAX_TURNS = 100_000_000;

function meanOf(time: Distribution): number {
  return time.type === "empirical" ? time.values.reduce((a, b) => a + b) / time.values.length : time.mean;
}

function sourcesOf({ transitions }: Net): Transition[] {
  return transitions.filter(
    ({ delay, inputs = [], inhibitors = [] }) => delay && inputs.length + inhibitors.length === 0,
  );
}

/** The expected firings of the net's sources. One of mean zero is left to the engine, which names it as a loop. */
function arrivalsIn(net: Net, seconds: number): number {
  return sourcesOf(net).reduce((sum, { delay, speed }) => {
    const mean = delay ? meanOf(delay) : 0;
    return mean > 0 ? sum + (speed ? areaOf(speed, seconds) : seconds) / mean : sum;
  }, 0);
}

/** When the last of the net's traces ends; null if none does. */
function traceEnd({ transitions }: Net): number | null {
  const ends = transitions.map(({ speed }) => (speed ? endOf(speed) : 0)).filter((end) => end > 0 && end < Infinity);
  return ends.length > 0 ? Math.max(...ends) : null;
}

function checkSize({ net, controller }: Model, length: RunOptions["length"], replications: number): void {
  if (replications > 1 && replications * net.places.length > MAX_PLACE_COPIES) {
    const most = Math.max(1, Math.floor(MAX_PLACE_COPIES / net.places.length));
    throw new InputError(`a net of ${net.places.length} places can have --replications ${most} at most`);
  }
  if ("seconds" in length && replications * arrivalsIn(net, length.seconds) > MAX_REQUESTS) {
    throw new InputError(
      `over ${MAX_REQUESTS} requests would arrive in ${formatDuration(length.seconds)}; give a shorter --duration`,
    );
  }
  const seconds = "seconds" in length ? length.seconds * replications : length.requests / arrivalsIn(net, 1);
  if (controller && seconds / controller.period > MAX_TURNS)
    throw new InputError(`the run would span over ${MAX_TURNS} windows; give a longer --window or a shorter run`);
}

export function runOptionsOf(model: Model, settings: Settings, seriesStep?: number): RunOptions {
  const { requests, duration, precision, replications = 1, seed = 1 } = settings;
  const end = traceEnd(model.net);
  if (requests !== undefined && duration !== undefined) throw new InputError("give --requests or --duration, not both");
  if (end !== null && precision !== undefined)
    throw new InputError("a run on a trace cannot go on to a --precision; --replications narrows its intervals");
  if (end !== null && requests !== undefined)
    throw new InputError("a run on a trace lasts the trace, so leave out --requests; --duration shortens it");
  const seconds = duration ?? end;
  const length: RunOptions["length"] = seconds === null ? { requests: requests ?? REQUESTS } : { seconds };
  if ("requests" in length && length.requests < replications)
    throw new InputError(`${replications} replications cannot share ${length.requests} requests; raise --requests`);
  checkSize(model, length, replications);
  const warmUp = settings["warm-up"] ?? (end === null ? undefined : 0);
  return { length, seed, replications, precision, warmUp, seriesStep };
}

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

/** A strategy that is known to be overloaded is not a faulty net, so it gets the report of a run that fits. */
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
