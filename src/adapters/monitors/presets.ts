// Which metrics describe a target. A new preset is one entry in PRESETS.
import type { Routing } from "../../core/settings.ts";
import { namesIn, PROXIES, type ProxyTerms } from "./proxies.ts";
import type { Sample } from "./sample.ts";

/** The names of the metrics that describe one kind of application. */
export interface Preset {
  /** The page that exports them, as messages call it. */
  readonly page: string;
  /** The label that tells the page's functions apart. */
  readonly functionLabel?: string;
  /** A gauge for each deployed function. Where there is one, the other series appear only with the first call. */
  readonly listing?: string;
  /** Other labels, with the values of the series that count. */
  readonly only?: Readonly<Record<string, readonly string[]>>;
  /** A counter. Where a call is counted only at its end, it is `completions`. */
  readonly arrivals: string;
  /** A counter. If it counts failures, it has the HTTP status in a `code` label, or the router's `outcome`. */
  readonly completions: string;
  /** A counter of the requests that were given up unserved, which `completions` leaves out. They count as refused. */
  readonly dropped?: string;
  /** A histogram of the time that the caller waited. */
  readonly latency: string;
  /** Where there is none: the gauges that add up to the mean of the last so many calls. */
  readonly slidingMean?: { readonly parts: readonly string[]; readonly calls: number };
  /** False if that leaves out the calls that were refused. */
  readonly timesRefusals?: boolean;
  /** Summaries of the successes alone, whose means add up to their latency. */
  readonly servedParts?: readonly string[];
  /** A histogram or a summary of the processing time. */
  readonly service?: string;
  /** Gauges to add up. Left out, it is arrivals less completions, and with none it is unknown. */
  readonly inFlight?: readonly string[];
  /** Gauges of the calls that wait in a durable queue and of the replicas that take them, and a summary of the wait. */
  readonly queue?: { readonly backlog: string; readonly replicas: string; readonly wait: string };
  /** A counter of the completions that were late, and a gauge of the objective that it goes by. */
  readonly lateness?: { readonly late: string; readonly objective: string };
  /** Seconds by which completions and latencies may lag, where others report them to the page. */
  readonly reportDelay?: number;
  /** The load reaches the replicas some other way, so the router's routing and limit say nothing about it. */
  readonly bypassesRouter?: boolean;
  /** The page also has the node agents' series. */
  readonly hasNodes?: boolean;
  readonly proxy?: ProxyTerms;
}

/** Not for `metrics.preset`: it is tried first where a target names none. */
export const ROUTER = {
  page: "the provider's /metrics",
  functionLabel: "function_name",
  arrivals: "fuzzyscale_router_arrivals_total",
  completions: "fuzzyscale_router_calls_total",
  latency: "fuzzyscale_router_latency_seconds",
  timesRefusals: false,
  servedParts: ["fuzzyscale_router_wait_seconds", "fuzzyscale_router_service_seconds"],
  service: "fuzzyscale_router_service_seconds",
  inFlight: ["fuzzyscale_router_in_flight", "fuzzyscale_router_queued"],
  queue: {
    backlog: "fuzzyscale_router_backlog",
    replicas: "fuzzyscale_router_replicas",
    wait: "fuzzyscale_router_wait_seconds",
  },
  lateness: { late: "fuzzyscale_router_late_total", objective: "fuzzyscale_router_objective_seconds" },
} as const satisfies Preset;

/** By `metrics.preset`. */
export const PRESETS = {
  openfaas: {
    page: "the gateway's /metrics on port 8082",
    functionLabel: "function_name",
    listing: "gateway_service_count",
    arrivals: "gateway_function_invocation_started",
    completions: "gateway_function_invocation_total",
    latency: "gateway_functions_seconds",
  },
  traffic: {
    page: "the metrics function's /appmetrics",
    arrivals: "messages_total",
    completions: "function_invocation_seconds_count",
    dropped: "messages_dropped_total",
    latency: "message_roundtrip_seconds",
    service: "function_invocation_seconds",
    inFlight: ["messages_in_flight"],
    reportDelay: 5,
    // The broker deals the messages out in turn.
    bypassesRouter: true,
    hasNodes: true,
  },
  ...PROXIES,
} satisfies Record<string, Preset>;

export type PresetName = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];

/** The gauge of a function's replicas: at the router those that get calls, and at the gateway those asked for. */
export const REPLICA_GAUGES: ReadonlyMap<Preset, string> = new Map<Preset, string>([
  [ROUTER, "fuzzyscale_router_replicas"],
  [PRESETS.openfaas, PRESETS.openfaas.listing],
]);

