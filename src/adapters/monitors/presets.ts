// Which metrics describe a target. A new preset is one entry in PRESETS.
import type { Routing } from "../../core/settings.ts";

/** The names of the metrics that describe one kind of application. */
export interface Preset {
  /** The page that exports them, as messages call it. */
  readonly page: string;
  /** The label that tells the page's functions apart. */
  readonly functionLabel?: string;
  /** A gauge for each deployed function. Where there is one, the other series appear only with the first call. */
  readonly listing?: string;
  /** A counter. */
  readonly arrivals: string;
  /** A counter. If it counts failures, it has the HTTP status in a `code` label, or the router's `outcome`. */
  readonly completions: string;
  /** A counter of the requests that were given up unserved, which `completions` leaves out. They count as refused. */
  readonly dropped?: string;
  /** A histogram of the time that the caller waited. */
  readonly latency: string;
  /** False if that leaves out the calls that were refused. */
  readonly timesRefusals?: false;
  /** Summaries of the successes alone, whose means add up to their latency. */
  readonly servedParts?: readonly string[];
  /** A histogram or a summary of the processing time. */
  readonly service?: string;
  /** Gauges to add up. Without them, it is arrivals less completions. */
  readonly inFlight?: readonly string[];
  /** A counter of the completions that were late, and a gauge of the objective that it goes by. */
  readonly lateness?: { readonly late: string; readonly objective: string };
  /** The load reaches the replicas some other way, so the router's routing and limit say nothing about it. */
  readonly bypassesRouter?: boolean;
  /** The page also has the node agents' series. */
  readonly hasNodes?: boolean;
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
    // The broker deals the messages out in turn.
    bypassesRouter: true,
    hasNodes: true,
  },
} satisfies Record<string, Preset>;

export type PresetName = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];

interface PresetChoice {
  readonly preset?: PresetName | undefined;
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
  /** Only series whose label has one of these values; null takes all. */
  readonly filter: { readonly label: string; readonly values: readonly string[] } | null;
  readonly hasServiceTime: boolean;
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

function levelsOf({ arrivals, completions, inFlight = [completions], listing, lateness }: Preset): string[] {
  return [arrivals, ...inFlight, listing, lateness?.objective].filter((name) => name !== undefined);
}

/** Every metric that some preset reads. */
export const PRESET_METRICS: ReadonlySet<string> = new Set(
  [ROUTER, ...Object.values(PRESETS)].flatMap((preset) => [...countersOf(preset), ...levelsOf(preset)]),
);

/** The selections that a target may be read from, the best first. */
export type Candidates = readonly [Selection, ...Selection[]];

export function candidatesOf(
  { name, metrics, routing }: { readonly name: string; readonly metrics: PresetChoice; readonly routing?: Routing },
  namespace: string | undefined,
): Candidates {
  // Gateway 0.18.18 leaves the namespace out even where there is one.
  const values = namespace ? [name, `${name}.${namespace}`] : [name];
  const selection = (preset: Preset): Selection => ({
    preset,
    counters: countersOf(preset),
    levels: levelsOf(preset),
    filter: preset.functionLabel ? { label: preset.functionLabel, values } : null,
    // Without a limit the router passes every call on at once. What waits then waits inside a replica, and so would
    // pass for service: 50 ms of work behind nine other calls reads as 500 ms.
    hasServiceTime: preset === ROUTER ? routing === "shared-queue" : preset.service !== undefined,
  });
  const stated = statedPreset(metrics);
  return stated ? [selection(stated)] : [selection(ROUTER), selection(PRESETS.openfaas)];
}
