// Deploys the application's functions when the daemon starts, as the paper's control script does.
import type { Config } from "../config/config.ts";
import { ensureDeployed } from "../platforms/openfaas/deploy.ts";
import type { Gateway } from "../platforms/openfaas/gateway.ts";
import type { FunctionSpec } from "../platforms/openfaas/spec.ts";
import { readStack } from "../platforms/openfaas/stack.ts";
import { InputError, messageOf } from "../support/errors.ts";
import { pause, withDeadline } from "../support/signals.ts";
import { didYouMean } from "../support/suggest.ts";
import type { Context } from "./context.ts";

const DEPLOY_TIMEOUT = 60;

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

/** Keeps trying each function until it is deployed, since after a power cut the gateway may come up after us. */
export async function deployAll(
  { config, log, faults, stopping }: Context,
  gateway: Gateway,
  specs: readonly FunctionSpec[],
): Promise<void> {
  const due = new Set(specs);
  while (due.size > 0 && !stopping.aborted) {
    for (const spec of due) {
      try {
        const outcome = await withDeadline(DEPLOY_TIMEOUT, stopping, (signal) => ensureDeployed(gateway, spec, signal));
        due.delete(spec);
        faults.set(`deploying ${spec.service}`);
        log.info({ function: spec.service, outcome }, `${spec.service}: ${outcome}`);
      } catch (error) {
        if (!stopping.aborted) faults.set(`deploying ${spec.service}`, messageOf(error));
      }
    }
    if (due.size > 0) await pause(config.interval, stopping);
  }
}
