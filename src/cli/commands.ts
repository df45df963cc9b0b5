import type { Command } from "commander";

interface LazyCommand {
  readonly summary: string;
  load(): Promise<{ define(command: Command): void }>;
}

/** Only the command that runs is loaded, so that the agent and the daemon don't pay in memory for the rest. */
export const COMMANDS: Readonly<Record<string, LazyCommand>> = {
  local: {
    summary: "run functions as local processes behind the OpenFaaS API",
    load: () => import("./commands/local.ts"),
  },
};
