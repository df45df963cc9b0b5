import type { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { takesColour } from "../util/terminal.ts";
import { COMMANDS, GROUPS } from "./commands.ts";
import { examples, heading } from "./help.ts";
import { printError } from "./output.ts";
import { SuggestingCommand } from "./suggesting-command.ts";

/** The command line, with the flags and the action of the command `wanted` alone. */
export async function programFor(wanted: string | undefined): Promise<Command> {
  const program = new SuggestingCommand("fuzzyscale")
    .description(manifest.description)
    .usage("<command> [options]")
    .version(manifest.version, "-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand(false)
    .showSuggestionAfterError(false)
    .exitOverride()
    .configureHelp({ styleTitle: heading, subcommandTerm: (command) => command.name() })
    .configureOutput({
      outputError: (text) => printError(text.replace(/^error: /, "").trimEnd()),
      getOutHasColors: () => takesColour(process.stdout),
      getErrHasColors: () => takesColour(process.stderr),
    })
    .addHelpText("after", examples("fuzzyscale demo", "fuzzyscale backtest requests.csv", "fuzzyscale cluster --help"));
  for (const [group, title] of Object.entries(GROUPS)) {
    program.commandsGroup(title);
    for (const [name, { summary, load }] of Object.entries(COMMANDS).filter(([, entry]) => entry.group === group)) {
      const command = program.command(name).description(summary);
      if (name === wanted) (await load()).define(command);
    }
  }
  return program;
}
