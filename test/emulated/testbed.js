// A run's folder, which plays the user's computer: an SSH key, the cluster file, the cards, and the product's command.
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { ARCHITECTURES } from "./architectures.js";
import { Guest } from "./guest.js";
import { NODES, requireInside } from "./network.js";

const COMMAND_MINUTES = 45;

/** OpenSSH finds its files by the account and not by $HOME, so each of its clients gets a wrapper. */
async function writeSshSetup(folder) {
  await execa("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", join(folder, "key")]);
  const config = [
    `IdentityFile ${join(folder, "key")}`,
    `UserKnownHostsFile ${join(folder, "known_hosts")}`,
    "IdentitiesOnly yes",
    "BatchMode yes",
    "StrictHostKeyChecking accept-new",
    "StreamLocalBindUnlink yes",
  ];
  writeFileSync(join(folder, "ssh_config"), `${config.join("\n")}\n`);
  mkdirSync(join(folder, "bin"));
  for (const name of ["ssh", "scp", "sftp"]) {
    const script = `#!/bin/sh\nPATH=\${PATH#*:}\nexec ${name} -F "$HOME/ssh_config" "$@"\n`;
    writeFileSync(join(folder, "bin", name), script, { mode: 0o755 });
  }
}

/** Makes the folder. `settings` are `architecture` (its name), `card` (from `buildCard`) and `cli` (a cli.js). */
export async function createTestbed(settings) {
  const folder = mkdtempSync(join(tmpdir(), "fuzzyscale-"));
  writeFileSync(join(folder, "testbed.json"), JSON.stringify(settings));
  mkdirSync(join(folder, "tmp"));
  await writeSshSetup(folder);
  return folder;
}

export class Testbed {
  /** Opens the folder, from inside its network. `overrides` replace its settings, such as `cli` for another release. */
  constructor(folder, overrides = {}) {
    requireInside();
    const settings = { ...JSON.parse(readFileSync(join(folder, "testbed.json"), "utf8")), ...overrides };
    this.folder = folder;
    this.architecture = ARCHITECTURES[settings.architecture];
    this.card = settings.card;
    this.cli = settings.cli;
    this.guests = NODES.map((node) => new Guest(this, node));
    [this.manager, this.worker] = this.guests;
    this.env = {
      HOME: folder,
      TMPDIR: join(folder, "tmp"),
      PATH: [join(folder, "bin"), process.env.PATH].join(delimiter),
      NO_COLOR: "1",
      // No engine runs on this machine, so `cluster deploy` builds on the manager's.
      DOCKER_HOST: `unix://${this.manager.socket}`,
      DOCKER_CONFIG: join(folder, ".docker"),
      DOCKER_CONTEXT: undefined,
    };
  }

  /** Runs the product's command line in the folder, and adds what it prints to `commands.log`. */
  fuzzyscale(args, options = {}) {
    const log = (text) => appendFileSync(join(this.folder, "commands.log"), text);
    log(`\n$ fuzzyscale ${args.join(" ")}\n`);
    const command = execa(process.execPath, [this.cli, ...args], {
      cwd: this.folder,
      stdin: "ignore",
      timeout: COMMAND_MINUTES * 60_000,
      ...options,
      env: { ...this.env, ...options.env },
    });
    for (const stream of [command.stdout, command.stderr]) stream.on("data", log);
    return command;
  }
}
