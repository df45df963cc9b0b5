import { randomBytes } from "node:crypto";
import type { UpdateState } from "../../adapters/platforms/openfaas/function.ts";
import { isRunning, isWaiting, termsOf, withCount } from "../../adapters/platforms/swarm/records.ts";
import { HttpError } from "../../util/http-server.ts";
import type { Logger } from "../../util/log.ts";
import type { FunctionState } from "../backend.ts";
import type { Route } from "../router/route.ts";
import type { Upstream } from "../router/upstream.ts";
import { minReplicas, objectiveOf } from "../terms.ts";
import type { Docker, RegistryLogin, Service, Task, TaskTemplate } from "./docker.ts";
import { type FunctionView, nextStep, type Phase } from "./rollout.ts";
import {
  functionSpecOf,
  isHeldToNode,
  newRevision,
  revisionOf,
  templateOnTrial,
  trialSpec,
  withoutRollback,
  withTemplate,
} from "./service-spec.ts";
import { endpointOf, Stopwatch, unplacedOf } from "./tasks.ts";
import { Trial } from "./trial.ts";

export interface FunctionOptions {
  readonly docker: Docker;
  readonly replicaPort: number;
  readonly graceSeconds: number;
  readonly log: Logger;
}

/** A service with its tasks. */
export interface Listing {
  readonly service: Service;
  readonly tasks: readonly Task[];
}

const PHASES: Readonly<Record<string, Phase>> = {
  updating: "updating",
  paused: "paused",
  rollback_started: "rolling back",
  rollback_paused: "rolled back",
  rollback_completed: "rolled back",
};

function phaseOf({ service: { Spec, UpdateStatus }, tasks }: Listing): Phase {
  if (UpdateStatus?.State) return PHASES[UpdateStatus.State] ?? "settled";
  // Swarm takes a moment to say that an update has begun.
  return tasks.some((task) => revisionOf(task.Spec) !== revisionOf(Spec.TaskTemplate)) ? "updating" : "settled";
}

function countWithoutStranded({ service: { Spec, UpdatedAt }, tasks }: Listing): number | null {
  const waiting = tasks.filter(isWaiting);
  const placed = tasks.length - waiting.length;
  const isStranded = waiting.some(({ CreatedAt }) => Date.parse(CreatedAt) < Date.parse(UpdatedAt));
  return isStranded && placed < (Spec.Mode.Replicated?.Replicas ?? 0) ? placed : null;
}

function nodeWithImage({ Spec }: Service, tasks: readonly Task[]): string | null {
  if (isHeldToNode(Spec)) return null;
  const image = Spec.TaskTemplate.ContainerSpec?.Image;
  return tasks.find((task) => isRunning(task) && task.Spec.ContainerSpec?.Image === image)?.NodeID ?? null;
}

export function revise(template: TaskTemplate, { graceSeconds }: FunctionOptions): TaskTemplate {
  return newRevision(template, randomBytes(6).toString("hex"), graceSeconds);
}

/** One function on Swarm: keeps its route in step with its tasks, and makes the writes that `nextStep` asks for. */
export class SwarmFunction {
  readonly route: Route;
  /** The one that its service holds, if we saw it pass. The engine gives no login back, and a trial needs one too. */
  login: RegistryLogin;
  readonly #options: FunctionOptions;
  readonly #upstreams = new Map<string, Upstream>();
  readonly #stopwatches = { unplaced: new Stopwatch(), unchanged: new Stopwatch(), exhausted: new Stopwatch() };
  #listing: Listing;
  #view: FunctionView;
  #trial: Trial | null = null;
  /** Requested, and not yet written. */
  #wanted: number | null = null;
  /** The one that came with the update on trial. */
  #trialLogin: RegistryLogin;
  /** Of the last update. It stands while the revision that stayed does. */
  #failure: { readonly message: string; readonly revision: string } | null = null;

  /** Why we asked for the rollback that Swarm is about to report as "manually requested". */
  #rollbackCause: string | null = null;

