import type { Command } from "commander";
import { monitorFor } from "../../adapters/monitors/create-monitor.ts";
import { canDeploy } from "../../adapters/platforms/openfaas/deploy.ts";
import { createPlatform } from "../../adapters/platforms/platforms.ts";
import { type Config, loadConfig, requireMonitor, requireSection } from "../../config/config.ts";
import { type Daemon, startDaemon } from "../../daemon/daemon.ts";
import { deployAll, functionsToDeploy } from "../../daemon/deployer.ts";
import { stopSignal } from "../../util/async.ts";
import { createLogger } from "../../util/log.ts";
import { readSecret } from "../../util/secret.ts";
import { examples } from "../output.ts";

interface Options {
  readonly config: string;
  readonly dryRun?: boolean;
}

/** A missing secret is a mistake in the set-up, which no amount of retrying would fix. */
function loadWithSecrets(file: string): Config {
  const config = loadConfig(file);
  const { monitor, platform, api, notify } = config;
  const ofReceivers = [notify?.webhook?.password, notify?.webhook?.token, notify?.mqtt?.password];
  for (const secret of [monitor?.password, monitor?.token, platform?.password, api.token, ...ofReceivers])
    if (secret) readSecret(secret);
  return config;
}

async function run({ config: file, ...flags }: Options): Promise<void> {
  const stop = stopSignal();
  let onStarted: (daemon: Daemon) => void = () => {};
  // Left to its default, a SIGHUP that came while starting would end the process.
  const started = new Promise<Daemon>((resolve) => {
    onStarted = resolve;
  });
  process.on("SIGHUP", () => void started.then((daemon) => daemon.reload(() => loadWithSecrets(file))));
  const config = loadWithSecrets(file);
  const dryRun = flags.dryRun || config.dryRun;
  const monitorSettings = dryRun ? config.monitor : requireMonitor(config, file);
  const platformSettings = requireSection(config, "platform", file);
  const log = await createLogger(config.log.level);
  const specs = config.deploy ? functionsToDeploy(config.deploy, process.env, (typo) => log.warn(typo)) : [];
  const platform = await createPlatform(platformSettings);
  const daemon = await startDaemon(
    {
      config,
      monitor: monitorFor(config, monitorSettings),
      platform,
      log,
      dryRun,
      prepare: canDeploy(platform) ? (context) => deployAll(context, platform, specs) : undefined,
    },
    stop,
  );
  onStarted(daemon);
  await daemon.stopped;
}

export function define(command: Command): void {
  command
    .requiredOption("--config <file>", "the targets, the monitor and the platform")
    .option("--dry-run", "decide and log, but deploy, scale and learn nothing")
    .addHelpText("after", examples("fuzzyscale run --config fuzzyscale.yml --dry-run"))
    .action(run);
}
