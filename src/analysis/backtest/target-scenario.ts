// From flags, a config, a trace and what the daemon learned to one target's part of a scenario.
// What none of them states is assumed, and listed.
import { candidatesOf } from "../../adapters/monitors/presets.ts";
import { type Config, configSchema } from "../../config/config.ts";
import { MAX_REPLICAS } from "../../config/targets.ts";
import type { ServiceModel } from "../../core/model/service-model.ts";
import { hasPolicy, type PolicyTarget, type ReplicaRange, type Routing } from "../../core/settings.ts";
import type { Profile } from "../../qpn/net.ts";
import { InputError } from "../../util/errors.ts";
import { formatDuration, formatNumber } from "../../util/format.ts";
import type { Service } from "./commanded-net.ts";
import { demandOf, levelsOf } from "./demand.ts";
import type { Confidence, LearnedService } from "./learned.ts";
import {
  type Configured,
  endOfTrace,
  type History,
  highest,
  historyOf,
  loadOf,
  missingSeconds,
  type Parts,
  scaled,
  withoutLongGaps,
} from "./load.ts";
import type { Metering } from "./meter.ts";
import { BASELINE, withKpaTargetFor } from "./policies.ts";

export const WHEN_FULL = ["queue", "refuse"] as const;

/** Each is a flag, and overrides the config. */
export interface Stated {
  readonly scale?: number | undefined;
  readonly peak?: number | undefined;
  readonly objective?: number;
  readonly attainment?: number;
  readonly replicas?: ReplicaRange;
  readonly interval?: number;
  readonly serviceTime?: number | undefined;
  readonly spread?: number | undefined;
  readonly startup?: number | undefined;
  readonly wait?: number | undefined;
  readonly failures?: number | undefined;
  readonly whenFull?: (typeof WHEN_FULL)[number];
  readonly queue?: boolean;
  readonly routing?: Routing;
  readonly concurrency?: number;
  readonly timeout?: number;
  readonly averaging?: number;
  readonly lag?: number;
  readonly hideServiceTime?: boolean;
  readonly seed: number;
}

/** What was assumed, as the flags that would state it. */
export type Assumed = Record<string, string>;

export interface Learned extends Confidence {
  /** What was taken from the daemon, as the flags that would state it. */
  readonly figures: Readonly<Record<string, string>>;
}

export interface TargetInputs {
  /** The objective, the range and each policy's settings. */
  readonly target: PolicyTarget;
  readonly interval: number;
  readonly window: number;
  readonly service: Service;
  readonly metering: Metering;
  /** What a report calls the load. */
  readonly source: string;
  readonly history: History | null;
  /** Seconds since 1970. `load` counts from here. */
  readonly start: number;
  readonly duration: number;
  readonly load: Profile;
  /** The seconds of `load` that fill gaps in the trace. */
  readonly missing: number;
  /** The seconds of `load` that only other targets have figures for, at this one's mean rate. */
  readonly filled: number;
  /** What the recorded load and its history were multiplied by. */
  readonly scale: number;
  /** The seconds of longer gaps that have been left out by each time of `load`. */
  readonly skipped: Profile;
  readonly seed: number;
  readonly assumed: Assumed;
  /** Set if `service` is what the daemon has learned. */
  readonly learned: Learned | null;
  /** On a cluster the controller starts from this, as the daemon would. Policies that are compared all start afresh. */
  readonly model: ServiceModel | null;
}

/** The inputs, with the yardstick for their replays. */
export interface TargetScenario extends TargetInputs {
  /** The replicas needed over time. Null if no number of them would hold the objective. */
  readonly demand: Profile | null;
  /** The demand's median: the count of the system without scaling that the speed-up is measured against. */
  readonly typical: number;
}

