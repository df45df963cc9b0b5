import type { Command } from "commander";
import { addressOf, type Broker } from "../mqtt/broker.ts";
import { InputError } from "../support/errors.ts";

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

export function brokerOf({ broker: url, user, passwordFile }: BrokerFlags): Broker {
  addressOf(url, "--broker");
  if (user === undefined) {
    if (passwordFile !== undefined) throw new InputError("--password-file needs --user");
    return { url };
  }
  if (passwordFile !== undefined) return { url, user, password: { file: passwordFile } };
  return { url, user, password: process.env[PASSWORD_VARIABLE] ? { env: PASSWORD_VARIABLE } : undefined };
}
