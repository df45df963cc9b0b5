import type { Calibration } from "../../core/calibration.ts";
import type { Outcomes, QueueState, TargetObservation, Traffic } from "../../core/observation.ts";
import type { Routing } from "../../core/settings.ts";
import type { Trace } from "../../traces/trace.ts";
import { Failure } from "../../util/errors.ts";
import type { Endpoint } from "../../util/http-client.ts";
import { shownUrl } from "../../util/url.ts";
import type { NodeHealth } from "./node-health.ts";
import type { PresetName } from "./presets.ts";

export interface MonitorSettings extends Endpoint {
  /** `prometheus`: `url` is the server's. `scrape`: it is a metrics page's. */
  readonly type: "prometheus" | "scrape";
}

/** The figures that are one number each, and that a query can therefore give. */
export type Value = Exclude<keyof Traffic | keyof Outcomes, "histogram">;

/** `url` is that of the server's monitoring port. */
export interface JetStreamQueue {
  readonly type: "jetstream";
  readonly url: string;
  readonly stream: string;
  readonly consumer: string;
}

export interface StreamingQueue {
  readonly type: "nats-streaming";
  readonly url: string;
  readonly channel: string;
  readonly group: string;
}

export type NatsQueue = JetStreamQueue | StreamingQueue;

/** Each is PromQL. Of the two counters, one is enough. */
export interface PromqlQueue {
  readonly type: "promql";
  readonly published?: string | undefined;
  readonly done?: string | undefined;
  readonly waiting: string;
  readonly working: string;
}

export type Queue = NatsQueue | PromqlQueue;

/** Where a target's figures come from. */
export interface MetricsSettings {
  /** By default the router's metrics where the monitor has them, and else the gateway's. */
  readonly preset?: PresetName | undefined;
  /** What a proxy calls the target, if not by its name. */
  readonly service?: string | undefined;
  /** The queue that its replicas work off, in place of any preset. */
  readonly queue?: Queue | undefined;
  /** Direct scrape only: this target's own metrics page. */
  readonly url?: string;
  /** Prometheus only: PromQL that replaces the preset's, value by value. */
  readonly queries?: { readonly [Name in Value]?: string };
}

export interface MonitoredTarget {
  /** The function's name. */
  readonly name: string;
  readonly slo: { readonly latency: number };
  readonly metrics: MetricsSettings;
  readonly routing?: Routing;
}

/** The calls that have ended since the monitor's source began to count. Only their growth means anything. */
export interface Counters {
  /** What was counted, and at which objective. Counters of two sources cannot be compared. */
  readonly source: string;
  readonly ended: number;
  readonly refused: number;
  readonly failed: number;
  /** The successes that took longer than the objective. Null unless the source counts at exactly that. */
  readonly slow: number | null;
}

export interface Reading extends Traffic, Outcomes, Partial<QueueState> {
  /** The seconds that the values cover. */
  readonly span: number;
  /** Seconds that more than one call in a hundred took longer than, as far as the buckets tell. */
  readonly slowCalls?: number;
  readonly counters?: Counters | undefined;
  /** What the operator should know about these figures. Worded the same each time, so that it is logged once. */
  readonly notices: readonly string[];
}

/** The seconds of a target's history that a running daemon gives to a backtest. */
export const RECENT_LOAD = 2 * 86400;

/** In seconds since 1970. */
export interface TimeRange {
  readonly from: number;
  readonly to: number;
}

/** Seconds to allow `calibrate` and `history`. A Pi needs several for each 90-day query. */
export const HISTORY_TIMEOUT = 300;

/** The M of MAPE-K. Methods reject with a `Failure` that names the cause and the fix. */
export interface Monitor {
  /** The target's traffic now. Called for all targets at once, each interval. */
  read(target: MonitoredTarget, signal: AbortSignal): Promise<Reading>;
  /** The nodes that the metrics function lists now. Called once each interval, together with `read`. */
  nodes?(targets: readonly MonitoredTarget[], signal: AbortSignal): Promise<NodeHealth[]>;
  /** The statistics of the last `historySeconds` of load, or null if there is no history. */
  calibrate(target: MonitoredTarget, historySeconds: number, signal: AbortSignal): Promise<Calibration | null>;
  /**
   * The mean of that load in each whole step of `range`, or null if there is no history. A step is a minute, or a
   * shorter window in a range of up to two days. Gaps are left out; idle is 0.
   */
  history(target: MonitoredTarget, range: TimeRange, signal: AbortSignal): Promise<Trace | null>;
  /** The last `seconds` of traffic, oldest first: an observation for each minute in which `ready` replicas served. */
  pastTraffic?(target: MonitoredTarget, seconds: number, signal: AbortSignal): Promise<TargetObservation[]>;
  /** Drops whatever the monitor keeps of a target that is gone for good, its files included. */
  forget?(name: string): Promise<void>;
  /** Saves whatever the monitor keeps. */
  close(): Promise<void>;
}

export interface MonitorContext {
  /** The seconds over which a rate is taken: the paper's 20. */
  readonly window: number;
  /** The seconds between reads. */
  readonly interval: number;
  /** Where the monitor may keep files. */
  readonly stateDirectory: string;
  /** The namespace of the functions, if the platform has one. */
  readonly namespace?: string;
}

/** Seconds without a reading after which the counts before it say nothing about the load now. */
export function longestGapOf({ window, interval }: MonitorContext): number {
  return Math.max(window, 2.5 * interval);
}

const MINUTE = 60;
/** Up to here, a step of 20 s makes fewer points than a week of minutes does. */
const SHORT_RANGE = 2 * 86400;

/** The whole steps in a range, numbered from 1970: step `n` begins at `n * step`. */
export interface Steps {
  readonly step: number;
  readonly first: number;
  /** One past the last. */
  readonly end: number;
}

/** `finest` is the time that one measured rate covers; shorter steps would show nothing more. */
export function stepsIn({ from, to }: TimeRange, finest: number): Steps {
  const step = to - from <= SHORT_RANGE ? Math.min(finest, MINUTE) : MINUTE;
  return { step, first: Math.ceil(from / step), end: Math.floor(to / step) };
}

/** Throws if the status says that the login was refused. The reply's body stays out: a proxy may echo the secret. */
export function checkLogin(service: string, { url, password, token }: Endpoint, status: number): void {
  if (status !== 401 && status !== 403) return;
  const fix = token
    ? "check monitor.token"
    : password
      ? "check monitor.user and monitor.password"
      : "set monitor.user and monitor.password, or monitor.token, which go to the host of monitor.url only";
  throw new Failure(`${service} at ${shownUrl(url)} refused the login (HTTP ${status}); ${fix}`);
}