export const USUAL = { max: 16, spread: 1, startup: 10, timeout: 30, serviceTimesInObjective: 10 } as const;
/** What a function plausibly takes. A load that is too light to need scaling at the most is shown as just that. */
export const SERVICE_TIMES = { min: 0.001, max: 1 } as const;
/** Requests at once. The engine holds twice as many. */
const MAX_IN_FLIGHT = 2e6;
/** Seconds. */
const MAX_QUEUED = 86400;

const asDuration = (seconds: number): string =>
  seconds < 1 ? `${formatNumber(1000 * seconds)}ms` : `${formatNumber(seconds)}s`;
const asRange = ({ min, max }: ReplicaRange): string => `${min}:${max}`;

/** The peak then keeps about half of the range busy, so that there is something to scale. */
function plausibleServiceTime(servers: number, peakRate: number, latency = Infinity): number {
  const time = Math.min(servers / 2 / peakRate, latency / USUAL.serviceTimesInObjective, SERVICE_TIMES.max);
  return Number(Math.max(SERVICE_TIMES.min, time).toPrecision(1));
}

/** A config with nothing but defaults. Its objective and range are never used. */
function defaults(): { config: Config; target: PolicyTarget } {
  const app = { name: "app", policy: BASELINE, slo: { latency: 1 }, replicas: { max: 1 } };
  const config = configSchema(".").parse({ targets: [app] });
  return { config, target: config.targets.find(hasPolicy) as PolicyTarget };
}

/** A config's monitor averages over the window, and may have no service time to give. */
function meteringOf(stated: Stated, configured: Configured | null): Metering {
  const monitored = configured?.config.monitor || configured?.target.metrics.queue ? configured : null;
  const isMeasured =
    !monitored ||
    monitored.target.metrics.queue !== undefined ||
    monitored.target.metrics.queries?.serviceTime !== undefined ||
    candidatesOf(monitored.target, undefined).every(({ hasServiceTime }) => hasServiceTime);
  return {
    averaging: stated.averaging ?? monitored?.config.window ?? 0,
    lag: stated.lag ?? 0,
    hasServiceTime: isMeasured && !stated.hideServiceTime,
  };
}

function check({ service, target, load }: TargetInputs): void {
  const { latency } = target.slo;
  if (service.timeout < latency) {
    const times = `${formatDuration(service.timeout)} is below the objective of ${formatDuration(latency)}`;
    throw new InputError(`--timeout: ${times}; raise it, or lower --objective`);
  }
  const peak = highest(load.values);
  if (peak * (service.timeout + service.serviceTime + (service.wait ?? 0)) > MAX_IN_FLIGHT)
    throw new InputError(
      `a peak of ${formatNumber(peak)} requests a second is too much to simulate; replay a share of the load with --scale, or check --unit`,
    );
}

