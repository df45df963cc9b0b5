import { InputError } from "../support/errors.ts";
import { RandomStream } from "../support/random.ts";
import { compile } from "./engine/compile.ts";
import { type Means, meansOf } from "./measures.ts";
import type { Model } from "./model.ts";
import type { Net } from "./net.ts";
import {
  costOf,
  type Evidence,
  growingPlaces,
  placeStatistics,
  type Report,
  type Series,
  serversByPlace,
  wholeStatistics,
} from "./report.ts";
import { Runner, type Snapshot } from "./runner.ts";
import { plus, since } from "./totals.ts";

export interface RunOptions {
  /** Completions over all replications together, or the simulated seconds of each. Warm-up is included. */
  readonly length: { readonly requests: number } | { readonly seconds: number };
  readonly seed: number;
  /** With 1, the default, intervals come from the batch means of one long run. */
  readonly replications?: number | undefined;
  /** The share of `length` that is left out of the statistics; 0.1 by default. */
  readonly warmUp?: number | undefined;
  /** Goes on, doubling the length, until the response time's interval is within this share of its mean. */
  readonly precision?: number | undefined;
  /** Seconds between the points of a time series of the first replication. */
  readonly seriesStep?: number | undefined;
  /** Called with the share of `length` that is done. */
  readonly onProgress?: ((share: number) => void) | undefined;
}

/** Few and long, so that neighbouring batches are nearly independent. */
const BATCHES = 10;
/** A run to a precision ends here at the latest, and its intervals say how far it got. */
const MOST_REQUESTS = 200_000_000;
const MOST_SERIES_VALUES = 1_000_000;

function pairwise(a: Snapshot, b: Snapshot, combine: typeof plus): Snapshot {
  return {
    whole: combine(a.whole, b.whole),
    places: a.places.map((totals, place) => combine(totals, b.places[place] ?? totals)),
  };
}

const joined = (snapshots: readonly Snapshot[]): Snapshot => snapshots.reduce((a, b) => pairwise(a, b, plus));

/** One replication, with its snapshots at the end of the warm-up and of each batch. */
interface Replication {
  readonly runner: Runner;
  /** In requests or in seconds. */
  readonly length: number;
  marks: Snapshot[];
}

function batchesOf({ marks }: Replication): Snapshot[] {
  return marks.slice(1).map((mark, index) => pairwise(marks[index] ?? mark, mark, since));
}

function evidenceOf({ places }: Net, replications: readonly Replication[]): Evidence {
  const batches = replications.map(batchesOf);
  const histogram = (place?: string): Float64Array =>
    replications
      .map(({ runner }) => runner.simulation.histogram(place))
      .reduce((a, b) => a.map((count, bucket) => count + (b[bucket] ?? 0)));
  return {
    parts: batches.length === 1 ? batches.flat() : batches.map(joined),
    batches: Array.from({ length: BATCHES }, (_, index) => joined(batches.flatMap((own) => own[index] ?? []))),
    histograms: { whole: histogram(), places: places.map(({ name }) => histogram(name)) },
  };
}

function recordSeries(net: Net, runner: Runner, step: number): Series {
  const servers = serversByPlace(net);
  const times: number[] = [];
  const rows = net.places.map((): Means[] => []);
  let last = runner.snapshot();
  runner.every(step, () => {
    if (times.push(runner.simulation.now) * rows.length > MOST_SERIES_VALUES) {
      throw new InputError(
        `the time series would have over ${MOST_SERIES_VALUES} points; take a longer step or a shorter run`,
      );
    }
    const now = runner.snapshot();
    for (const [place, totals] of pairwise(last, now, since).places.entries())
      rows[place]?.push(meansOf(totals, servers[place] ?? 0));
    last = now;
  });
  return { times, places: Object.fromEntries(net.places.map(({ name }, place) => [name, rows[place] ?? []])) };
}

/** Simulates a model and reports its statistics. The same options give the same report. */
export function simulate(model: Model, options: RunOptions): Report {
  const { net, controller, overloaded = false } = model;
  const { length, seed, replications: count = 1, warmUp = 0.1, precision, seriesStep, onProgress } = options;
  const compiled = compile(net);
  const byTime = "seconds" in length;
  const replications = Array.from(
    { length: count },
    (_, index): Replication => ({
      runner: new Runner(compiled, controller, new RandomStream(seed, index)),
      length: byTime ? length.seconds : Math.floor((length.requests + index) / count),
      marks: [],
    }),
  );
  const [first] = replications;
  const series = first && seriesStep !== undefined ? recordSeries(net, first.runner, seriesStep) : undefined;

  /** Runs on to the end of `batches` batches of the first length, and takes a snapshot there. */
  function mark({ runner, length, marks }: Replication, batches: number): void {
    const end = length * (warmUp + (1 - warmUp) * (batches / BATCHES));
    if ((byTime ? runner.advance(end, Infinity) : runner.advance(Infinity, Math.round(end))) === "dead")
      throw runner.stalled();
    marks.push(runner.snapshot());
  }
  const total = (of: "departures" | "now"): number =>
    replications.reduce((sum, { runner }) => sum + runner.simulation[of], 0);
  function isPreciseEnough(evidence: Evidence): boolean {
    if (
      precision === undefined ||
      overloaded ||
      2 * total("departures") > MOST_REQUESTS ||
      growingPlaces(net, evidence).length > 0
    )
      return true;
    const { responseTime, confidence } = wholeStatistics(net, evidence);
    return responseTime === null || (confidence.responseTime?.[1] ?? 0) <= responseTime * (1 + precision);
  }

  for (const [index, replication] of replications.entries()) {
    mark(replication, 0);
    replication.runner.simulation.clearHistograms();
    for (let batch = 1; batch <= BATCHES; batch++) {
      mark(replication, batch);
      onProgress?.((index + batch / BATCHES) / count);
    }
  }
  let evidence = evidenceOf(net, replications);
  for (let width = 2; !isPreciseEnough(evidence); width *= 2) {
    for (const replication of replications) {
      // Pairs of batches become one, and as many again are run.
      replication.marks = replication.marks.filter((_, index) => index % 2 === 0);
      for (let batch = BATCHES / 2 + 1; batch <= BATCHES; batch++) mark(replication, batch * width);
    }
    evidence = evidenceOf(net, replications);
  }

  const growing = growingPlaces(net, evidence);
  const measured = joined(evidence.parts);
  return {
    ...wholeStatistics(net, evidence),
    stable: !overloaded && growing.length === 0,
    growing,
    requests: total("departures"),
    seconds: total("now"),
    meanInstances: costOf(model, measured) / (measured.whole.seconds || 1),
    instanceSeconds: costOf(model, joined(replications.map(({ runner }) => runner.snapshot()))),
    places: placeStatistics(net, evidence),
    ...(series && { series }),
  };
}
