// What a backtest replays: targets, with their loads, on a cluster. One target alone is a cluster without a limit.
import { basename } from "node:path";
import { type Config, loadWithStatedListen } from "../../config/config.ts";
import { hasPolicy, type PolicyTarget, type TargetSettings } from "../../core/settings.ts";
import { areaOf, type Profile } from "../../qpn/net.ts";
import { readTrace } from "../../traces/read-trace.ts";
import type { Address } from "../../util/address.ts";
import { InputError } from "../../util/errors.ts";
import { formatDuration, quote } from "../../util/format.ts";
import { type ClusterFlags, clusterOf, type SizedCluster } from "./cluster-size.ts";
import { commonSplit, type Source } from "./common-period.ts";
import { type DaemonStatus, learnedServices, whyNotLearned } from "./learned.ts";
import {
  type Configured,
  discard,
  type LoadOptions,
  monitoredLoad,
  type Notify,
  noLoadOf,
  type Period,
  periodOf,
  split,
} from "./load.ts";
import { EXACT } from "./meter.ts";
import { peerOf } from "./policies.ts";
import { inputsOf, type Stated, type TargetScenario, withDemand } from "./target-scenario.ts";

/** Under `first-come` the step knows no limit, so each target asks as if it were alone. */
export const ARRANGEMENTS = ["shared", "first-come"] as const;
export type Arrangement = (typeof ARRANGEMENTS)[number];

export interface Scenario {
  /** They have the same duration, interval and window. Loads of different dates all begin when the first does. */
  readonly targets: readonly [TargetScenario, ...TargetScenario[]];
  /** Group members and background targets. They take room, and have no load of their own. */
  readonly followers: readonly TargetSettings[];
  /** Null for one target alone. */
  readonly cluster: SizedCluster | null;
  /** `first-come` by default. */
  readonly arrangement?: Arrangement;
}

/** The scenario of one target under a policy's settings. */
export function alone(scenario: TargetScenario, target: PolicyTarget): Scenario {
  const peer = peerOf(target);
  // A peer runs as its original does: at its own pace, with no history, and on figures that our monitor cannot spoil.
  const asOriginal = peer && { interval: peer.interval, metering: EXACT, history: null };
  return { targets: [{ ...scenario, target, ...asOriginal }], followers: [], cluster: null };
}

/** By target. The value under null is for all that are not named. */
export type PerTarget<Value> = ReadonlyMap<string | null, Value>;

const PER_TARGET = ["scale", "peak", "serviceTime", "spread", "startup", "wait", "failures"] as const;
type Varying = (typeof PER_TARGET)[number];

export interface Flags
  extends Omit<Stated, Varying>,
    LoadOptions,
    ClusterFlags,
    Readonly<Partial<Record<Varying, PerTarget<number>>>> {
  readonly config?: string;
  readonly target?: string;
  readonly nodes?: number;
  readonly trace?: readonly string[];
}

function namesIn(flags: Flags): string[] {
  return PER_TARGET.flatMap((key) => [...(flags[key]?.keys() ?? [])]).filter((name) => name !== null);
}

function statedFor(flags: Flags, name: string | null): Stated {
  const of = (key: Varying): number | undefined => flags[key]?.get(name) ?? flags[key]?.get(null);
  return {
    ...flags,
    scale: of("scale"),
    peak: of("peak"),
    serviceTime: of("serviceTime"),
    spread: of("spread"),
    startup: of("startup"),
    wait: of("wait"),
    failures: of("failures"),
  };
}

/** A target to be replayed, and where its load comes from: the trace, or else the config's monitor. */
interface Selected {
  readonly configured: Configured | null;
  readonly trace: string | undefined;
}

