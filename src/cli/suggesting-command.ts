import { Command, type ErrorOptions } from "commander";
import { didYouMean } from "../support/suggest.ts";

/** Adds a guess to the error about a mistyped command, flag or choice, in the words that a mistyped key gets. */
export class SuggestingCommand extends Command {
  override createCommand(name?: string): Command {
    return new SuggestingCommand(name);
  }

  override error(message: string, options: ErrorOptions = {}): never {
    return super.error(this.#reworded(message, options.code), options);
  }

  #reworded(message: string, code: string | undefined): string {
    // Commander leaves the flags that it does not know among the arguments.
    const [stray] = this.args.find((arg) => /^--?[a-z]/i.test(arg))?.split("=") ?? [];
    switch (code) {
      case "commander.unknownCommand":
        return message + this.#advice(this.args[0] ?? "", this.createHelp().visibleCommands(this).map(nameOf));
      // A required flag that is mistyped is both unknown and missing. The first says more.
      case "commander.missingMandatoryOptionValue":
      case "commander.unknownOption":
        if (stray !== undefined && this.#flags().includes(stray)) return `error: option '${stray}' takes no value`;
        return stray === undefined ? message : `error: unknown option '${stray}'${this.#advice(stray, this.#flags())}`;
      case "commander.invalidArgument": {
        const [, given = "", choices] = /'([^']*)' is invalid.* Allowed choices are (.*)\.$/.exec(message) ?? [];
        const guess = didYouMean(given, choices?.split(", ") ?? []);
        return guess ? message.slice(0, -1) + guess : message;
      }
      default:
        return message;
    }
  }

  #flags(): string[] {
    return this.createHelp()
      .visibleOptions(this)
      .flatMap(({ long }) => long ?? []);
  }

  #advice(word: string, known: readonly string[]): string {
    return didYouMean(word, known) || `; see \`${pathOf(this)} --help\``;
  }
}

const nameOf = (command: Command): string => command.name();
const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
