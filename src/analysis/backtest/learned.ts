// What the daemon has learned of each target's function, as the service to simulate, and of its nodes.
import * as z from "zod";
import type { Config } from "../../config/config.ts";
import type { PolicyConfig } from "../../config/targets.ts";
import { completeMigration, initialModel, type ServiceModel } from "../../core/model/service-model.ts";
import { type ModelSummary, summariseModel } from "../../core/model/summary.ts";
import { hasPolicy, ROUTINGS, type Routing } from "../../core/settings.ts";
import { KnowledgeFile } from "../../daemon/state/knowledge-file.ts";
import { SAVE_PERIOD } from "../../daemon/state/state.ts";
import type { Trace } from "../../traces/trace.ts";
import { Failure } from "../../util/errors.ts";
import { formatDuration } from "../../util/format.ts";
import type { Service } from "./commanded-net.ts";
import type { Notify } from "./load.ts";

/** How sure the daemon is. */
export interface Confidence {
  /** Whether the running daemon told it, or its state directory. */
  readonly source: "daemon" | "state";
  /** The requests behind the model, older ones fading. */
  readonly requests: number;
  /** The requests a second that a replica can serve, four times in five. `high` is null while no limit has shown. */
  readonly capacityRange: ModelSummary["capacityRange"];
}

export interface LearnedService extends Partial<Service> {
  readonly confidence: Confidence;
  /** For a controller to start from. Only a saved one has its evidence. */
  readonly model: ServiceModel;
}

const amount = z.number().min(0);
const model = z.object({
  concurrency: z.int().min(1),
  serviceTime: z.number().positive(),
  overhead: amount,
  variability: amount,
  refuses: z.boolean(),
  failing: amount,
  startup: amount.nullable(),
  serviceEvidence: amount,
  capacityRange: z.object({ low: amount, high: amount.nullable() }),
});
const room = z.object({ room: amount.nullable() });

/** What a backtest takes of a daemon's /status. */
export const daemonStatus = z.object({
  targets: z.record(
    z.string(),
    z.object({ settings: z.object({ routing: z.enum(ROUTINGS).nullable() }), model: model.nullable() }),
  ),
  nodes: z.array(z.object({ cpu: room, memory: room, excludes: z.array(z.string()) })),
});
export type DaemonStatus = z.infer<typeof daemonStatus> & {
  /** Asks it for a target's load of the last days. */
  recentLoad?(target: string): Promise<Trace | null>;
};

/** With more, nothing would be left to serve. */
const MAX_FAILURE_SHARE = 0.99;

function serviceOf(
  summary: z.infer<typeof model>,
  routing: Routing | undefined,
  target: PolicyConfig,
  source: Confidence["source"],
  saved: ServiceModel | undefined,
): LearnedService {
  const { concurrency, serviceTime, overhead, variability, refuses, failing, startup, capacityRange } = summary;
  const replica = { concurrency, serviceTime, overhead, variability, refuses, capacityRange };
  return {
    // A config that states none leaves it to the platform, and the daemon has asked that.
    routing: target.stated.routing ? undefined : routing,
    concurrency,
    serviceTime,
    wait: Number(overhead.toFixed(6)),
    // The rest of the variability is that of the arrivals.
    spread: Math.sqrt(Math.max(0, variability - 1)),
    refuses,
    failureShare: Math.min(MAX_FAILURE_SHARE, Number(failing.toFixed(4))),
    startup: startup ?? undefined,
    confidence: { source, requests: Math.round(summary.serviceEvidence), capacityRange },
    model: saved?.replica ? saved : { ...initialModel(), replica, failing, startup },
  };
}

/**
 * By target. The running daemon comes first, since its state directory lags behind it, and a dry run writes none. The
 * directory is only read.
 */
export async function learnedServices(
  config: Config,
  daemon: DaemonStatus | null,
  notify?: Notify,
): Promise<Map<string, LearnedService>> {
  const file = new KnowledgeFile(config.state.directory);
  const log = { info() {}, warn: () => notify?.(`${file.path} is damaged, so nothing is taken from it.`) };
  const knowledge = await file.load(log, { readOnly: true }).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    notify?.(error.message);
    return null;
  });
  const services = new Map<string, LearnedService>();
  for (const target of config.targets.filter(hasPolicy)) {
    const live = daemon?.targets[target.name];
    const saved = knowledge?.targets.get(target.name)?.learned.model;
    if (saved) completeMigration(saved, target.concurrency);
    const summary = saved && summariseModel(saved);
    if (live?.model)
      services.set(target.name, serviceOf(live.model, live.settings.routing ?? undefined, target, "daemon", saved));
    else if (summary) services.set(target.name, serviceOf(summary, saved.basis?.routing, target, "state", saved));
  }
  return services;
}

/** Why there is no model of these targets, and how to come by one. */
export function whyNotLearned(names: readonly string[], config: Config, daemon: DaemonStatus | null): string {
  const list = names.join(", ");
  if (daemon) return `The daemon has not timed a request of ${list} yet; send some, or give --service-time.`;
  const cause = config.dryRun
    ? "a dry run saves nothing that it learns"
    : `a daemon saves it every ${formatDuration(SAVE_PERIOD)}, and a dry run never`;
  return `${config.state.directory} holds no model of ${list}: ${cause}. If the daemon is running, add --url with its dashboard's address.`;
}