  constructor(options: FunctionOptions, route: Route, listing: Listing, trial: Listing | undefined) {
    this.#options = options;
    this.route = route;
    this.#listing = listing;
    this.#view = this.observe(listing, trial);
  }

  get service(): Service {
    return this.#listing.service;
  }

  /** Of the newest version, on trial or not. */
  get template(): TaskTemplate {
    return this.#isOnTrial && this.#trial ? templateOnTrial(this.#trial.service.Spec) : this.service.Spec.TaskTemplate;
  }

  /** Whether every running replica has passed its probe. */
  get isProbed(): boolean {
    return this.route.ready === this.#upstreams.size;
  }

  get isUpdating(): boolean {
    return this.#trial !== null || this.#view.phase === "updating" || this.#view.phase === "rolling back";
  }

  /** For how long its tasks have been as they are. */
  get unchangedSeconds(): number {
    return this.#view.unchangedSeconds;
  }

  get state(): FunctionState {
    const { Spec, CreatedAt } = this.service;
    const { reservation, stopGrace = null } = termsOf(Spec.TaskTemplate);
    return {
      spec: functionSpecOf(Spec.Name, Spec.TaskTemplate),
      route: this.route,
      replicas: this.#wanted ?? this.#count,
      createdAt: CreatedAt,
      update: this.#update,
      unplaced: this.#view.unplaced?.reason ?? null,
      reservation,
      stopGrace,
    };
  }

