import type { Command } from "commander";
import { addressOf, type Broker } from "../adapters/mqtt/broker.ts";
import { InputError } from "../util/errors.ts";
import { fileOrVariable } from "../util/secret.ts";

export interface BrokerFlags {
  readonly broker: string;
  readonly user?: string;
  readonly passwordFile?: string;
}

const PASSWORD_VARIABLE = "FUZZYSCALE_MQTT_PASSWORD";

/** The flags of every command that connects to a broker. None takes the password itself, which `ps` would show. */
export function withBrokerFlags(command: Command): Command {
  return command
    .requiredOption("--broker <url>", "the MQTT broker, as mqtt://HOST:PORT or mqtts://HOST:PORT")
    .option("--user <name>", "the user to log in as")
    .option("--password-file <file>", `holds the password (otherwise $${PASSWORD_VARIABLE})`);
}

export function loginOf({ user, passwordFile }: Omit<BrokerFlags, "broker">): Omit<Broker, "url"> | undefined {
  if (user === undefined) {
    if (passwordFile !== undefined) throw new InputError("--password-file needs --user");
    return undefined;
  }
  return { user, password: fileOrVariable(passwordFile, PASSWORD_VARIABLE) };
}

export function brokerOf(flags: BrokerFlags): Broker {
  addressOf(flags.broker, "--broker");
  return { url: flags.broker, ...loginOf(flags) };
}
