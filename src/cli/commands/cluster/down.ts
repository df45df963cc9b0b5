import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { runPlaybook } from "../../../setup/cluster/playbook.ts";
import { examples } from "../../output.ts";
import { fileOption } from "./file-option.ts";

export function defineDown(command: Command): void {
  command
    .description("remove the stack, and keep the swarm, the secrets, the knowledge and the history")
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster down"))
    .action(({ file }: { file: string }) => runPlaybook(loadCluster(file), { playbook: "down" }));
}
