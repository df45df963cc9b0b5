import { type Evidence, totalsOf } from "./evidence.ts";
import { quantile } from "./histogram.ts";
import { type Interval, intervalsOf, type Means, type MeasureName, meansOf } from "./measures.ts";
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

export function wholeStatistics(net: Net, { parts, replications, histograms }: Evidence): Statistics {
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

export function placeStatistics(net: Net, { parts, replications, histograms }: Evidence): Record<string, Statistics> {
  const servers = serversByPlace(net);
  return Object.fromEntries(
    net.places.map(({ name }, place) => [
      name,
      statisticsOf(totalsOf(parts, place), replications, servers[place] ?? 0, histograms[place + 1]),
    ]),
  );
}
