import type { Command } from "commander";
import { startSwarmProvider } from "../../provider/swarm/platform.ts";
import { aborted, stopSignal } from "../../util/async.ts";
import { createLogger } from "../../util/log.ts";
import { readSecret } from "../../util/secret.ts";
import { examples } from "../output.ts";
import { addRouterOptions, limitsOf, queueOf, type RouterOptions } from "../router-options.ts";

interface Options extends RouterOptions {
  readonly socket: string;
  readonly userFile?: string;
  readonly passwordFile: string;
}

async function run(options: Options): Promise<void> {
  const { listen, socket, userFile, passwordFile } = options;
  const credentials = {
    user: userFile ? readSecret({ file: userFile }) : "admin",
    password: readSecret({ file: passwordFile }),
  };
  const stop = stopSignal();
  const log = await createLogger();
  const provider = await startSwarmProvider({
    address: listen,
    socket,
    credentials,
    limits: limitsOf(options),
    queue: queueOf(options),
    log,
  });
  process.stdout.write(`${provider.url}\n`);
  await aborted(stop);
  log.info("finishing the open calls; a second signal drops them");
  await provider.close();
}

export function define(command: Command): void {
  command
    .option("--socket <file>", "the Docker socket of a manager", "/var/run/docker.sock")
    .option("--user-file <file>", "holds the gateway's user name, if that is not admin")
    .requiredOption("--password-file <file>", "holds the gateway's password");
  addRouterOptions(command)
    .addHelpText("after", examples("fuzzyscale provider --listen 0.0.0.0:8080 --password-file password"))
    .action(run);
}
