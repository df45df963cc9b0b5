// What `import … from "fuzzyscale"` gives. The build ships this file as the typings, so it imports nothing, and
// index.ts is checked against it. docs/library.md has examples. Times are seconds, and rates are per second.

// biome-ignore lint/complexity/noUselessEmptyExport: without it, typings export every name that they declare
export {};

declare const opaque: unique symbol;

/** What was passed in is wrong. The message names the place and the cause. */
export declare class InputError extends Error {}

/** The targets and their objectives, from `createSettings`. */
export interface Settings {
  readonly [opaque]: "Settings";
}

/** What the step has seen and learned so far, from `createKnowledge`. */
export interface Knowledge {
  readonly [opaque]: "Knowledge";
}

/** Null or absent means unknown, never zero. */
type Maybe<Value> = Value | null | undefined;

export interface TargetObservation {
  /** Arrivals. */
  readonly rate?: Maybe<number>;
  /** Completions, failed ones included. */
  readonly throughput?: Maybe<number>;
  readonly meanLatency?: Maybe<number>;
  /** The share of completions that failed or took longer than `slo.latency`. */
  readonly lateShare?: Maybe<number>;
  /** The share of completions that were turned away for want of capacity: 429 and 503. */
  readonly refusedShare?: Maybe<number>;
  /** The share of completions that failed otherwise. */
  readonly failedShare?: Maybe<number>;
  /** The mean latency of those that succeeded. */
  readonly servedLatency?: Maybe<number>;
  /** For each finite bound, ascending, the share of the successes at or under it. Leave it out if `lateShare` is exact. */
  readonly histogram?: Maybe<readonly (readonly [bound: number, share: number])[]>;
  /** Mean processing time, without waiting. */
  readonly serviceTime?: Maybe<number>;
  /** Requests that have arrived and not completed. */
  readonly inFlight?: Maybe<number>;
  /** Of those, the ones that wait in a durable queue. Leave it out if there is no such queue. */
  readonly backlog?: Maybe<number>;
  /** The mean wait in that queue. */
  readonly queueWait?: Maybe<number>;
  /** The seconds that these values cover. By default, the time since the previous observation. */
  readonly span?: Maybe<number>;
  /** Replicas requested. */
  readonly replicas?: Maybe<number>;
  /** Replicas serving. */
  readonly ready?: Maybe<number>;
  /** The most replicas that the platform grants. */
  readonly limit?: Maybe<number>;
  /** A new version is being rolled out. */
  readonly rollout?: Maybe<boolean>;
  /** The platform has no room for a requested replica. */
  readonly unplaced?: Maybe<boolean>;
  /** Leave the count alone. */
  readonly paused?: Maybe<boolean>;
  /** Keep the count at this. */
  readonly pinned?: Maybe<number>;
}

export interface NodeObservation {
  readonly name: string;
  /** 1 if it is sound, 0 if it is lost, and between if it is slowed. */
  readonly speed: number;
  /** The bytes that it has for replicas. */
  readonly memory?: Maybe<number>;
  /** The cores that it has for replicas. */
  readonly cpu?: Maybe<number>;
}

export interface Observation {
  /** Seconds since 1970. */
  readonly time: number;
  /** Seconds since the previous observation, if you have a better clock than `time`. */
  readonly elapsed?: Maybe<number>;
  /** By name. A target that is left out holds. */
  readonly targets?: Maybe<Readonly<Record<string, Maybe<TargetObservation>>>>;
  readonly nodes?: Maybe<readonly NodeObservation[]>;
}

export interface TargetDecision {
  /** The count to ask for. */
  readonly replicas: number;
  /** For people to read. Its wording may change. */
  readonly reason: string;
  /** What was proposed before the guards. Later releases may add kinds. */
  readonly proposal: { readonly kind: string; readonly replicas: number };
  /** Each guard that changed the count, in order. Later releases may add codes. */
  readonly guards: readonly { readonly code: string; readonly before: number; readonly after: number }[];
  /** What is expected over the next `horizon` seconds, if that is known. */
  readonly predicted: { readonly meanLatency: number; readonly lateShare: number; readonly horizon: number } | null;
}

