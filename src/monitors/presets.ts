import type { MonitoredTarget, PresetName } from "./monitor.ts";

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
  /** A counter, with the HTTP status in a `code` label if it counts failures. */
  readonly completions: string;
  /** A counter of the requests that were given up unserved, and so are no completions. */
  readonly dropped?: string;
  /** A histogram of the time that the caller waited. */
  readonly latency: string;
  /** A histogram of the processing time. */
  readonly service?: string;
  /** A gauge. Without one, it is arrivals less completions. */
  readonly inFlight?: string;
}

const DEFINITIONS: Readonly<Record<PresetName, Preset>> = {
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
    inFlight: "messages_in_flight",
  },
};

/** The series that belong to one target. */
export interface Selection {
  readonly preset: Preset;
  /** The metrics whose rate is needed. */
  readonly counters: readonly string[];
  /** The metrics whose latest value is needed. */
  readonly levels: readonly string[];
  /** Only series whose label has one of these values; null takes all. */
  readonly filter: { readonly label: string; readonly values: readonly string[] } | null;
}

function countersOf({ arrivals, completions, dropped, latency, service }: Preset): string[] {
  const parts = (histogram: string): string[] => ["bucket", "sum", "count"].map((part) => `${histogram}_${part}`);
  return [
    ...new Set([
      arrivals,
      completions,
      ...parts(latency),
      ...(service ? parts(service) : []),
      ...(dropped ? [dropped] : []),
    ]),
  ];
}

function levelsOf({ arrivals, completions, inFlight, listing }: Preset): string[] {
  return [arrivals, inFlight ?? completions, ...(listing ? [listing] : [])];
}

/** Every metric that some preset reads. */
export const PRESET_METRICS: ReadonlySet<string> = new Set(
  Object.values(DEFINITIONS).flatMap((preset) => [...countersOf(preset), ...levelsOf(preset)]),
);

export function selectionOf(
  { name, metrics }: Pick<MonitoredTarget, "name" | "metrics">,
  namespace: string | undefined,
): Selection {
  const preset = DEFINITIONS[metrics.preset];
  // Gateway 0.18.18 leaves the namespace out even where there is one.
  const values = namespace ? [name, `${name}.${namespace}`] : [name];
  return {
    preset,
    counters: countersOf(preset),
    levels: levelsOf(preset),
    filter: preset.functionLabel ? { label: preset.functionLabel, values } : null,
  };
}
