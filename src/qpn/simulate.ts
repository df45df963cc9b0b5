import { InputError } from "../util/errors.ts";
import { RandomStream } from "../util/random.ts";
import { type CompiledNet, compile } from "./engine/compile.ts";
import { type Means, meansOf, since } from "./measures.ts";
import type { Net } from "./net.ts";
import {
  BATCHES,
  costOf,
  growingPlaces,
  joined,
  Measurements,
  type PlaceMeansOverTime,
  pairwise,
  placeStatistics,
  type Report,
  serversByPlace,
  wholeStatistics,
} from "./report.ts";
import { type Model, Runner, type Snapshot } from "./runner.ts";

export interface RunOptions {
  /** Completions over all replications together, or the simulated seconds of each. Warm-up is included. */
  readonly length: { readonly requests: number } | { readonly seconds: number };
  readonly seed: number;
  /** With 1, the default, intervals come from the batch means of one long run. */
  readonly replications?: number | undefined;
  /** The share of `length` that is left out of the statistics; 0.1 by default. */
  readonly warmUp?: number | undefined;
  /** Runs again, at least twice as long each time, until the response time's interval is within this share of its mean. */
  readonly precision?: number | undefined;
  /** Seconds between the points of a time series of the first replication. */
  readonly seriesStep?: number | undefined;
  /** Called with the share of `length` that is done. */
  readonly onProgress?: ((share: number) => void) | undefined;
}

/** A run to a precision ends here at the latest, and its intervals say how far it got. */
const MAX_REQUESTS = 100_000_000;
/** A short run's interval is a rough guide to the length that is needed. */
const MAX_LENGTHENING = 16;
const MAX_SERIES_VALUES = 1_000_000;

function recordSeries(net: Net, runner: Runner, step: number): PlaceMeansOverTime {
  const servers = serversByPlace(net);
  const times: number[] = [];
  const rows = net.places.map((): Means[] => []);
  let last = runner.snapshot();
  runner.every(step, () => {
    if (times.push(runner.simulation.now) * rows.length > MAX_SERIES_VALUES) {
      throw new InputError(
        `the time series would have over ${MAX_SERIES_VALUES} points; take a longer step or a shorter run`,
      );
    }
    const now = runner.snapshot();
    for (const [place, totals] of pairwise(last, now, since).places.entries())
      rows[place]?.push(meansOf(totals, servers[place] ?? 0));
    last = now;
  });
  return { times, places: Object.fromEntries(net.places.map(({ name }, place) => [name, rows[place] ?? []])) };
}

/** Runs one replication, and returns its snapshots at the end of the warm-up and of each batch. */
function replicate(runner: Runner, { length, warmUp = 0.1, onProgress }: RunOptions): Snapshot[] {
  return Array.from({ length: BATCHES + 1 }, (_, batch) => {
    const share = 1 - (1 - warmUp) * (1 - batch / BATCHES);
    const halt =
      "seconds" in length
        ? runner.advance(share * length.seconds, Infinity)
        : runner.advance(Infinity, Math.round(share * length.requests));
    if (halt === "dead") throw runner.stalled();
    if (batch === 0) runner.simulation.clearHistograms();
    else onProgress?.(batch / BATCHES);
    return runner.snapshot();
  });
}

function run(model: Model, compiled: CompiledNet, options: RunOptions): Report {
  const { net, controller, overloaded = false } = model;
  const { length, seed, replications = 1, seriesStep, onProgress } = options;
  const measurements = new Measurements();
  let series: PlaceMeansOverTime | undefined;
  for (let index = 0; index < replications; index++) {
    const runner = new Runner(compiled, controller, new RandomStream(seed, index));
    if (index === 0 && seriesStep !== undefined) series = recordSeries(net, runner, seriesStep);
    const marks = replicate(runner, {
      ...options,
      length: "seconds" in length ? length : { requests: Math.floor((length.requests + index) / replications) },
      onProgress: (share) => onProgress?.((index + share) / replications),
    });
    measurements.add(net, runner, marks);
  }
  const growing = growingPlaces(compiled, measurements);
  const measured = joined(measurements.batches);
  const { overall } = measurements;
  return {
    ...wholeStatistics(net, measurements),
    stable: !overloaded && growing.length === 0,
    growing,
    requests: overall.whole.left,
    seconds: overall.whole.seconds,
    meanInstances: costOf(model, measured) / (measured.whole.seconds || 1),
    instanceSeconds: costOf(model, overall),
    places: placeStatistics(net, measurements),
    ...(series && { series }),
  };
}

/** How many times longer to run for the precision, or null if it is reached or out of reach. */
function lengthening({ stable, requests, responseTime, confidence }: Report, precision: number): number | null {
  if (!stable || !responseTime || 2 * requests > MAX_REQUESTS) return null;
  const [low, high] = confidence.responseTime ?? [0, Infinity];
  const excess = Math.max(responseTime - low, high - responseTime) / (precision * responseTime);
  // An interval narrows with the square root of the length.
  return excess <= 1 ? null : Math.floor(Math.min(2 * excess ** 2, MAX_LENGTHENING, MAX_REQUESTS / requests));
}

/** Simulates a model and reports its statistics. The same options give the same report. */
export function simulate(model: Model, options: RunOptions): Report {
  const compiled = compile(model.net);
  let { length } = options;
  let report = run(model, compiled, options);
  while (options.precision !== undefined) {
    const factor = lengthening(report, options.precision);
    if (factor === null) break;
    length = "seconds" in length ? { seconds: factor * length.seconds } : { requests: factor * length.requests };
    const longer = run(model, compiled, { ...options, length, onProgress: undefined });
    // A trace that has ended, or a net that has stopped, brings no more requests however long it runs.
    if (longer.requests <= report.requests) break;
    report = longer;
  }
  return report;
}
