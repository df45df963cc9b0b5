// From flags, a config and the targets' loads to a cluster's scenario.
import { basename } from "node:path";
import { type Config, loadConfig } from "../../../config/config.ts";
import { hasPolicy } from "../../../core/settings.ts";
import { InputError } from "../../../util/errors.ts";
import { countOf, formatDuration, quote } from "../../../util/format.ts";
import { type Assumed, scenarioOf } from "../assumptions.ts";
import { courseOf } from "../demand.ts";
import { type Flags, namesIn, statedFor, USUAL_REPLICAS_PER_NODE } from "../flags.ts";
import { type Premises, premisesOf } from "../report.ts";
import type { Course } from "../scenario.ts";
import { type Configured, loadFor, type Say } from "../source.ts";
import { type ClusterScenario, type Site, sideBySide } from "./scenario.ts";

interface ClusterFlags extends Flags {
  readonly config: string;
  readonly nodes: number;
}

interface Part {
  readonly course: Course;
  readonly source: string;
  readonly assumed: Assumed;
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

async function partOf(
  flags: Flags,
  configured: Configured,
  trace: string | undefined,
  now: number,
  say?: Say,
): Promise<Part> {
  const { name } = configured.target;
  try {
    const parts = await loadFor({ ...flags, trace }, configured, now, say);
    const { scenario, assumed } = scenarioOf(parts, statedFor(flags, name), configured);
    return { course: courseOf(scenario), assumed, source: trace === undefined ? "the monitor" : basename(trace) };
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
  }
}

function siteOf({ nodes, replicasPerNode, fail: outages = [] }: ClusterFlags, { capacity, targets }: Config): Site {
  const stated = replicasPerNode === undefined ? capacity?.replicas : nodes * replicasPerNode;
  const replicas = stated ?? nodes * USUAL_REPLICAS_PER_NODE;
  const least = targets.reduce((sum, target) => sum + target.replicas.min, 0);
  if (least > replicas)
    throw new InputError(
      `the minimums come to ${least} replicas, and the cluster holds ${replicas}; raise --nodes or --replicas-per-node`,
    );
  const absent = outages.find(({ node }) => node > nodes);
  if (absent) throw new InputError(`--fail: there is no node ${absent.node} among ${countOf(nodes, "node")}`);
  return { nodes, replicas, outages };
}

function checkOutages({ site, courses: [{ duration }] }: ClusterScenario): void {
  const unreached = site.outages.find(({ from }) => from >= duration);
  if (unreached)
    throw new InputError(
      `--fail: the run is over after ${formatDuration(duration)}, before node ${unreached.node} is lost; the time counts from --from`,
    );
}

export async function clusterOf(
  flags: ClusterFlags,
  now: number,
  say?: Say,
): Promise<{ scenario: ClusterScenario; premises: Premises[] }> {
  const { config: file } = flags;
  const config = loadConfig(file);
  const site = siteOf(flags, config);
  const leaders = config.targets.filter(hasPolicy);
  const names = leaders.map(({ name }) => name);
  const traces = tracesOf(flags);
  const unknown = [...traces.keys(), ...namesIn(flags)].find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new InputError(
      `${file}: there is no target with a policy named ${quote(unknown)}; there is ${names.join(", ") || "none"}`,
    );
  const unloaded = config.monitor ? undefined : names.find((name) => !traces.has(name));
  if (unloaded !== undefined)
    throw new InputError(`${file}: there is no monitor to give the load of ${unloaded}; add --trace ${unloaded}=FILE`);

  const parts: Part[] = [];
  for (const [index, target] of leaders.entries()) {
    // With one seed, two targets on the same trace would get their requests at the very same moments.
    const own = { ...flags, seed: flags.seed + index };
    parts.push(await partOf(own, { file, config, target }, traces.get(target.name), now, say));
  }
  const [first, ...rest] = parts.map(({ course }) => course);
  if (!first) throw new InputError(`${file}: there is no target with a policy`);
  const scenario = {
    site,
    courses: sideBySide([first, ...rest]),
    followers: config.targets.filter((target) => !hasPolicy(target)),
  };
  checkOutages(scenario);
  const premises = parts.map(({ course, source, assumed }, index) =>
    premisesOf({ ...(scenario.courses[index] ?? course), start: course.start }, source, assumed),
  );
  return { scenario, premises };
}
