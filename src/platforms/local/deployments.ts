import { quote } from "../../support/format.ts";
import { HttpError } from "../../support/http-server.ts";
import type { Logger } from "../../support/log.ts";
import { pause } from "../../support/signals.ts";
import type { Launch } from "../../support/tethered.ts";
import type { FunctionSpec } from "../openfaas/spec.ts";
import { deploymentMaySet, inheritedEnvironment } from "./environment.ts";
import { Pool } from "./pool.ts";

export interface DeploymentOptions {
  /** The program and arguments that stand in for a function's image. Null refuses the deployment. */
  commandFor(spec: FunctionSpec): readonly string[] | null;
  /** How long a leaving replica gets for its running calls, and again after SIGTERM. */
  readonly graceSeconds?: number;
  readonly log: Logger;
}

export interface Deployment {
  readonly spec: FunctionSpec;
  readonly pool: Pool;
}

/** One slip of the finger must not fill the machine with processes. */
const MAX_REPLICAS = 100;
const MIN_LABEL = "com.openfaas.scale.min";
/** How often and how long a call waits for a function that it has woken, as in the gateway. */
const WAKING = { polls: 1000, seconds: 0.1 };

function checkCount(count: number, what: string): number {
  if (Number.isInteger(count) && count >= 0 && count <= MAX_REPLICAS) return count;
  throw new HttpError(400, `${what} must be a whole number from 0 to ${MAX_REPLICAS}`);
}

function firstCount({ labels }: FunctionSpec): number {
  return checkCount(Number(labels?.[MIN_LABEL] || 1), `the label ${MIN_LABEL}`);
}

/** The deployed functions. A refusal is an `HttpError`, and changes nothing. */
export class Deployments {
  readonly #options: DeploymentOptions;
  readonly #ownUrl: () => string;
  readonly #byName = new Map<string, Deployment>();
  readonly #removals = new Set<Promise<void>>();
  #closing = false;

  constructor(options: DeploymentOptions, ownUrl: () => string) {
    this.#options = options;
    this.#ownUrl = ownUrl;
  }

  all(): Deployment[] {
    return [...this.#byName.values()];
  }

  find(name: string): Deployment | undefined {
    return this.#byName.get(name);
  }

  get(name: string): Deployment {
    const deployment = this.find(name);
    if (!deployment) throw new HttpError(404, `there is no function ${quote(name)}`);
    return deployment;
  }

  create(spec: FunctionSpec): void {
    this.#checkOpen();
    if (this.find(spec.service)) throw new HttpError(400, `the function ${quote(spec.service)} already exists`);
    const { log, graceSeconds = 30 } = this.#options;
    const count = firstCount(spec);
    const pool = new Pool({ name: spec.service, launch: this.#launchOf(spec), graceSeconds, log });
    this.#byName.set(spec.service, { spec, pool });
    pool.scale(count);
  }

  /** Sets the count back to the minimum, as faas-swarm does, so that clients meet here what they meet on a cluster. */
  update(spec: FunctionSpec): void {
    this.#checkOpen();
    const { pool } = this.get(spec.service);
    pool.replace(this.#launchOf(spec), firstCount(spec));
    this.#byName.set(spec.service, { spec, pool });
  }

  scale(name: string, replicas: number): void {
    this.#checkOpen();
    this.get(name).pool.scale(checkCount(replicas, "replicas"));
  }

  /** The gateway's `scale_from_zero`: raises a function that is at zero, and waits until it serves or the caller leaves. */
  async wake(name: string, isAwaited: () => boolean): Promise<void> {
    for (let poll = 0; poll < WAKING.polls && isAwaited(); poll++) {
      const { spec, pool } = this.get(name);
      if (!pool.isCold) return;
      if (pool.status.replicas === 0) this.scale(name, Math.max(1, firstCount(spec)));
      await pause(WAKING.seconds);
    }
  }

  remove(name: string): void {
    const { pool } = this.get(name);
    const removal: Promise<void> = pool.close().finally(() => this.#removals.delete(removal));
    this.#removals.add(removal);
    this.#byName.delete(name);
  }

  async close(): Promise<void> {
    this.#closing = true;
    await Promise.all([...this.all().map(({ pool }) => pool.close()), ...this.#removals]);
  }

  #checkOpen(): void {
    if (this.#closing) throw new HttpError(503, "the platform is stopping");
  }

  #launchOf(spec: FunctionSpec): Launch {
    const { commandFor, log } = this.#options;
    const argv = commandFor(spec);
    if (!argv) {
      throw new HttpError(400, `no command stands for the image ${quote(spec.image)}; add --image IMAGE=COMMAND`);
    }
    const requested: Record<string, string> = {};
    for (const [name, value] of Object.entries(spec.envVars ?? {})) {
      if (deploymentMaySet(name)) requested[name] = value;
      else log.warn({ function: spec.service }, `${spec.service} may not set ${quote(name)} here; it is left out`);
    }
    return {
      argv,
      environment: { ...inheritedEnvironment(), gateway_url: this.#ownUrl(), ...requested },
    };
  }
}
