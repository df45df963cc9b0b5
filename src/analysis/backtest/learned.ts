// What the daemon has learned of a target's function, as the service to simulate.
import { completeMigration } from "../../core/model/service-model.ts";
import { type ModelSummary, summariseModel } from "../../core/model/summary.ts";
import { KnowledgeFile } from "../../daemon/state/knowledge-file.ts";
import { Failure } from "../../util/errors.ts";
import type { Service } from "./commanded-net.ts";
import type { Configured, Notify } from "./load.ts";

/** How sure the daemon is. */
export interface Confidence {
  /** The requests behind the model, older ones fading. */
  readonly requests: number;
  /** The requests a second that a replica can serve, four times in five. `high` is null while no limit has shown. */
  readonly capacityRange: ModelSummary["capacityRange"];
}

export interface LearnedService extends Partial<Service> {
  readonly confidence: Confidence;
}

const toMicroseconds = (seconds: number): number => Number(seconds.toFixed(6));

/** Null if the state directory holds no model of the target. It is only read, so the daemon may be running. */
export async function learnedServiceOf(
  { config, target }: Configured,
  notify?: Notify,
): Promise<LearnedService | null> {
  const file = new KnowledgeFile(config.state.directory);
  const log = { info() {}, warn: () => notify?.(`${file.path} is damaged, so nothing is taken from it.`) };
  const knowledge = await file.load(log, { readOnly: true }).catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    notify?.(error.message);
    return null;
  });
  const model = knowledge?.targets.get(target.name)?.learned.model;
  if (!model) return null;
  completeMigration(model, target.concurrency);
  const summary = summariseModel(model);
  if (!summary) return null;
  const { concurrency, serviceTime, overhead, variability, refuses, startup, serviceEvidence, capacityRange } = summary;
  return {
    // A config that states none leaves it to the platform, and the daemon has asked that.
    routing: target.stated.routing ? undefined : model.basis?.routing,
    concurrency,
    serviceTime,
    wait: toMicroseconds(overhead),
    // The rest of the variability is that of the arrivals.
    spread: Math.sqrt(Math.max(0, variability - 1)),
    refuses,
    startup: startup ?? undefined,
    confidence: { requests: Math.round(serviceEvidence), capacityRange },
  };
}
