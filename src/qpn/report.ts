// What the replications of a run measured, whether the net was stable, and the statistics that are reported.

import type { CompiledNet } from "./engine/compile.ts";
import { quantile } from "./histogram.ts";
import {
  type Interval,
  intervalsOf,
  type Means,
  type MeasureName,
  meansOf,
  plus,
  since,
  standardError,
  type Totals,
} from "./measures.ts";
import { type Net, serversOf } from "./net.ts";
import type { Model, Runner, Snapshot } from "./runner.ts";

/** Few and long, so that neighbouring batches are nearly independent. */
export const BATCHES = 10;
/** Further replications share these parts in turn, so that memory does not grow with their number. */
const MAX_PARTS = 50;

export function pairwise(a: Snapshot, b: Snapshot, combine: typeof plus): Snapshot {
  return {
    whole: combine(a.whole, b.whole),
    places: a.places.map((totals, place) => combine(totals, b.places[place] ?? totals)),
  };
}

export function joined(snapshots: readonly Snapshot[]): Snapshot {
  return snapshots.reduce((a, b) => pairwise(a, b, plus));
}

export function totalsOf(snapshots: readonly Snapshot[], place: number): Totals[] {
  return snapshots.flatMap(({ places }) => places[place] ?? []);
}

function addAt(sums: Snapshot[], index: number, snapshot: Snapshot): void {
  const sum = sums[index];
  sums[index] = sum ? pairwise(sum, snapshot, plus) : snapshot;
}

function addedTo(sum: Float64Array | undefined, counts: Float64Array): Float64Array {
  if (!sum) return counts;
  for (let bucket = 0; bucket < sum.length; bucket++) sum[bucket] = (sum[bucket] ?? 0) + (counts[bucket] ?? 0);
  return sum;
}

/** What the replications have measured, summed as each one ends. */
export class Measurements {
  replications = 0;
  /** From the start of each replication to its end, warm-up included. */
  readonly #overall: Snapshot[] = [];
  readonly #byReplication: Snapshot[] = [];
  /** The time after the warm-up, in order, for trends. */
  readonly batches: Snapshot[] = [];
  /** The whole net's, then each place's. */
  histograms: readonly Float64Array[] = [];