/** It uses up `parts.history`. */
export function inputsOf(
  parts: Parts & { readonly source: string },
  stated: Stated,
  configured: Configured | null,
  learned: LearnedService | null = null,
): TargetInputs {
  const assumed: Assumed = {};
  function assume<Value>(flag: string, value: Value, format: (value: Value) => string = String): Value {
    assumed[flag] = format(value);
    return value;
  }
  const figures: Record<string, string> = {};
  function take<Value>(flag: string, value: Value | undefined, format: (value: Value) => string = String) {
    if (value !== undefined) figures[flag] = format(value);
    return value;
  }
  const recordedPeak = highest(parts.scored.rates);
  const factor = stated.peak === undefined || recordedPeak === 0 ? (stated.scale ?? 1) : stated.peak / recordedPeak;
  const { trace: scored, skipped } = withoutLongGaps(scaled(parts.scored, factor));
  const peakRate = highest(scored.rates);
  const given = configured?.target;
  const concurrency =
    stated.concurrency ??
    take("--concurrency", learned?.concurrency) ??
    (given?.stated.concurrency ? given.concurrency : assume("--concurrency", 1));
  const { config, target: base } = configured ?? defaults();
  const isQueue = stated.queue ?? given?.metrics.queue !== undefined;
  const routing =
    (isQueue ? "shared-queue" : stated.routing) ??
    take("--routing", learned?.routing) ??
    (given?.stated.routing ? given.routing : assume("--routing", base.routing));
  const [range, knownLatency] = [stated.replicas ?? given?.replicas, stated.objective ?? given?.slo.latency];

  const servers = (range?.max ?? USUAL.max) * concurrency;
  const serviceTime =
    stated.serviceTime ??
    take("--service-time", learned?.serviceTime, asDuration) ??
    assume("--service-time", plausibleServiceTime(servers, peakRate, knownLatency), asDuration);
  const wait = stated.wait ?? take("--wait", learned?.wait || undefined, asDuration) ?? 0;
  const usualLatency = Number((USUAL.serviceTimesInObjective * (serviceTime + wait)).toPrecision(3));
  const latency = knownLatency ?? assume("--objective", usualLatency, asDuration);
  const attainment = stated.attainment ?? given?.slo.attainment ?? assume("--attainment", base.slo.attainment);
  const roomy = Math.min(MAX_REPLICAS, Math.max(2, Math.ceil((2 * peakRate * serviceTime) / concurrency)));
  const replicas = range ?? assume("--replicas", { min: 1, max: roomy }, asRange);
  const service = {
    routing,
    concurrency,
    serviceTime,
    spread: stated.spread ?? take("--spread", learned?.spread, formatNumber) ?? assume("--spread", USUAL.spread),
    startup:
      stated.startup ??
      take("--startup", learned?.startup, asDuration) ??
      assume("--startup", USUAL.startup, asDuration),
    timeout:
      stated.timeout ??
      // A message waits for as long as the engine has room for those behind it.
      (isQueue
        ? Math.floor(Math.min(MAX_QUEUED, MAX_IN_FLIGHT / peakRate / 2))
        : assume("--timeout", Math.max(USUAL.timeout, 2 * latency), asDuration)),
    wait,
    refuses:
      (stated.whenFull ?? take("--when-full", learned ? WHEN_FULL[Number(learned.refuses)] : undefined)) === "refuse",
    failureShare: stated.failures ?? take("--failures", learned?.failureShare || undefined) ?? 0,
    ...(isQueue && { isQueue }),
  };
  const [start = 0] = scored.times;
  const inputs = {
    target: { ...withKpaTargetFor(base, concurrency), routing, replicas, slo: { latency, attainment } },
    interval: stated.interval ?? config.interval,
    window: config.window,
    service,
    metering: meteringOf(stated, configured),
    source: parts.source,
    history: historyOf(parts.history, factor),
    start,
    duration: endOfTrace(scored) - start,
    load: loadOf(scored),
    missing: missingSeconds(scored),
    filled: parts.filled ?? 0,
    scale: factor,
    skipped,
    seed: stated.seed,
    assumed,
    learned: learned && { ...learned.confidence, figures },
    model: learned?.model ?? null,
  };
  check(inputs);
  return inputs;
}

/** An assumed range grows to what the peak needs, which under a tight objective is over twice what it keeps busy. */
function withRoomForPeak(scenario: TargetScenario): TargetScenario {
  const { target, demand, assumed } = scenario;
  const max = Math.min(MAX_REPLICAS, highest(demand?.values ?? []));
  if (!("--replicas" in assumed) || max <= target.replicas.max) return scenario;
  const replicas = { ...target.replicas, max };
  return { ...scenario, target: { ...target, replicas }, assumed: { ...assumed, "--replicas": asRange(replicas) } };
}

/** Measures the demand, which takes some short simulations. */
export function withDemand(inputs: TargetInputs): TargetScenario {
  const demand = demandOf(inputs.load, inputs.service, inputs.target.slo);
  return withRoomForPeak({ ...inputs, demand, typical: demand ? levelsOf(demand, inputs.duration).typical : 0 });
}