interface PresetChoice {
  readonly preset?: PresetName | undefined;
  readonly service?: string | undefined;
  readonly queries?: { readonly rate?: string };
}

/** The preset that a target's `metrics` name, if any. */
export function statedPreset({ preset }: PresetChoice): Preset | undefined {
  return preset && PRESETS[preset];
}

/** The series that belong to one target. */
export interface Selection {
  readonly preset: Preset;
  /** The metrics whose rate is needed. */
  readonly counters: readonly string[];
  /** The metrics whose latest value is needed. */
  readonly levels: readonly string[];
  /** Both together. */
  readonly metrics: readonly string[];
  /** Only series whose label has one of these values; null takes all. */
  readonly filter: { readonly label: string; readonly values: readonly string[] } | null;
  /** Whether the filter's values are NAME and NAME.NAMESPACE, of which one may be another function's. */
  readonly isAmbiguous: boolean;
  readonly hasServiceTime: boolean;
  /** False where a custom query gives the rate. */
  readonly needsArrivals: boolean;
}

export function isOwn({ filter, preset: { only } }: Selection, { labels }: Pick<Sample, "labels">): boolean {
  for (const label in only) if (!only[label]?.includes(labels[label] ?? "")) return false;
  return !filter || filter.values.includes(labels[filter.label] ?? "");
}

/** Counters that were read under another key have nothing to do with these. */
export function sourceKey({ preset, filter, needsArrivals }: Selection): string {
  return `${preset.arrivals} ${needsArrivals} ${filter?.values}`;
}

function countersOf({
  arrivals,
  completions,
  dropped,
  latency,
  service,
  servedParts = [],
  lateness,
}: Preset): string[] {
  const parts = (histogram: string): string[] => ["bucket", "sum", "count"].map((part) => `${histogram}_${part}`);
  const timings = [latency, service ?? [], servedParts].flat();
  const all = [arrivals, completions, ...timings.flatMap(parts), dropped, lateness?.late];
  return [...new Set(all.filter((name) => name !== undefined))];
}

function levelsOf(preset: Preset): string[] {
  const { arrivals, completions, inFlight = [completions], listing, lateness, queue, slidingMean } = preset;
  const gauges = [...inFlight, listing, lateness?.objective, queue?.backlog, queue?.replicas];
  const all = [arrivals, ...gauges, ...(slidingMean?.parts ?? [])];
  return [...new Set(all.filter((name) => name !== undefined))];
}

function metricsOf(preset: Preset): Pick<Selection, "counters" | "levels" | "metrics"> {
  const [counters, levels] = [countersOf(preset), levelsOf(preset)];
  return { counters, levels, metrics: [...new Set([...counters, ...levels])] };
}

const METRICS = new Map([ROUTER, ...Object.values(PRESETS)].map((preset: Preset) => [preset, metricsOf(preset)]));

/** Every metric that some preset reads, with the label that names its function. */
export const PRESET_METRICS: ReadonlyMap<string, string | null> = new Map(
  [...METRICS].flatMap(([{ functionLabel = null }, { metrics }]) => metrics.map((name) => [name, functionLabel])),
);

/** The selections that a target may be read from, the best first. */
export type Candidates = readonly [Selection, ...Selection[]];

export function candidatesOf(
  { name, metrics, routing }: { readonly name: string; readonly metrics: PresetChoice; readonly routing?: Routing },
  namespace: string | undefined,
): Candidates {
  // Some gateways leave the namespace out. `Namespaces` tells which of the two is the function's.
  const valuesAt = ({ proxy }: Preset): string[] =>
    proxy
      ? namesIn(metrics.service ?? name).flatMap(proxy.valuesOf)
      : [name, ...(namespace ? [`${name}.${namespace}`] : [])];
  const selection = (preset: Preset): Selection => ({
    preset,
    ...(METRICS.get(preset) ?? metricsOf(preset)),
    needsArrivals: metrics.queries?.rate === undefined,
    filter: preset.functionLabel ? { label: preset.functionLabel, values: valuesAt(preset) } : null,
    isAmbiguous: Boolean(namespace && !preset.proxy),
    // Without a limit the router passes every call on at once. What waits then waits inside a replica, and so would
    // pass for service: 50 ms of work behind nine other calls reads as 500 ms.
    hasServiceTime: preset === ROUTER ? routing === "shared-queue" : preset.service !== undefined,
  });
  const stated = statedPreset(metrics);
  return stated ? [selection(stated)] : [selection(ROUTER), selection(PRESETS.openfaas)];
}
