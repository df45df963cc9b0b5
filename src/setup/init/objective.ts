// Finds the preset that has series for a function, and proposes a latency objective from their histogram.
import { assess, failed } from "../../adapters/monitors/assess.ts";
import { bucketsOf } from "../../adapters/monitors/buckets.ts";
import type { MonitorSettings } from "../../adapters/monitors/monitor.ts";
import { Namespaces } from "../../adapters/monitors/namespaces.ts";
import { candidatesOf, isOwn, type PresetName, ROUTER, type Selection } from "../../adapters/monitors/presets.ts";
import { ask, duration, sampleOf, selector } from "../../adapters/monitors/prometheus/client.ts";
import { named, type Sample, total } from "../../adapters/monitors/sample.ts";
import { Page } from "../../adapters/monitors/scrape/page.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import type { ProxyRoute } from "./proxies.ts";

export interface FunctionMetrics {
  /** The router's need no setting, and so are no preset. */
  readonly preset: PresetName | "router";
  /** What a proxy calls it. */
  readonly service?: string | undefined;
  readonly latencies: Latencies;
  /** The seconds that `latencies` cover. Null is all the time since the counters began. */
  readonly span: number | null;
  /** Left out if no call has ended. */
  readonly endings?: Endings | undefined;
}

/** How a function's calls ended. */
export interface Endings extends Pick<FunctionMetrics, "span"> {
  readonly calls: number;
  readonly failedShare: number;
  readonly refusedShare: number;
}

/** A monitor, reduced to what one reading needs. */
export interface SeriesSource {
  /** The present values of a function's series of one metric. */
  now(metric: string, selection: Selection, signal: AbortSignal): Promise<readonly Sample[]>;
  /** Their growth over the last `SPAN`, where there is a history. */
  recent?(metric: string, selection: Selection, signal: AbortSignal): Promise<readonly Sample[]>;
}

/** A day holds both the rush and the night. */
const SPAN = 86400;

/** The functions of a platform. */
export interface Functions {
  readonly all: readonly Callee[];
  readonly namespace?: string;
}

/** A function, or a service with the routes by which a proxy may reach it. */
export interface Callee {
  readonly name: string;
  readonly routes?: readonly ProxyRoute[];
}

/** Fails if the monitor does not answer like one. */
export async function openSource(
  monitor: MonitorSettings,
  { all, namespace }: Functions,
  signal: AbortSignal,
): Promise<SeriesSource> {
  if (monitor.type === "scrape") {
    const wanted = all
      .flatMap((one) => choicesFor(one, namespace))
      .flatMap(({ selection }) => selection.filter?.values ?? []);
    const contents = await new Page(monitor, 0, SYSTEM_CLOCK).read("init", wanted, signal);
    return { now: async (metric, selection) => named(contents.of(selection), metric) };
  }
  async function summed(name: string, series: string, signal: AbortSignal): Promise<Sample[]> {
    const query = { promql: `sum by (function_name, code, outcome, le) (${series})`, title: `the query for ${name}` };
    return (await ask(monitor, query, signal)).points.map((point) => ({ ...sampleOf(point), name }));
  }
  await summed("up", "up", signal);
  return {
    now: (metric, selection, signal) => summed(metric, selector(metric, selection), signal),
    recent: (metric, selection, signal) =>
      summed(metric, `increase(${selector(metric, selection)}[${duration(SPAN)}])`, signal),
  };
}

interface Choice {
  readonly metrics: { readonly preset?: PresetName | undefined; readonly service?: string };
  readonly selection: Selection;
}

/**
 * The traffic preset's series name no function, and are the gatherer's alone. It gets its messages over MQTT, so the
 * router and the gateway list it too, but as never called.
 */
function choicesFor({ name, routes = [] }: Callee, namespace: string | undefined): Choice[] {
  const traffic = /(^|_)gatherer$/.test(name) ? [{ preset: "traffic" } as const] : [];
  return [...traffic, {}, ...routes].flatMap((metrics) =>
    candidatesOf({ name, metrics }, namespace).map((selection) => ({ metrics, selection })),
  );
}

/** Whether the last day has enough calls to go by. */
const isRecentBetter = (recent: number, allTime: number): boolean => recent >= MIN_CALLS || recent > allTime;

async function endingsOf(
  source: SeriesSource,
  name: string,
  selection: Selection,
  signal: AbortSignal,
): Promise<Endings | undefined> {
  const { completions, dropped } = selection.preset;
  async function over(span: number | null, read: SeriesSource["recent"]): Promise<Endings | undefined> {
    const counts: Sample[] = [];
    for (const metric of dropped ? [completions, dropped] : [completions])
      counts.push(...((await read?.(metric, selection, signal)) ?? []));
    // The daemon's own reading, so that what fails here is what it will count as failed. Counts give the same shares.
    const figures = {
      rates: counts,
      counts: null,
      levels: [],
      pileUp: 0,
      span: SPAN,
      countedAt: null,
      contradiction: null,
    };
    const target = { name, slo: { latency: DEFAULT_OBJECTIVE }, metrics: {} };
    const { throughput: calls, failedShare, refusedShare } = assess(target, selection, figures, "the monitor").traffic;
    return calls ? { calls, failedShare: failedShare ?? 0, refusedShare: refusedShare ?? 0, span } : undefined;
  }
  const [allTime, recent] = [await over(null, source.now), await over(SPAN, source.recent)];
  return isRecentBetter(recent?.calls ?? 0, allTime?.calls ?? 0) ? recent : allTime;
}

