import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { Hazard } from "../../../core/observation.ts";
import { pause } from "../../../util/async.ts";
import { Failure } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import { monotonicSeconds } from "../../../util/time.ts";
import {
  type EngineSettings,
  type Labelled,
  type Platform,
  type PlatformNode,
  type ReplicaStatus,
  readTogether,
  rolloutRefusal,
  type ScaleOutcome,
  unplacedNotice,
} from "../platform.ts";
import { Engine, NotFound, OutOfSequence } from "./engine.ts";
import { NodeList } from "./nodes.ts";
import {
  imageOf,
  isRunning,
  isWaiting,
  labelsSchema,
  taskStateSchema,
  termsOf,
  whyUnplaced,
  withCount,
} from "./records.ts";

// Loose objects keep the fields that we know nothing of, which must go back as they came.
const serviceSchema = z.object({
  ID: z.string().regex(/^\w+$/),
  Version: z.object({ Index: z.int() }),
  Spec: z.looseObject({
    Name: z.string(),
    Labels: labelsSchema,
    Mode: z.looseObject({ Replicated: z.looseObject({ Replicas: z.int().min(0) }).optional() }),
  }),
  PreviousSpec: z.object({ TaskTemplate: z.unknown().optional() }).nullish(),
  UpdateStatus: z.object({ State: z.string().optional() }).nullish(),
});
const tasksSchema = z.array(taskStateSchema.extend({ ServiceID: z.string() }));

type Service = z.infer<typeof serviceSchema>;
type Task = z.infer<typeof tasksSchema>[number];

/** Their names and ids must fit into a URL. */
const SERVICES_PER_REQUEST = 50;
const TRIES = 3;
/** Seconds that Swarm is given to mark the rollout of a new task template as begun. */
const ROLLOUT_LAG = 0.5;
/** By the state of a service's rollout. */
const HAZARDS = new Map<string | undefined, Hazard>([
  ["updating", "spoils-rollback"],
  ["rollback_started", "spoils-rollback"],
  ["paused", "resumes-rollout"],
  ["rollback_paused", "resumes-rollout"],
]);

function pausedNotice(name: string): string {
  return `the rollout of ${name} is paused, and scaling would resume it, so its replicas stay as they are; see why with \`docker service ps ${name}\`, then roll it back or deploy a version that works`;
}

/** It stays so if the new template calls for no new task. */
function mayBeginRollout({ Spec, PreviousSpec, UpdateStatus }: Service): boolean {
  return !UpdateStatus && Boolean(PreviousSpec) && !isDeepStrictEqual(PreviousSpec?.TaskTemplate, Spec.TaskTemplate);
}

function statusOf({ Spec, UpdateStatus }: Service, replicas: number, tasks: readonly Task[]): ReplicaStatus {
  const reasons = whyUnplaced(tasks);
  const hazard = HAZARDS.get(UpdateStatus?.State);
  return {
    replicas,
    ready: tasks.filter(isRunning).length,
    rollout: hazard !== undefined,
    ...(hazard && { hazard }),
    unplaced: reasons.length > 0,
    ...termsOf(Spec.TaskTemplate),
    notices: [
      ...reasons.map((reason) => unplacedNotice(Spec.Name, reason)),
      ...(hazard === "resumes-rollout" ? [pausedNotice(Spec.Name)] : []),
    ],
  };
}

/** Scales plain Swarm services through the Docker API. */
export class Swarm implements Platform {
  readonly #engine: Engine;
  readonly #nodes: NodeList;
  readonly status: Platform["status"] = readTogether(
    (names, signal) => this.#statuses(names, signal),
    (name, signal) => this.#status(name, signal),
    SERVICES_PER_REQUEST,
  );

  constructor(settings: EngineSettings) {
    this.#engine = new Engine(settings);
    this.#nodes = new NodeList(this.#engine, monotonicSeconds);
  }

