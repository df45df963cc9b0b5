import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { runPlaybook } from "../../../setup/cluster/playbook.ts";
import { InputError } from "../../../util/errors.ts";
import { examples } from "../../output.ts";
import { fileOption } from "./file-option.ts";

export function defineBackup(command: Command): void {
  command
    .description("copy the manager's secrets, settings, knowledge and history into one file")
    .argument("<archive>", "the .tar.gz file to write")
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster backup manager.tar.gz"))
    .action(async (archive: string, { file }: { file: string }) => {
      const cluster = loadCluster(file);
      if (existsSync(archive)) throw new InputError(`${archive}: it exists already; choose another name`);
      await runPlaybook(cluster, { playbook: "backup", variables: { fuzzyscale_backup: resolve(archive) } });
    });
}
