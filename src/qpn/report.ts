import { quantile } from "./histogram.ts";
import { type Interval, intervalsOf, type Means, type MeasureName, meansOf, standardError } from "./measures.ts";
import type { Model } from "./model.ts";
import { type Net, serversOf } from "./net.ts";
import type { Snapshot } from "./runner.ts";
import { plus, type Totals } from "./totals.ts";

export interface Statistics extends Means {
  /** Of the response time. */
  readonly percentiles: Readonly<Record<"p50" | "p90" | "p95" | "p99", number | null>>;
  /** At 95 %. A measure that is null has none. */
  readonly confidence: Partial<Record<MeasureName, Interval>>;
}

/** The means of each place over consecutive stretches of one run, from its very start. */
export interface Series {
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
  readonly series?: Series;
}

/** What was measured after the warm-up, in parts from which intervals are made, and in time order for trends. */
export interface Evidence {
  readonly parts: readonly Snapshot[];
  readonly batches: readonly Snapshot[];
  readonly histograms: { readonly whole: Float64Array; readonly places: readonly Float64Array[] };
}

const LEAST_GROWTH = 10;
const GROWTH_IN_ERRORS = 1.5;

/**
 * In a stable place, what one batch gains the next loses, so the mean gain is about a third of its standard error
 * with ten batches. Under overload every batch gains.
 */
function keepsGrowing(batches: readonly Totals[]): boolean {
  const gains = batches.map(({ entered, left }) => entered - left);
  const gain = gains.reduce((sum, one) => sum + one, 0);
  return gains.length > 1 && gain >= LEAST_GROWTH && gain / gains.length > GROWTH_IN_ERRORS * standardError(gains);
}

function statisticsOf(parts: readonly Totals[], servers: number, histogram: Float64Array): Statistics {
  const means = meansOf(parts.reduce(plus), servers);
  const at = (share: number): number | null => quantile(histogram, share);
  return {
    ...means,
    percentiles: { p50: at(0.5), p90: at(0.9), p95: at(0.95), p99: at(0.99) },
    confidence: intervalsOf(
      means,
      parts.map((part) => meansOf(part, servers)),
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

/** The statistics of the whole net alone, which is all that a run to a precision looks at as it goes. */
export function wholeStatistics(net: Net, { parts, histograms }: Evidence): Statistics {
  const servers = instanceServers(net);
  const totals = parts.map((part) => ({ ...part.whole, busySeconds: busySecondsOf(part, servers) }));
  return statisticsOf(
    totals,
    servers.reduce((sum, count) => sum + count, 0),
    histograms.whole,
  );
}

/** The instance-seconds that a snapshot covers. */
export function costOf({ net, running }: Model, snapshot: Snapshot): number {
  const place = net.places.findIndex(({ name }) => name === running);
  return snapshot.places[place]?.tokenSeconds ?? busySecondsOf(snapshot, instanceServers(net));
}

const totalsOf = (snapshots: readonly Snapshot[], place: number): Totals[] =>
  snapshots.flatMap(({ places }) => places[place] ?? []);

export function growingPlaces({ places }: Net, { batches }: Evidence): string[] {
  return places.filter((_, place) => keepsGrowing(totalsOf(batches, place))).map(({ name }) => name);
}

export function placeStatistics(net: Net, { parts, histograms }: Evidence): Record<string, Statistics> {
  const servers = serversByPlace(net);
  return Object.fromEntries(
    net.places.map(({ name }, place) => [
      name,
      statisticsOf(totalsOf(parts, place), servers[place] ?? 0, histograms.places[place] ?? new Float64Array()),
    ]),
  );
}
