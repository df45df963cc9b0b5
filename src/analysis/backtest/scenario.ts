// What a backtest replays: targets, with their loads, on a cluster. One target alone is a cluster without a limit.
import { basename } from "node:path";
import { type Config, loadConfig } from "../../config/config.ts";
import { hasPolicy, type PolicyTarget, type TargetSettings } from "../../core/settings.ts";
import type { Profile } from "../../qpn/net.ts";
import { InputError } from "../../util/errors.ts";
import { countOf, formatDuration, quote } from "../../util/format.ts";
import { learnedServiceOf } from "./learned.ts";
import { type Configured, discard, type LoadOptions, loadFor, type Notify } from "./load.ts";
import { EXACT } from "./meter.ts";
import { peerOf } from "./policies.ts";
import type { Cluster, Outage } from "./scheduler.ts";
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
  readonly cluster: Cluster | null;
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
    Omit<LoadOptions, "trace">,
    Readonly<Partial<Record<Varying, PerTarget<number>>>> {
  readonly config?: string;
  readonly target?: string;
  readonly nodes?: number;
  readonly trace?: readonly string[];
  readonly replicasPerNode?: number;
  readonly fail?: readonly Outage[];
}

export const USUAL_REPLICAS_PER_NODE = 4;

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
  if (name === undefined) throw new InputError(`${file}: no target has a policy`);
  const names = candidates.map((candidate) => candidate.name).join(", ") || "none";
  throw new InputError(`${file}: unknown target ${quote(name)}; targets with a policy: ${names}`);
}

/** What the flags ask for, before any load is read. */
interface Selection extends Pick<Scenario, "cluster" | "followers"> {
  readonly selected: readonly [Selected, ...Selected[]];
}

function selectOne(flags: Flags): Selection {
  const { config: file, target, trace } = flags;
  if (target !== undefined && file === undefined)
    throw new InputError("--target names a target of a --config, and none is given");
  if (flags.fail) throw new InputError("--fail loses a node of a cluster; give its size with --nodes");
  if (namesIn(flags).length > 0)
    throw new InputError("NAME=VALUE is for the targets of a cluster; give its size with --nodes");
  const configured = file === undefined ? null : configuredIn(file, loadConfig(file), target);
  return { selected: [{ configured, trace: trace?.at(-1) }], followers: [], cluster: null };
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

function clusterOf(
  nodes: number,
  { replicasPerNode, fail: outages = [] }: Flags,
  { capacity, targets }: Config,
): Cluster {
  const stated = replicasPerNode === undefined ? capacity?.replicas : nodes * replicasPerNode;
  const replicas = stated ?? nodes * USUAL_REPLICAS_PER_NODE;
  const minimums = targets.reduce((sum, target) => sum + target.replicas.min, 0);
  if (minimums > replicas)
    throw new InputError(
      `the minimums come to ${minimums} replicas, and the cluster holds ${replicas}; raise --nodes or --replicas-per-node`,
    );
  const absent = outages.find(({ node }) => node > nodes);
  if (absent) throw new InputError(`--fail: there is no node ${absent.node} among ${countOf(nodes, "node")}`);
  return { nodes, replicas, outages };
}

function selectAll(flags: Flags, nodes: number): Selection {
  const { config: file } = flags;
  if (file === undefined) throw new InputError("--nodes replays the targets of a --config, and none is given");
  const config = loadConfig(file);
  const cluster = clusterOf(nodes, flags, config);
  const traces = tracesOf(flags);
  // This refuses a name that the config does not have.
  for (const name of [...traces.keys(), ...namesIn(flags)]) configuredIn(file, config, name);
  const select = (configured: Configured): Selected => {
    const { name } = configured.target;
    if (!config.monitor && !traces.has(name))
      throw new InputError(`${file}: there is no monitor to give the load of ${name}; add --trace ${name}=FILE`);
    return { configured, trace: traces.get(name) };
  };
  const others = config.targets.filter(hasPolicy).slice(1);
  return {
    selected: [select(configuredIn(file, config)), ...others.map((target) => select({ file, config, target }))],
    followers: config.targets.filter((target) => !hasPolicy(target)),
    cluster,
  };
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

export async function scenarioOf(flags: Flags, now: number, notify?: Notify): Promise<Scenario> {
  const { selected, followers, cluster } = flags.nodes === undefined ? selectOne(flags) : selectAll(flags, flags.nodes);

  async function read({ configured, trace }: Selected, index: number): Promise<TargetScenario> {
    const name = configured?.target.name ?? null;
    const source = trace === undefined ? (!cluster && name) || "the monitor" : basename(trace);
    // With one seed, two targets on the same trace would get their requests at the very same moments.
    const stated = { ...statedFor(flags, name), seed: flags.seed + index };
    try {
      const parts = await loadFor({ ...flags, trace }, configured, now, notify);
      // A stated service time describes some other function than the one that was learned.
      const learned =
        configured && stated.serviceTime === undefined ? await learnedServiceOf(configured, notify) : null;
      const inputs = inputsOf({ ...parts, source }, stated, configured, learned);
      if (trace !== undefined) discard(parts.scored);
      return withDemand(inputs);
    } catch (error) {
      throw cluster && error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
    }
  }

  const [first, ...rest] = selected;
  const targets: [TargetScenario, ...TargetScenario[]] = [await read(first, 0)];
  for (const other of rest) targets.push(await read(other, targets.length));
  const scenario = { targets: sideBySide(targets), followers, cluster };
  checkOutages(scenario);
  return scenario;
}