function configuredIn(file: string, config: Config, name?: string): Configured {
  const candidates = config.targets.filter(hasPolicy);
  const target = candidates.find((candidate) => name === undefined || candidate.name === name);
  if (target) return { file, config, target };
  const unlisted = config.discovery ? "; list those that `discovery` finds under `targets`" : "";
  if (name === undefined) throw new InputError(`${file}: no target has a policy${unlisted}`);
  const names = candidates.map((candidate) => candidate.name).join(", ") || "none";
  throw new InputError(`${file}: unknown target ${quote(name)}; targets with a policy: ${names}`);
}

type Selection = readonly [Selected, ...Selected[]];

interface ConfigFile {
  readonly file: string;
  readonly config: Config;
}

function selectOne(flags: Flags, given: ConfigFile | null): Selection {
  const { target, trace } = flags;
  if (target !== undefined && !given) throw new InputError("--target names a target of a --config, and none is given");
  if (flags.fail) throw new InputError("--fail loses a node of a cluster; give its size with --nodes");
  if (namesIn(flags).length > 0)
    throw new InputError("NAME=VALUE is for the targets of a cluster; give its size with --nodes");
  return [{ configured: given && configuredIn(given.file, given.config, target), trace: trace?.at(-1) }];
}

function tracesOf({ trace = [] }: Flags): Map<string, string> {
  const traces = new Map<string, string>();
  for (const text of trace) {
    const [, name, file] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    if (!name || !file) throw new InputError(`--trace: ${quote(text)} names no target; with --nodes, write NAME=FILE`);
    if (traces.has(name)) throw new InputError(`--trace: ${quote(name)} is given two traces; give it one`);
    traces.set(name, file);
  }
  return traces;
}

function selectAll(flags: Flags, given: ConfigFile | null): Selection {
  if (!given) throw new InputError("--nodes replays the targets of a --config, and none is given");
  const { file, config } = given;
  const traces = tracesOf(flags);
  // This refuses a name that the config does not have.
  for (const name of [...traces.keys(), ...namesIn(flags)]) configuredIn(file, config, name);
  const select = (configured: Configured): Selected => {
    const { name } = configured.target;
    if (!config.monitor && !configured.target.metrics.queue && !traces.has(name))
      throw new InputError(`${file}: there is no monitor to give the load of ${name}; add --trace ${name}=FILE`);
    return { configured, trace: traces.get(name) };
  };
  const others = config.targets.filter(hasPolicy).slice(1);
  return [select(configuredIn(file, config)), ...others.map((target) => select({ file, config, target }))];
}

function cutTo(scenario: TargetScenario, duration: number): TargetScenario {
  if (scenario.duration === duration) return scenario;
  const { load, demand } = scenario;
  const kept = Array.from(load.times).findLastIndex((time) => time < duration) + 1;
  const cut = ({ times, values }: Profile): Profile => ({
    times: Float64Array.from(times).slice(0, kept),
    values: Float64Array.from(values).slice(0, kept),
  });
  return { ...scenario, duration, load: cut(load), demand: demand && cut(demand) };
}

/** All end with the shortest. */
export function sideBySide([first, ...rest]: Scenario["targets"]): Scenario["targets"] {
  const duration = Math.min(first.duration, ...rest.map((other) => other.duration));
  return [cutTo(first, duration), ...rest.map((other) => cutTo(other, duration))];
}

function checkOutages({ cluster, targets: [{ duration }] }: Scenario): void {
  const unreached = cluster?.outages.find(({ from }) => from >= duration);
  if (unreached)
    throw new InputError(
      `--fail: the run is over after ${formatDuration(duration)}, before node ${unreached.node} is lost; the time counts from --from`,
    );
}

/** With fewer, chance may bring none at all, and every policy would hold the objective on nothing. */
export const MIN_REQUESTS = 20;

export const isBusy = ({ load, duration }: TargetScenario): boolean => areaOf(load, duration) >= MIN_REQUESTS;

function checkRequests({ targets }: Scenario): void {
  if (!targets.some(isBusy))
    throw new InputError(
      `the part to be scored has fewer than ${MIN_REQUESTS} requests; score more with --from, raise the load with --scale, or check --unit`,
    );
}

