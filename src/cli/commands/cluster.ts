import type { Command } from "commander";
import { examples } from "../output.ts";
import { defineCredentials, defineLogs, defineOpen } from "./cluster/access.ts";
import { defineDeploy } from "./cluster/deploy.ts";
import { defineFlash } from "./cluster/flash.ts";
import { defineInit } from "./cluster/init.ts";
import { defineBackup, defineDown, defineInventory, defineRestore, defineUp } from "./cluster/provision.ts";

export function define(command: Command): void {
  defineInit(command.command("init"));
  defineFlash(command.command("flash"));
  defineInventory(command.command("inventory"));
  defineUp(command.command("up"));
  defineDown(command.command("down"));
  defineBackup(command.command("backup"));
  defineRestore(command.command("restore"));
  defineCredentials(command.command("credentials"));
  defineLogs(command.command("logs"));
  defineOpen(command.command("open"));
  defineDeploy(command.command("deploy"));
  for (const one of command.commands) one.option("--file <file>", "the cluster file", "cluster.yml");
  command
    .helpCommand("help [command]", "show a command's help")
    .addHelpText(
      "after",
      examples(
        "fuzzyscale cluster init --manager 192.168.1.50/24 --gateway 192.168.1.1",
        "sudo fuzzyscale cluster flash manager --image raspios-lite.img.xz --device /dev/sdX",
      ),
    );
}