  get #count(): number {
    return this.service.Spec.Mode.Replicated?.Replicas ?? this.#listing.tasks.length;
  }

  get #revision(): string {
    return revisionOf(this.service.Spec.TaskTemplate);
  }

  get #isOnTrial(): boolean {
    return this.#view.trial?.isPromoted === false;
  }

  get #update(): UpdateState | null {
    if (this.#isOnTrial) return { state: "trying", message: "a first replica of the new version is starting" };
    if (this.#view.phase === "rolling back") return { state: "rolling", message: "the update is being rolled back" };
    if (this.isUpdating) return { state: "rolling", message: "the old replicas are being replaced" };
    return this.#failure ? { state: "failed", message: this.#failure.message } : null;
  }

  observe(listing: Listing, tried: Listing | undefined): FunctionView {
    const { service, tasks } = listing;
    const { Name, TaskTemplate } = service.Spec;
    this.#listing = listing;
    if (this.#failure?.revision !== this.#revision) this.#failure = null;
    if (!tried && this.#trial?.isPromoted(this.#revision) === false && !this.#failure) {
      this.#fail("its trial was ended by another provider, or by hand");
    }
    if (tried?.service.ID !== this.#trial?.service.ID) {
      this.#trial?.close();
      this.#trial = tried ? new Trial(tried.service, this.#options.replicaPort) : null;
    }
    const phase = phaseOf(listing);
    const trial = this.#trial?.observe(tried?.tasks ?? [], this.#revision) ?? null;
    if (this.#wanted === this.#count) this.#wanted = null;
    if (phase !== "settled" && phase !== "updating" && !this.#failure) {
      this.#fail(this.#rollbackCause ?? service.UpdateStatus?.Message ?? phase);
      this.#rollbackCause = null;
    }
    this.route.objectives.labelled = objectiveOf(functionSpecOf(Name, TaskTemplate));
    this.#routeTo([...tasks, ...(tried && trial?.isPromoted && phase === "updating" ? tried.tasks : [])]);

    const stopwatches = this.#stopwatches;
    const isExhausted = Boolean(TaskTemplate.RestartPolicy?.MaxAttempts) && tasks.length < this.#count;
    const states = tasks.map(({ ID, Status }) => `${ID} ${Status.State}`).sort();
    this.#view = {
      phase,
      needsScaling: this.#wanted !== null,
      unplaced: unplacedOf(service, tasks, stopwatches.unplaced),
      withoutStranded: countWithoutStranded(listing),
      unchangedSeconds: stopwatches.unchanged.secondsAt(`${service.Version.Index} ${states.join()}`),
      exhaustedSeconds: stopwatches.exhausted.secondsAt(isExhausted ? "exhausted" : null),
      trial,
      nodeWithImage: tried ? nodeWithImage(tried.service, tasks) : null,
    };
    return this.#view;
  }

  want(replicas: number): void {
    if (!this.service.Spec.Mode.Replicated) {
      throw new HttpError(
        400,
        `${this.route.name} is a global service, which has no replica count; make it replicated`,
      );
    }
    this.#wanted = replicas === this.#count ? null : replicas;
    this.#view = { ...this.#view, needsScaling: this.#wanted !== null };
  }

  /** False if it has replicas on the way already. */
  wake(): boolean {
    if ((this.#wanted ?? this.#count) > 0 || !this.service.Spec.Mode.Replicated) return false;
    this.want(Math.max(1, minReplicas(this.state.spec)));
    return true;
  }

  /** Takes the place of an earlier trial, once the engine has accepted it. */
  async try(template: TaskTemplate, login: RegistryLogin, node?: string): Promise<void> {
    const stated = login ?? (this.#isOnTrial ? this.#trialLogin : undefined);
    const spec = trialSpec(this.route.name, revise(template, this.#options), node);
    await this.#options.docker.createService(spec, stated ?? this.login);
    this.#trialLogin = stated;
    await this.endTrial();
  }

  async endTrial(): Promise<void> {
    this.#routeTo(this.#listing.tasks);
    if (this.#trial) await this.#options.docker.remove("services", this.#trial.service);
  }

  /** False if there was nothing to write. */
  async act(): Promise<boolean> {
    const { docker, log } = this.#options;
    const { service, route } = this;
    // A count of zero may have come since they arrived.
    if (route.queued > 0) this.wake();
    const step = nextStep(this.#view);
    const { trial } = this.#view;
    if (step?.kind === "scale") await docker.updateService(service, withCount(service.Spec, this.state.replicas));
    else if (step?.kind === "drop stranded") {
      // The next round writes it back.
      this.#wanted = this.#count;
      await docker.updateService(service, withCount(service.Spec, step.replicas));
    } else if (step?.kind === "promote" && trial) {
      const spec = withTemplate(service.Spec, this.template, trial.runningSeconds - trial.readySeconds);
      await docker.updateService(service, spec, this.#trialLogin);
      this.login = this.#trialLogin ?? this.login;
      log.info({ function: route.name }, `rolling out the new version of ${route.name}`);
    } else if (step?.kind === "move trial") await this.try(this.template, undefined, step.node);
    else if (step?.kind === "end trial") {
      await this.endTrial();
      if (step.failure) this.#fail(step.failure);
    } else if (step?.kind === "roll back") {
      await docker.rollBack(service);
      this.#rollbackCause = step.failure ?? this.#failure?.message ?? null;
    } else if (step?.kind === "lift restart limit") {
      // A rollback would bring the limit back, and we would replace the healthy replicas over and over.
      const template = revise(service.Spec.TaskTemplate, this.#options);
      await docker.updateService(service, withoutRollback(withTemplate(service.Spec, template)));
      log.warn({ function: route.name }, `${route.name} had used up its restarts; it now has no limit`);
    }
    return step !== null;
  }

  close(): void {
    this.#trial?.close();
    this.#routeTo([]);
  }

  #fail(message: string): void {
    const { name } = this.route;
    this.#failure = { message, revision: this.#revision };
    this.#options.log.warn({ function: name }, `the update of ${name} failed: ${message}`);
  }

  #routeTo(tasks: readonly Task[]): void {
    const running = new Map(tasks.filter(isRunning).map((task) => [task.ID, task]));
    for (const [id, upstream] of this.#upstreams) {
      if (running.delete(id)) continue;
      this.#upstreams.delete(id);
      void this.route.retire(upstream);
    }
    for (const [id, task] of running) {
      const endpoint = endpointOf(task, this.#options.replicaPort);
      if (endpoint) this.#upstreams.set(id, this.route.add(endpoint));
    }
  }
}
