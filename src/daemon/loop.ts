import { forgetRecent, type Knowledge } from "../core/knowledge.ts";
import { hasPolicy } from "../core/settings.ts";
import { step } from "../core/step.ts";
import { pause } from "../util/async.ts";
import { monotonicSeconds } from "../util/time.ts";
import { expireOverrides } from "./api/overrides.ts";
import type { Context } from "./context.ts";
import type { Executor } from "./executor.ts";
import { Nodes } from "./nodes.ts";
import { type Observed, Observer } from "./observer.ts";
import { Objectives } from "./router.ts";
import { Reporter, type Round, type TargetStatus } from "./status.ts";

/** Monitor, step, execute: once an interval until the daemon stops. A round that is late is not made up for. */
export async function runLoop(
  context: Context,
  knowledge: Knowledge,
  executor: Executor,
  onRound: (round: Round, seen: ReadonlyMap<string, Observed>) => void,
): Promise<void> {
  const { config, targets, routings, journal, log, stopping } = context;
  const observer = new Observer(context);
  const objectives = new Objectives(context, monotonicSeconds);
  const cluster = new Nodes(context, monotonicSeconds);
  const reporter = new Reporter(config.window);
  let previous: number | null = null;
  let shown = new Map<string, TargetStatus>();
  while (!stopping.aborted) {
    const began = monotonicSeconds();
    const [seen, nodes] = await Promise.all([observer.observe(), cluster.observe()]);
    if (stopping.aborted) break;
    expireOverrides(context);
    context.conflicts.expire();
    const observation = {
      time: Date.now() / 1000,
      elapsed: began - (previous ?? began),
      nodes,
      targets: new Map(
        Array.from(seen, ([name, target]) => [
          name,
          { ...target, limit: executor.limitOf(name), ...context.overrides.observe(name) },
        ]),
      ),
    };
    previous = began;
    const settings = { ...context.config, targets: Array.from(targets.values(), (one) => routings.apply(one)) };
    for (const target of settings.targets) if (hasPolicy(target) && seen.has(target.name)) objectives.tell(target);
    journal.beforeStep(settings, knowledge, observation.time);
    const { decision } = step(settings, knowledge, observation);
    journal.afterStep(knowledge, observation, decision);
    const statuses = reporter.report(settings.targets, observation, decision, knowledge);
    for (const [name, status] of statuses) {
      const { proposal } = status.decision;
      const hasAdapted = proposal.adaptation !== undefined;
      log[hasAdapted ? "info" : "debug"]({ target: name }, `${name}: ${status.reason}`);
      if (seen.has(name)) executor.apply(name, status.decision);
    }
    for (const name of shown.keys()) {
      if (targets.has(name)) continue;
      executor.forget(name);
      reporter.forget(name);
      routings.forget(name);
      objectives.forget(name);
      forgetRecent(knowledge, name);
    }
    shown = new Map(
      Array.from(statuses, ([name, status]) => {
        // A target whose read is merely slow goes on showing its last status.
        const last = !seen.has(name) && observer.awaits(name) && shown.get(name);
        return [name, last ? { ...last, checked: [] } : status];
      }),
    );
    onRound({ time: decision.time, ...cluster.status(knowledge), targets: Object.fromEntries(shown) }, seen);
    await pause(began + config.interval - monotonicSeconds(), stopping);
  }
  await executor.idle();
}
