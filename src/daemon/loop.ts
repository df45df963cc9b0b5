import { forgetRecent, type Knowledge, knowledgeOf } from "../core/knowledge.ts";
import { forgetCapacity } from "../core/model/service-model.ts";
import { hasPolicy, type PolicyTarget } from "../core/settings.ts";
import { step } from "../core/step.ts";
import { pause } from "../util/async.ts";
import { monotonicSeconds } from "../util/time.ts";
import { expireOverrides } from "./api/overrides.ts";
import type { Context } from "./context.ts";
import type { Executor } from "./executor.ts";
import { Nodes } from "./nodes.ts";
import { Observer } from "./observer.ts";
import { Objectives } from "./router.ts";
import { Reporter, type Round, type TargetStatus } from "./status.ts";

/** For a target whose status was just read, so that `target.concurrency` is no stand-in for what the platform tells. */
function followConcurrency({ targets, journal, log }: Context, knowledge: Knowledge, target: PolicyTarget): void {
  const { name, concurrency } = target;
  const { model } = knowledgeOf(knowledge, name).learned;
  if (model.concurrency === concurrency) return;
  const configured = targets.get(name);
  // A model that does not say was learned under the config's.
  const before = model.concurrency ?? (configured && hasPolicy(configured) ? configured.concurrency : concurrency);
  if (before !== concurrency && model.serviceTime !== null) {
    forgetCapacity(model);
    log.info(
      { target: name },
      `the concurrency of ${name} is now ${concurrency}, not ${before}; learning its capacity anew`,
    );
  }
  model.concurrency = concurrency;
  journal.amend(name);
}

/** Monitor, step, execute: once an interval until the daemon stops. A round that is late is not made up for. */
export async function runLoop(
  context: Context,
  knowledge: Knowledge,
  executor: Executor,
  onRound: (round: Round) => void,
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
    for (const target of settings.targets) {
      if (!hasPolicy(target) || !seen.has(target.name)) continue;
      objectives.tell(target);
      followConcurrency(context, knowledge, target);
    }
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
    onRound({ time: decision.time, ...cluster.status(knowledge), targets: Object.fromEntries(shown) });
    await pause(began + config.interval - monotonicSeconds(), stopping);
  }
  await executor.idle();
}