/** Null if no preset has series for the function. */
export async function metricsOf(
  source: SeriesSource,
  { namespace, ...callee }: Callee & { readonly namespace?: string },
  signal: AbortSignal,
): Promise<FunctionMetrics | null> {
  for (const { metrics, selection: candidate } of choicesFor(callee, namespace)) {
    const preset = candidate.preset === ROUTER ? "router" : (metrics.preset ?? "openfaas");
    const { service } = metrics;
    const { listing, latency, completions, slidingMean } = candidate.preset;
    const metric = `${latency}_bucket`;
    const found = [
      ...(await source.now(metric, candidate, signal)),
      ...(listing ? await source.now(listing, candidate, signal) : []),
    ];
    const selection = new Namespaces().own(candidate, found);
    const own = selection === candidate ? found : found.filter((sample) => isOwn(selection, sample));
    if (own.length === 0) continue;
    const endings = await endingsOf(source, callee.name, selection, signal);
    if (slidingMean) {
      const calls = total(await source.now(completions, selection, signal), completions) ?? 0;
      return { preset, service, latencies: { calls, buckets: [] }, span: null, endings };
    }
    const buckets = named(own, metric);

    // A call that was refused at once says nothing of how long the work takes.
    const served = (samples: readonly Sample[]): Latencies => latenciesOf(samples.filter((one) => !failed(one)));
    const allTime = served(buckets);
    const recent = served((await source.recent?.(metric, selection, signal)) ?? []);
    return isRecentBetter(recent.calls, allTime.calls)
      ? { preset, service, latencies: recent, span: SPAN, endings }
      : { preset, service, latencies: allTime, span: null, endings };
  }
  return null;
}

export interface Latencies {
  readonly calls: number;
  /** The finite bounds in rising order, each with the calls that took no longer. */
  readonly buckets: readonly { readonly bound: number; readonly within: number }[];
}

/** A proposed value, and where it came from. The word "guess" marks one that rests on nothing that was seen. */
export interface Suggestion {
  readonly value: number;
  readonly origin: string;
}

/** The default of `slo.attainment`. */
export const ATTAINMENT = 0.99;
/** With fewer, the slowest hundredth is not even one call. */
export const MIN_CALLS = 100;
/** An objective at the present latency leaves no room for a queue, and so none for saving replicas. */
const HEADROOM = 2;
/** Below this, jitter in the network breaks an objective, and no replica fixes that. */
const MIN_OBJECTIVE = 0.1;
/** It is a bucket's bound at the gateway and the router. */
const DEFAULT_OBJECTIVE = 1;

function latenciesOf(samples: readonly Sample[]): Latencies {
  const { calls, finite } = bucketsOf(samples);
  return { calls, buckets: finite };
}

export function periodOf(span: number | null): string {
  return span === null ? "since the counters began" : `in the last ${formatDuration(span)}`;
}

/** Always a bucket's bound, since the histogram tells no finer where the 99th percentile lies. */
export function objectiveFor(metrics: Pick<FunctionMetrics, "latencies" | "span" | "endings"> | null): Suggestion {
  const last = metrics?.latencies.buckets.at(-1);
  if (!metrics || metrics.latencies.calls < 1)
    return { value: DEFAULT_OBJECTIVE, origin: `guess: no call ${metrics?.endings ? "has succeeded" : "was seen"}` };
  if (!last) return { value: DEFAULT_OBJECTIVE, origin: "guess: its metrics have no histogram" };
  const { calls, buckets } = metrics.latencies;
  const sample = `${countOf(Math.round(calls), "call")} ${periodOf(metrics.span)}`;
  const p99 = buckets.find(({ within }) => within >= ATTAINMENT * calls);
  if (!p99) {
    const slow = `${formatShare(1 - last.within / calls)} of ${sample} took longer than ${formatDuration(last.bound)}`;
    return { value: last.bound, origin: `guess: ${slow}, the last bucket` };
  }
  const withHeadroom = buckets.find(({ bound }) => bound >= Math.max(MIN_OBJECTIVE, HEADROOM * p99.bound));
  const doubt = calls < MIN_CALLS ? "guess, from so few: " : "";
  const fact = `${formatShare(ATTAINMENT)} or more of ${sample} took at most ${formatDuration(p99.bound)}`;
  const rule = withHeadroom
    ? `the first bucket of at least twice that, and at least ${formatDuration(MIN_OBJECTIVE)}`
    : "the last bucket";
  return { value: (withHeadroom ?? last).bound, origin: `${doubt}${fact}; this is ${rule}` };
}