export interface Decision {
  readonly time: number;
  /** Every target of the settings, by name. */
  readonly targets: Readonly<Record<string, TargetDecision>>;
}

/** Checks `config`, which holds what a config file does, and fills in the defaults. */
export declare function createSettings(config: object): Settings;

/** A fresh start. `history` holds past load by target, for calibration and the warm start. */
export declare function createKnowledge(history?: Readonly<Record<string, Trace>>): Knowledge;

/**
 * One turn of the autoscaler for all targets. It updates `knowledge`, does no I/O and reads no clock, so the same
 * observations always give the same decisions.
 */
export declare function step(settings: Settings, knowledge: Knowledge, observation: Observation): Decision;

export interface SimulationOptions {
  /** Values in place of the net's own `parameters`. */
  readonly parameters?: Readonly<Record<string, number | string>> | undefined;
  /** Completions in all, warm-up included; 500,000 by default. */
  readonly requests?: number | undefined;
  /** Run for this simulated time instead. */
  readonly duration?: number | undefined;
  /** Run on until the response time's interval is within this share of its mean. */
  readonly precision?: number | undefined;
  /** Independent runs, which share `requests`; 1 by default. */
  readonly replications?: number | undefined;
  /** The share of a run that is not measured; 0.1 by default, and 0 on a trace. */
  readonly warmUp?: number | undefined;
  /** The same seed gives the same report; 1 by default. */
  readonly seed?: number | undefined;
}

type Measure = "throughput" | "responseTime" | "population" | "waiting" | "utilisation" | "power";

/** The mean of each measure. It is null where there is nothing to measure. */
export interface Statistics extends Readonly<Record<Measure, number | null>> {
  /** Of the response time. */
  readonly percentiles: Readonly<Record<"p50" | "p90" | "p95" | "p99", number | null>>;
  /** At 95 %. */
  readonly confidence: Readonly<Partial<Record<Measure, readonly [low: number, high: number]>>>;
}

export interface SimulationReport extends Statistics {
  /** False if the net is overloaded. The figures then grow with the run's length. */
  readonly stable: boolean;
  /** The places whose tokens kept piling up. */
  readonly growing: readonly string[];
  /** All completions, warm-up included. */
  readonly requests: number;
  /** All simulated time, warm-up included. */
  readonly seconds: number;
  /** The cost: the mean number of busy instances after the warm-up, and their total over `seconds`. */
  readonly meanInstances: number;
  readonly instanceSeconds: number;
  readonly places: Readonly<Record<string, Statistics>>;
}

/** Simulates a queueing Petri net, on the calling thread. `net` holds what a net's YAML file does. */
export declare function simulate(net: object, options?: SimulationOptions): Promise<SimulationReport>;

/** Load over time. A missing interval has no entry. */
export interface Trace {
  /** The start of each interval in seconds since 1970, ascending. */
  readonly times: Float64Array;
  /** Requests per second in each interval. */
  readonly rates: Float64Array;
  /** The length of an interval. */
  readonly step: number;
}

/** What settles a file that could be read in more than one way. */
export interface TraceOptions {
  /** The value column, by name or by number from 1. */
  readonly column?: string | number | undefined;
  readonly timeColumn?: string | number | undefined;
  /** The label of the one series to take, as `VALUE` or `NAME=VALUE`. */
  readonly series?: string | undefined;
  /** Adds up several series, value columns or rows of one time. */
  readonly sum?: boolean | undefined;
  /** A value is per interval, per second or a running total; or a row is one event. */
  readonly unit?: "count" | "rate" | "total" | "event" | undefined;
  /** The length of an interval. */
  readonly step?: number | undefined;
  readonly dateOrder?: "day-first" | "month-first" | "year-first" | undefined;
  readonly decimal?: "point" | "comma" | undefined;
  /** The IANA zone of times that name none; UTC by default. */
  readonly timezone?: string | undefined;
}

/** Reads load from a CSV or JSON file. `summary` tells people how it was read. */
export declare function readTrace(file: string, options?: TraceOptions): Promise<Trace & { readonly summary: string }>;