  /** `marks` are the snapshots at the end of the warm-up and of each batch. */
  add({ places }: Net, { simulation }: Runner, marks: readonly Snapshot[]): void {
    const part = this.replications++ % MAX_PARTS;
    const batches = marks.slice(1).map((mark, index) => pairwise(marks[index] ?? mark, mark, since));
    for (const [index, batch] of batches.entries()) addAt(this.batches, index, batch);
    addAt(this.#byReplication, part, joined(batches));
    addAt(this.#overall, 0, joined(marks.slice(-1)));
    this.histograms = [undefined, ...places.map(({ name }) => name)].map((place, index) =>
      addedTo(this.histograms[index], simulation.histogram(place)),
    );
  }

  /** The time after the warm-up, in parts that are independent or nearly so, from which intervals are made. */
  get parts(): readonly Snapshot[] {
    return this.replications === 1 ? this.batches : this.#byReplication;
  }

  get overall(): Snapshot {
    return joined(this.#overall);
  }
}

const MIN_GROWTH = 10;
const GROWTH_IN_ERRORS = 3;

const gainOf = ({ entered, left }: Totals): number => entered - left;

/**
 * In a stable place, what one batch gains the next loses, so the mean gain is well within its standard error. Under
 * overload every batch gains. That must hold for a replication on its own: together, many short ones would
 * show beyond doubt that a stable queue fills up from empty.
 */
function keepsGaining(batches: readonly Totals[], replications: number): boolean {
  const gains = batches.map(gainOf);
  const gain = gains.reduce((sum, one) => sum + one, 0);
  const error = standardError(gains) * Math.sqrt(replications);
  return gain >= MIN_GROWTH * replications && gain / gains.length > GROWTH_IN_ERRORS * error;
}

/** How many requests, or resources, the whole net starts with. */
function initialTokens({ marking, slotHoldsRequests }: CompiledNet, areRequests: number): number {
  return marking.reduce((sum, [slot, count]) => sum + (slotHoldsRequests[slot] === areRequests ? count : 0), 0);
}

/** The places whose tokens kept piling up. */
export function growingPlaces(compiled: CompiledNet, { batches, overall, replications }: Measurements): string[] {
  return compiled.net.places
    .filter(({ queue }, place) => {
      const own = totalsOf(batches, place);
      const [last, total] = [own.at(-1), overall.places[place]];
      if (!last || !total || !keepsGaining(own, replications)) return false;
      // With a server for each, tokens in service only follow a rising load.
      if (queue?.discipline === "is" && (meansOf(last, 0).waiting ?? 0) < MIN_GROWTH) return false;
      // Tokens that were there from the start, such as slots that a falling load frees, have only moved.
      return gainOf(total) > replications * initialTokens(compiled, compiled.placeHoldsRequests[place] ?? 0);
    })
    .map(({ name }) => name);
}

export interface Statistics extends Means {
  /** Of the response time. */
  readonly percentiles: Readonly<Record<"p50" | "p90" | "p95" | "p99", number | null>>;
  /** At 95 %. A measure that is null has none. */
  readonly confidence: Partial<Record<MeasureName, Interval>>;
}

/** The means of each place over consecutive stretches of one run, from its very start. */
export interface PlaceMeansOverTime {
  /** The end of each stretch. */
  readonly times: readonly number[];
  readonly places: Readonly<Record<string, readonly Means[]>>;
}

export interface Report extends Statistics {
  /** False if the net is overloaded. Its figures then describe this run's length only, and grow with it. */
  readonly stable: boolean;
  /** The places whose tokens kept piling up. */
  readonly growing: readonly string[];
  /** All completions and simulated seconds, over all replications, warm-up included. */
  readonly requests: number;
  readonly seconds: number;
  /** The cost: the mean number of instances paid for after the warm-up, and the total over all of `seconds`. */
  readonly meanInstances: number;
  readonly instanceSeconds: number;
  readonly places: Readonly<Record<string, Statistics>>;
  readonly series?: PlaceMeansOverTime;
}

function statisticsOf(
  parts: readonly Totals[],
  replications: number,
  servers: number,
  histogram: Float64Array = new Float64Array(),
): Statistics {
  const means = meansOf(parts.reduce(plus), servers);
  const at = (share: number): number | null => quantile(histogram, share);
  return {
    ...means,
    percentiles: { p50: at(0.5), p90: at(0.9), p95: at(0.95), p99: at(0.99) },
    confidence: intervalsOf(
      means,
      parts.map((part) => meansOf(part, servers)),
      replications === 1,
    ),
  };
}

export function serversByPlace({ places }: Net): number[] {
  return places.map(({ queue }) => (queue ? serversOf(queue) : 0));
}

/** By place, the servers that count towards the net's utilisation. */
function instanceServers(net: Net): number[] {
  const named = new Set(net.instances ?? net.places.map(({ name }) => name));
  return net.places.map(({ name, queue }) =>
    queue && queue.discipline !== "is" && named.has(name) ? serversOf(queue) : 0,
  );
}

function busySecondsOf({ places }: Snapshot, servers: readonly number[]): number {
  return places.reduce((sum, { busySeconds }, place) => sum + (servers[place] ? busySeconds : 0), 0);
}

export function wholeStatistics(net: Net, { parts, replications, histograms }: Measurements): Statistics {
  const servers = instanceServers(net);
  const totals = parts.map((part) => ({ ...part.whole, busySeconds: busySecondsOf(part, servers) }));
  return statisticsOf(
    totals,
    replications,
    servers.reduce((sum, count) => sum + count, 0),
    histograms[0],
  );
}

/** The instance-seconds that a snapshot covers. */
export function costOf({ net, running }: Model, snapshot: Snapshot): number {
  const place = net.places.findIndex(({ name }) => name === running);
  return snapshot.places[place]?.tokenSeconds ?? busySecondsOf(snapshot, instanceServers(net));
}

export function placeStatistics(
  net: Net,
  { parts, replications, histograms }: Measurements,
): Record<string, Statistics> {
  const servers = serversByPlace(net);
  return Object.fromEntries(
    net.places.map(({ name }, place) => [
      name,
      statisticsOf(totalsOf(parts, place), replications, servers[place] ?? 0, histograms[place + 1]),
    ]),
  );
}