  async scale(name: string, replicas: number, signal: AbortSignal): Promise<ScaleOutcome> {
    const before = await this.#inspect(name, signal);
    if (before.replicas !== replicas) {
      const tasks = await this.#tasks([before.service], signal);
      const placed = tasks.filter((task) => !isWaiting(task)).length;
      if (placed < Math.min(tasks.length, before.replicas, replicas)) await this.#setCount(name, placed, signal);
      await this.#setCount(name, replicas, signal);
    }
    const held = (await this.#inspect(name, signal)).replicas;
    if (held === replicas) return { kind: "applied", replicas };
    return {
      kind: "overridden",
      replicas: held,
      message: `${name} did not keep the replica count that was just set; stop whatever else scales it`,
    };
  }

  async labelled(signal: AbortSignal): Promise<Labelled[]> {
    const services = await this.#engine.get("/services", undefined, z.array(serviceSchema), signal);
    return services.map(({ Spec }) => ({
      name: Spec.Name,
      image: imageOf(Spec.TaskTemplate),
      labels: Spec.Labels ?? {},
    }));
  }

  nodes(signal: AbortSignal): Promise<PlatformNode[]> {
    return this.#nodes.read(signal);
  }

  async #status(name: string, signal: AbortSignal): Promise<ReplicaStatus> {
    const { service, replicas } = await this.#inspect(name, signal);
    return statusOf(service, replicas, await this.#tasks([service], signal));
  }

  async #statuses(names: readonly string[], signal: AbortSignal): Promise<Map<string, ReplicaStatus>> {
    const query = { filters: JSON.stringify({ name: names }) };
    const listed = await this.#engine.get("/services", query, z.array(serviceSchema), signal);
    // The filter also lets through the names that only begin so.
    const services = listed.filter(({ Spec }) => names.includes(Spec.Name) && Spec.Mode.Replicated);
    const tasks = services.length > 0 ? await this.#tasks(services, signal) : [];
    return new Map(
      services.map((service) => {
        const own = tasks.filter(({ ServiceID }) => ServiceID === service.ID);
        return [service.Spec.Name, statusOf(service, service.Spec.Mode.Replicated?.Replicas ?? 0, own)];
      }),
    );
  }

  /** Those that run, or are about to. */
  #tasks(services: readonly Service[], signal: AbortSignal): Promise<Task[]> {
    const filters = JSON.stringify({ service: services.map(({ ID }) => ID), "desired-state": ["running", "ready"] });
    return this.#engine.get("/tasks", { filters }, tasksSchema, signal);
  }

  async #setCount(name: string, replicas: number, signal: AbortSignal): Promise<void> {
    for (let attempt = 1; !(await this.#write(name, replicas, signal)); attempt++) {
      if (attempt === TRIES)
        throw new Failure(
          `${name} keeps being changed by something else; if this lasts, look for a stuck rollout or a second scaler`,
        );
    }
  }

  /** False if the service changed after it was read. Swarm itself does that during an update. */
  async #write(name: string, replicas: number, signal: AbortSignal): Promise<boolean> {
    const { service, replicas: held } = await this.#inspect(name, signal);
    // Even a write that changes nothing advances the version, and can fail someone else's deployment.
    if (held === replicas) return true;
    const { ID, Version, Spec, UpdateStatus } = service;
    if (HAZARDS.has(UpdateStatus?.State)) throw rolloutRefusal(name);
    // The mark advances the version, so the write then fails as out of sequence.
    if (mayBeginRollout(service)) await pause(ROLLOUT_LAG, signal);
    try {
      await this.#engine.post(
        `/services/${ID}/update`,
        { version: `${Version.Index}` },
        withCount(Spec, replicas),
        signal,
      );
      return true;
    } catch (error) {
      if (error instanceof OutOfSequence) return false;
      throw error;
    }
  }

  /** Never with `insertDefaults`: posted back, the defaults would count as a new task template and restart every task. */
  async #inspect(name: string, signal: AbortSignal): Promise<{ service: Service; replicas: number }> {
    const service = await this.#engine
      .get(`/services/${encodeURIComponent(name)}`, undefined, serviceSchema, signal)
      .catch((error: unknown) => {
        if (error instanceof NotFound) return null;
        throw error;
      });
    // The engine also takes a name for the start of some other service's id.
    if (service?.Spec.Name !== name) {
      throw new Failure(
        `${this.#engine.name} has no service ${quote(name)}; create it, or correct the name, which in a stack is STACK_NAME`,
      );
    }
    const replicas = service.Spec.Mode.Replicated?.Replicas;
    if (replicas === undefined)
      throw new Failure(`${name} is a global service or a job, which has no replica count; make it replicated`);
    return { service, replicas };
  }
}
