import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { type Login, readLogins } from "../../../setup/cluster/logins.ts";
import { REGISTRY_PORT } from "../../../setup/cluster/registry.ts";
import { Remote } from "../../../setup/cluster/remote.ts";
import { InputError } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import { printTable } from "../../../util/terminal.ts";
import { examples, printJson } from "../../output.ts";
import { fileOption } from "./file-option.ts";

interface Flags {
  readonly file: string;
  readonly json?: boolean;
}

/** A device may have the gateway user's name, so the broker's users carry a prefix. */
function nameOf({ service, user }: Login): string {
  return service === "broker" ? `mqtt-${user}` : service;
}

async function run(name: string | undefined, { file, json }: Flags): Promise<void> {
  const cluster = loadCluster(file);
  const { address } = cluster.manager;
  const urls = {
    gateway: `http://${address}:8080`,
    broker: `mqtt://${address}:1883`,
    registry: `http://${address}:${REGISTRY_PORT}`,
  };
  const logins = (await readLogins(new Remote(cluster, cluster.manager))).map((login) => ({
    name: nameOf(login),
    url: urls[login.service],
    user: login.user,
    password: login.password,
  }));
  if (name === undefined) {
    if (json) printJson(logins);
    else printTable([["LOGIN", "URL", "USER", "PASSWORD"], ...logins.map((login) => Object.values(login))]);
    return;
  }
  const login = logins.find((candidate) => candidate.name === name);
  if (!login) {
    throw new InputError(`no login is named ${quote(name)}; there is ${logins.map((known) => known.name).join(", ")}`);
  }
  if (json) printJson(login);
  else process.stdout.write(`${login.password}\n`);
}

export function defineCredentials(command: Command): void {
  command
    .description("print the logins of the gateway, the broker and the registry")
    .argument("[login]", "print only this one's password, such as gateway or mqtt-fleet")
    .option("--json", "print JSON")
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster credentials mqtt-fleet > fleet-password"))
    .action(run);
}
