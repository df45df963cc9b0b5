import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { runPlaybook } from "../../../setup/cluster/playbook.ts";
import { examples } from "../../output.ts";
import { fileOption } from "./file-option.ts";
import { readablePath } from "./readable-path.ts";

export function defineRestore(command: Command): void {
  command
    .description("put a backup on a freshly written manager, and bring the cluster up")
    .argument("<archive>", "a file from `cluster backup`")
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster restore manager.tar.gz"))
    .action((archive: string, { file }: { file: string }) =>
      runPlaybook(loadCluster(file), { playbook: "restore", variables: { fuzzyscale_backup: readablePath(archive) } }),
    );
}
