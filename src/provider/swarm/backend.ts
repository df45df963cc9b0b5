import type { PlatformNode } from "../../adapters/platforms/platform.ts";
import { NotFound, OutOfSequence, Rejected } from "../../adapters/platforms/swarm/engine.ts";
import { Failure } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { HttpError } from "../../util/http-server.ts";
import {
  type Backend,
  type Deployment,
  type FunctionState,
  type LogLine,
  type LogQuery,
  noSuchFunction,
  type SecretStore,
} from "../backend.ts";
import { checkCount, firstCount } from "../terms.ts";
import { type FunctionOptions, revise, type SwarmFunction } from "./function.ts";
import { readLogs } from "./logs.ts";
import { Secrets } from "./secrets.ts";
import { loginOf, type Resolved, templateFor, withTemplate } from "./service-spec.ts";
import { functionNetwork } from "./tasks.ts";
import type { Watcher } from "./watcher.ts";

/** A typo must not bury the manager in tasks. */
const MAX_REPLICAS = 1000;

/** The engine's refusals are the caller's to mend. A 404 is kept for an unknown function, which faas-cli then creates. */
async function answering<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Rejected && error.status < 500) throw new HttpError(400, error.reason);
    if (error instanceof NotFound) throw new HttpError(400, error.message);
    throw error instanceof Failure ? new HttpError(503, error.message) : error;
  }
}

/** Runs each function as a Swarm service. */
export class SwarmBackend implements Backend {
  readonly identity = { provider: "fuzzyscale-swarm", orchestration: "swarm" };
  readonly #options: FunctionOptions;
  readonly #watcher: Watcher;

  readonly secrets: SecretStore = {
    names: async () => (await answering(this.#readSecrets())).names,
    create: (name, value) => this.#change(async () => (await this.#readSecrets()).create(name, value)),
    remove: (name) => this.#change(async () => (await this.#readSecrets()).remove(name)),
    update: (name, value) =>
      this.#change(async () => {
        await (await this.#readSecrets()).update(name, value);
        const secrets = await this.#readSecrets();
        for (const one of this.#watcher.functions.values()) {
          const template = secrets.refreshed(one.template, name);
          if (template) await one.try(template, undefined);
        }
      }),
  };

  constructor(options: FunctionOptions, watcher: Watcher) {
    this.#options = options;
    this.#watcher = watcher;
  }

  async list(): Promise<FunctionState[]> {
    const { fault, functions } = this.#watcher;
    if (fault) throw new HttpError(503, fault);
    return Array.from(functions.values(), ({ state }) => state);
  }

  async create(deployment: Deployment): Promise<void> {
    const Name = deployment.service;
    const Mode = { Replicated: { Replicas: firstCount(deployment, MAX_REPLICAS) } };
    const resolved = await answering(this.#resolve(deployment));
    await this.#change(async () => {
      if (this.#watcher.functions.has(Name)) throw new HttpError(400, `the function ${quote(Name)} already exists`);
      const template = revise(templateFor(deployment, resolved), this.#options);
      await this.#options.docker.createService(withTemplate({ Name, Mode }, template), loginOf(deployment));
    });
    const created = this.#watcher.functions.get(Name);
    if (created) created.login = loginOf(deployment);
  }

  async update(deployment: Deployment): Promise<void> {
    firstCount(deployment, MAX_REPLICAS);
    const resolved = await answering(this.#resolve(deployment));
    await this.#change(() => {
      const one = this.#get(deployment.service);
      return one.try(templateFor(deployment, resolved, one.service.Spec.TaskTemplate), loginOf(deployment));
    });
  }

  scale(name: string, replicas: number): Promise<void> {
    return this.#change(async () => {
      const one = this.#get(name);
      const before = one.state.replicas;
      one.want(checkCount(replicas, MAX_REPLICAS));
      await one.act().catch((error: unknown) => {
        // The next round writes it.
        if (error instanceof OutOfSequence) return;
        one.want(before);
        throw error;
      });
    });
  }

  remove(name: string): Promise<void> {
    return this.#change(async () => {
      const one = this.#get(name);
      await one.endTrial();
      await this.#options.docker.remove("services", one.service);
    });
  }

  async logs(query: LogQuery, signal: AbortSignal): Promise<AsyncIterable<LogLine>> {
    return answering(readLogs(this.#options.docker, this.#get(query.name).service, query, signal));
  }

  nodes(): Promise<PlatformNode[]> {
    return answering(this.#options.docker.nodes());
  }

  #change(work: () => Promise<unknown>): Promise<void> {
    return answering(this.#watcher.change(work));
  }

  #get(name: string): SwarmFunction {
    const one = this.#watcher.functions.get(name);
    if (!one) throw noSuchFunction(name);
    return one;
  }

  #readSecrets(): Promise<Secrets> {
    return Secrets.read(this.#options.docker);
  }

  async #resolve(deployment: Deployment): Promise<Resolved> {
    const { docker } = this.#options;
    const { service, image } = deployment;
    const login = loginOf(deployment) ?? this.#watcher.functions.get(service)?.login;
    const [digest, network, secrets] = await Promise.all([
      image.includes("@") ? null : docker.digestOf(image, login),
      functionNetwork(docker),
      this.#readSecrets(),
    ]);
    return { digest, network, secrets: secrets.resolve(deployment.secrets) };
  }
}
