import { type Command, InvalidArgumentError } from "commander";
import { parseCommandString } from "execa";
import { bundledFunction, startLocalPlatform } from "../../provider/local/platform.ts";
import { aborted, stopSignal } from "../../util/async.ts";
import { InputError } from "../../util/errors.ts";
import { createLogger } from "../../util/log.ts";
import { readSecret } from "../../util/secret.ts";
import { gatewayPassword, PASSWORD_VARIABLE } from "../options.ts";
import { examples } from "../output.ts";
import { addRouterOptions, limitsOf, queueOf, type RouterOptions } from "../router-options.ts";

type Commands = ReadonlyMap<string, readonly string[]>;

interface Options extends RouterOptions {
  readonly passwordFile?: string;
  readonly image?: Commands;
}

const USER = "admin";

function addImage(text: string, earlier: Commands = new Map()): Commands {
  const [, image, command] = /^([^=\s]+)=\s*(\S.*)$/.exec(text) ?? [];
  if (!image || !command) throw new InvalidArgumentError('Expected IMAGE=COMMAND, such as "echo:1=node echo.mjs".');
  if (earlier.has(image)) throw new InvalidArgumentError("That image has a command already.");
  return new Map(earlier).set(image, parseCommandString(command));
}

function readPassword(file: string | undefined): string {
  const source = gatewayPassword(file);
  if (source) return readSecret(source);
  throw new InputError(`the platform needs a password; give --password-file FILE or set ${PASSWORD_VARIABLE}`);
}

async function run(options: Options): Promise<void> {
  const { listen, passwordFile, image } = options;
  const password = readPassword(passwordFile);
  const stop = stopSignal();
  const log = await createLogger();
  const platform = await startLocalPlatform({
    address: listen,
    credentials: { user: USER, password },
    commandFor: (spec) => image?.get(spec.image) ?? bundledFunction(spec),
    limits: limitsOf(options),
    queue: queueOf(options),
    log,
  });
  process.stdout.write(`${platform.url}\n`);
  await aborted(stop);
  log.info("draining the replicas; a second signal kills them");
  await platform.close();
}

export function define(command: Command): void {
  command
    .option("--password-file <file>", `holds the password of the user ${USER}; or set ${PASSWORD_VARIABLE}`)
    .option("--image <image=command>", "run this command for this image; may be repeated", addImage);
  addRouterOptions(command)
    .addHelpText("after", examples('fuzzyscale local --password-file password --image "echo:1=node echo.mjs"'))
    .action(run);
}