/** Among several targets, bad input says whose it is. */
async function blaming<Result>(name: string | null, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw name !== null && error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
  }
}

interface Loaded extends Source {
  readonly configured: Configured | null;
  /** What a report calls the load. */
  readonly label: string;
}

async function load(
  { configured, trace: file }: Selected,
  flags: Flags,
  { period, now, notify, daemon }: { period: Period; now: number; notify?: Notify; daemon: DaemonStatus | null },
): Promise<Loaded> {
  if (file !== undefined)
    return { configured, trace: await readTrace(file, flags, notify), isMonitored: false, label: basename(file) };
  if (!configured)
    throw new InputError("give --trace FILE, or --config FILE to replay the load that its monitor holds");
  const label = flags.nodes === undefined ? configured.target.name : "the monitor";
  const askDaemon = daemon?.targets[configured.target.name] && daemon.recentLoad;
  return { configured, trace: await monitoredLoad(configured, period, now, askDaemon), isMonitored: true, label };
}

/** The status of the running daemon, if there is one. `listen` is set only if the config states it. */
export type AskStatus = (listen: Address | undefined) => Promise<DaemonStatus | null>;

export async function scenarioOf(flags: Flags, now: number, notify?: Notify, ask?: AskStatus): Promise<Scenario> {
  const { config: file, nodes } = flags;
  const given = file === undefined ? null : { file, ...loadWithStatedListen(file) };
  const selected = nodes === undefined ? selectOne(flags, given) : selectAll(flags, given);
  const daemon = (given && (await ask?.(given.listen))) ?? null;
  const cluster = given && nodes !== undefined ? clusterOf(nodes, flags, given.config, daemon) : null;
  const learned = given && (await learnedServices(given.config, daemon, notify));
  const nameOf = ({ configured }: Pick<Selected, "configured">): string | null => configured?.target.name ?? null;

  const period = periodOf(flags, given?.config);
  const sources: Loaded[] = [];
  for (const one of selected)
    sources.push(await blaming(cluster && nameOf(one), () => load(one, flags, { period, now, notify, daemon })));
  if (given && sources.every(({ trace }) => trace.times.length === 0))
    throw noLoadOf(
      sources.flatMap((source) => nameOf(source) ?? []),
      given.config,
      period,
      now,
    );
  const partsOf = cluster
    ? commonSplit(sources, period, now)
    : ({ trace, isMonitored }: Source) => split(trace, period, isMonitored ? now : undefined);

  function targetOf(source: Loaded, index: number): TargetScenario {
    const name = nameOf(source);
    // With one seed, two targets on the same trace would get their requests at the very same moments.
    const stated = { ...statedFor(flags, name), seed: flags.seed + index };
    // A stated service time describes some other function than the one that was learned.
    const service = name !== null && stated.serviceTime === undefined ? learned?.get(name) : undefined;
    const inputs = inputsOf({ ...partsOf(source), source: source.label }, stated, source.configured, service);
    if (!source.isMonitored) discard(source.trace);
    return withDemand(inputs);
  }
  const targets: TargetScenario[] = [];
  for (const [index, source] of sources.entries())
    targets.push(await blaming(cluster && nameOf(source), () => targetOf(source, index)));

  const followers = (cluster && given?.config.targets.filter((target) => !hasPolicy(target))) ?? [];
  const scenario = { targets: sideBySide(targets as [TargetScenario, ...TargetScenario[]]), followers, cluster };
  checkRequests(scenario);
  checkOutages(scenario);
  const unlearned = targets
    .filter(isBusy)
    .filter(({ assumed }) => "--service-time" in assumed)
    .map(({ target }) => target.name);
  if (given && unlearned.length > 0) notify?.(whyNotLearned(unlearned, given.config, daemon));
  return scenario;
}
