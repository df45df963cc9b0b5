// Deploys the application's functions when the daemon starts, as the paper's control script does.

import { deployedDigest, ensureDeployed, findDeployed, runs } from "../adapters/platforms/openfaas/deploy.ts";
import {
  type DeployedFunction,
  type FunctionSpec,
  failedUpdateNotice,
} from "../adapters/platforms/openfaas/function.ts";
import type { Gateway } from "../adapters/platforms/openfaas/gateway.ts";
import { readStack } from "../adapters/platforms/openfaas/stack.ts";
import type { Config } from "../config/config.ts";
import { pause, withDeadline } from "../util/async.ts";
import { InputError, messageOf } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import type { Context } from "./context.ts";

const DEPLOY_TIMEOUT = 60;
/** Seconds. The wait after a refusal doubles up to this, since what was missing, such as a secret, may yet come. */
const MAX_BACKOFF = 600;
/** An update that leaves no trace, neither a new version nor a failure, is sent again: the provider has restarted. */
const MAX_SENDS = 3;

export function functionsToDeploy(
  { stack, functions }: NonNullable<Config["deploy"]>,
  environment: NodeJS.ProcessEnv,
  warn?: (message: string) => void,
): FunctionSpec[] {
  const specs = readStack(stack, environment, warn);
  const names = specs.map(({ service }) => service);
  const unknown = functions?.find((name) => !names.includes(name));
  if (unknown)
    throw new InputError(
      `${stack}: \`deploy.functions\` names ${unknown}, but this stack has ${names.join(", ")}${didYouMean(unknown, names)}`,
    );
  return specs.filter(({ service }) => functions?.includes(service) ?? true);
}

/** Deploys one function, and follows its update to the end. */
class Deployment {
  readonly #context: Context;
  readonly #gateway: Gateway;
  readonly #spec: FunctionSpec;

  constructor(context: Context, gateway: Gateway, spec: FunctionSpec) {
    this.#context = context;
    this.#gateway = gateway;
    this.#spec = spec;
  }

  async run(): Promise<void> {
    const { config, log, stopping } = this.#context;
    const { service } = this.#spec;
    let [sends, backoff] = [0, config.interval];
    while (!stopping.aborted) {
      const before = await this.#settled();
      const outcome = await this.#attempt((signal) => ensureDeployed(this.#gateway, this.#spec, signal));
      if (!outcome) {
        await pause(backoff, stopping);
        backoff = Math.min(MAX_BACKOFF, 2 * backoff);
        continue;
      }
      this.#report();
      if (outcome === "updated" && before?.provider !== "other") {
        const after = await this.#settled();
        const isForgotten =
          after?.provider === "fuzzyscale" && !after.update && deployedDigest(after) === deployedDigest(before);
        if (isForgotten && !runs(after, this.#spec) && ++sends < MAX_SENDS) continue;
        if (this.#failureOf(after)) return this.#reportWhileFailed(after);
      }
      if (!stopping.aborted) log.info({ function: service, outcome }, `${service}: ${outcome}`);
      return;
    }
  }

  /** The function once it can be read and no update of it is under way, which another would only start over. */
  async #settled(): Promise<DeployedFunction | null> {
    const { config, stopping } = this.#context;
    while (!stopping.aborted) {
      const found = await this.#attempt((signal) => findDeployed(this.#gateway, this.#spec, signal));
      if (found !== undefined && found?.update?.state !== "trying" && !found?.status.rollout) return found;
      if (found) this.#report();
      await pause(config.interval, stopping);
    }
    return null;
  }

  /** A function that someone has removed meanwhile has no fault. */
  #failureOf(found: DeployedFunction | null): string | null {
    const { service } = this.#spec;
    if (found?.update?.state === "failed") return failedUpdateNotice(service, found.update);
    if (!found || runs(found, this.#spec)) return null;
    return `the update of ${service} did not stay: it was rolled back or replaced; see \`docker service ps ${service}\`, and restart the daemon to send it again`;
  }

  /** The same update would fail again, so it is not sent again. The fault ends when someone deploys another. */
  async #reportWhileFailed(failed: DeployedFunction | null): Promise<void> {
    const { config, stopping } = this.#context;
    const fault = this.#failureOf(failed);
    for (
      let found = failed;
      fault && this.#failureOf(found) === fault && deployedDigest(found) === deployedDigest(failed);
    ) {
      this.#report(fault);
      await pause(config.interval, stopping);
      found = await this.#settled();
    }
    if (!stopping.aborted) this.#report();
  }

  /** Undefined if it fails. */
  async #attempt<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    const { stopping } = this.#context;
    try {
      return stopping.aborted ? undefined : await withDeadline(DEPLOY_TIMEOUT, stopping, work);
    } catch (error) {
      if (!stopping.aborted) this.#report(messageOf(error));
      return undefined;
    }
  }

  #report(...faults: string[]): void {
    this.#context.faults.set(`deploying ${this.#spec.service}`, ...faults);
  }
}

/** Keeps trying each function until it is accepted, since after a power cut the gateway may come up after us. */
export async function deployAll(context: Context, gateway: Gateway, specs: readonly FunctionSpec[]): Promise<void> {
  await Promise.all(specs.map((spec) => new Deployment(context, gateway, spec).run()));
}
