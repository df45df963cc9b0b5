import type { Command } from "commander";
import { loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { inventoryOf } from "../../../setup/cluster/inventory.ts";
import { examples } from "../../output.ts";
import { fileOption } from "./file-option.ts";

export function defineInventory(command: Command): void {
  command
    .description("print the cluster's Ansible inventory")
    .addOption(fileOption())
    .addHelpText("after", examples("fuzzyscale cluster inventory > inventory.yml"))
    .action(({ file }: { file: string }) => {
      process.stdout.write(inventoryOf(loadCluster(file)));
    });
}
