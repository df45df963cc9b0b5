import type { Labelled } from "../adapters/platforms/platform.ts";
import { metricsProblem } from "../config/config.ts";
import { isTarget, targetOfLabels } from "../config/labels.ts";
import { MAX_TARGETS, type TargetConfig } from "../config/targets.ts";
import { hasPolicy, isMember } from "../core/settings.ts";
import { pause, withDeadline } from "../util/async.ts";
import { messageOf } from "../util/errors.ts";
import type { Context } from "./context.ts";

const LIST_TIMEOUT = 10;

/** The targets that labels describe. One whose labels have become wrong keeps its last good settings. */
function describedBy(
  listed: readonly Labelled[],
  { config, targets }: Context,
  maxReplicas: number,
): { found: TargetConfig[]; problems: string[] } {
  const configured = new Set(config.targets.map(({ name }) => name));
  const problems: string[] = [];
  const described = listed
    .filter((one) => isTarget(one) && !configured.has(one.name))
    .flatMap((one) => {
      const target = targetOfLabels(one, maxReplicas, config.defaults);
      const problem = typeof target === "string" ? target : metricsProblem(target, config.monitor)?.message;
      if (problem === undefined) return [target as TargetConfig];
      problems.push(typeof target === "string" ? problem : `the labels of ${one.name} are wrong: ${problem}`);
      return targets.get(one.name) ?? [];
    });
  const room = MAX_TARGETS - configured.size;
  if (described.length > room) {
    // Those that are scaled already keep their place.
    described.sort((a, b) => Number(targets.has(b.name)) - Number(targets.has(a.name))).splice(room);
    problems.push(`more than ${MAX_TARGETS} targets, which is the limit; labelled ones past it are not scaled`);
  }
  const leaders = new Set([...config.targets, ...described].filter(hasPolicy).map(({ name }) => name));
  const found = described.filter((target) => {
    if (!isMember(target) || leaders.has(target.group.leader)) return true;
    problems.push(
      `the labels of ${target.name} name the leader ${target.group.leader}, but no target with a policy has that name`,
    );
    return false;
  });
  return { found, problems };
}

/** A list that cannot be had changes nothing: the gateway's fails whenever Prometheus is down. */
async function discover(context: Context, maxReplicas: number, onNew: (target: TargetConfig) => void): Promise<void> {
  const { platform, targets, faults, log, stopping } = context;
  let listed: Labelled[];
  try {
    listed = await withDeadline(LIST_TIMEOUT, stopping, (signal) => platform.labelled(signal));
  } catch (error) {
    if (!stopping.aborted) faults.set("discovery", messageOf(error));
    return;
  }
  const { found, problems } = describedBy(listed, context, maxReplicas);
  faults.set("discovery", ...problems);
  const kept = new Set([...context.config.targets, ...found].map(({ name }) => name));
  for (const name of targets.keys()) {
    if (kept.has(name)) continue;
    targets.delete(name);
    faults.forget(name);
    log.info({ target: name }, `${name} is no longer labelled; its replicas stay as they are`);
  }
  for (const target of found) {
    const isNew = !targets.has(target.name);
    targets.set(target.name, target);
    if (!isNew) continue;
    log.info({ target: target.name }, `${target.name} is labelled, and is a target from now on`);
    onNew(target);
  }
}

/** Keeps `context.targets` in step with the platform's labels until the daemon stops. */
export async function keepDiscovering(context: Context, onNew: (target: TargetConfig) => void): Promise<void> {
  const {
    config: { discovery },
    stopping,
  } = context;
  while (discovery && !stopping.aborted) {
    await discover(context, discovery.maxReplicas, onNew);
    await pause(discovery.interval, stopping);
  }
}
