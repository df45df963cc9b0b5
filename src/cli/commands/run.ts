import type { Command } from "commander";
import { loadConfig, requireSection } from "../../config/config.ts";
import { monitorFor } from "../../daemon/adapters.ts";
import { startDaemon } from "../../daemon/daemon.ts";
import { deployAll, functionsToDeploy } from "../../daemon/deployer.ts";
import { Gateway } from "../../platforms/openfaas/gateway.ts";
import { Swarm } from "../../platforms/swarm/swarm.ts";
import { createLogger } from "../../support/log.ts";
import { keepHeapSmall } from "../../support/memory.ts";
import { readSecret } from "../../support/secret.ts";
import { stopSignal } from "../../support/signals.ts";

interface Options {
  readonly config: string;
  readonly dryRun?: boolean;
}

async function run({ config: file, dryRun }: Options): Promise<void> {
  keepHeapSmall();
  const stop = stopSignal();
  const config = loadConfig(file);
  const monitorSettings = requireSection(config, "monitor", file);
  const platformSettings = requireSection(config, "platform", file);
  // A missing secret is a mistake in the set-up, which no amount of retrying would mend.
  const isSwarm = platformSettings.type === "swarm";
  for (const secret of [monitorSettings.password, monitorSettings.token, !isSwarm && platformSettings.password]) {
    if (secret) readSecret(secret);
  }
  const specs = config.deploy ? functionsToDeploy(config.deploy, process.env) : [];
  const platform = isSwarm ? new Swarm(platformSettings) : new Gateway(platformSettings);
  const daemon = await startDaemon(
    {
      config,
      monitor: monitorFor(config, monitorSettings),
      platform,
      log: await createLogger(config.log.level),
      dryRun,
      prepare: platform instanceof Gateway ? (context) => deployAll(context, platform, specs) : undefined,
    },
    stop,
  );
  await daemon.stopped;
}

export function define(command: Command): void {
  command
    .requiredOption("--config <file>", "the targets, the monitor and the platform")
    .option("--dry-run", "decide and log, but deploy, scale and learn nothing")
    .addHelpText("after", "\nExample:\n  fuzzyscale run --config fuzzyscale.yml --dry-run")
    .action(run);
}
