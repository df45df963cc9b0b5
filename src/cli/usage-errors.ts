// What to say when a command is mistyped, or was given too little.
import { existsSync } from "node:fs";
import {
  type AddHelpTextContext,
  type AddHelpTextPosition,
  Command,
  type ErrorOptions,
  type ParseOptionsResult,
} from "commander";
import { InputError } from "../util/errors.ts";
import { didYouMean } from "../util/suggest.ts";
import { shownUrl } from "../util/url.ts";

export const USUAL_CONFIG = "fuzzyscale.yml";

/** A command needs one of several flags, which commander cannot express. It gets the same advice as one that can. */
export class MissingChoice extends InputError {}

export const shellWord = (text: string): string =>
  /^[\w./:=,@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** The required arguments and options that were not given, each with its description. */
function missingFrom(command: Command): { term: string; description: string }[] {
  return [
    ...command.registeredArguments
      .filter(({ required }, index) => required && index >= command.args.length)
      .map((argument) => ({ term: `<${argument.name()}>`, description: argument.description })),
    ...command.options
      .filter((option) => option.mandatory && command.getOptionValue(option.attributeName()) === undefined)
      .map(({ flags, description }) => ({ term: flags, description })),
  ];
}

function missingText(command: Command): string {
  const missing = missingFrom(command);
  const help = Object.assign(command.createHelp(), { helpWidth: Infinity });
  const width = Math.max(...missing.map(({ term }) => term.length));
  return [
    `${missing.length > 1 ? "these are" : "this is"} required, and missing:`,
    ...missing.map(({ term, description }) => help.formatItem(term, width, description, help)),
  ].join("\n");
}

/** The words that were `typed`, with the config that was evidently meant. Null if there is none, or more is missing. */
function withConfig(command: Command, typed: readonly string[]): string[] | null {
  if (!command.options.some(({ long }) => long === "--config")) return null;
  if (missingFrom(command).some(({ term }) => !term.startsWith("--config "))) return null;
  const [file, ...more] = command.args.slice(command.registeredArguments.length);
  if (file === undefined) return existsSync(USUAL_CONFIG) ? [...typed, "--config", USUAL_CONFIG] : null;
  if (more.length > 0 || !(existsSync(file) || /\.ya?ml$/.test(file))) return null;
  const place = typed.lastIndexOf(file);
  return [...typed.slice(0, place), "--config", ...typed.slice(place)];
}

/** Commander repeats a value that it refuses. */
const URL_IN_TEXT = /\b(?:https?|mqtts?):\/\/(?!HOST|GATEWAY)[^\s']+/g;

/** Words that are no typo, but a fair guess at the name of a command or a flag. */
const MEANT = new Map([
  ["unpin", "resume"],
  ["unpause", "resume"],
  ["--slo", "--objective"],
]);

/**
 * Adds a guess to the error about a mistyped command, flag or choice, in the words that a mistyped key gets, and a
 * command to type to the error about a missing one.
 */
export class SuggestingCommand extends Command {
  #example: string | undefined;
  #typed: readonly string[] = [];

  override createCommand(name?: string): Command {
    return new SuggestingCommand(name);
  }

  override addHelpText(position: AddHelpTextPosition, text: string | ((context: AddHelpTextContext) => string)): this {
    if (typeof text !== "string") return super.addHelpText(position, text);
    this.#example ??= /^ {2}(.*fuzzyscale .*)$/m.exec(text)?.[1];
    return super.addHelpText(position, text);
  }

  override parseOptions(words: string[]): ParseOptionsResult {
    this.#typed = [...words];
    return super.parseOptions(words);
  }

  override action(run: Parameters<Command["action"]>[0]): this {
    return super.action(async (...values) => {
      try {
        await run.apply(this, values);
      } catch (error) {
        if (error instanceof MissingChoice) this.error(error.message + this.#whatToType());
        throw error;
      }
    });
  }

  override error(message: string, options: ErrorOptions = {}): never {
    return super.error(this.#reworded(message, options.code).replace(URL_IN_TEXT, shownUrl), options);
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
        if (stray !== undefined) return `error: unknown option '${stray}'${this.#advice(stray, this.#flags())}`;
        return code === "commander.unknownOption" ? message : missingText(this) + this.#whatToType();
      case "commander.missingArgument":
        return missingText(this) + this.#whatToType();
      case "commander.invalidArgument": {
        const [, given = "", choices] = /'([^']*)' is invalid.* Allowed choices are (.*)\.$/.exec(message) ?? [];
        const guess = didYouMean(given, choices?.split(", ") ?? []);
        return guess ? message.slice(0, -1) + guess : message;
      }
      default:
        return message;
    }
  }

  /** A subcommand is handed only the words that its parent did not understand. */
  #allTyped(): readonly string[] {
    return this.parent instanceof SuggestingCommand ? this.parent.#allTyped() : this.#typed;
  }

  #whatToType(): string {
    const words = withConfig(this, this.#allTyped());
    if (words) return `\nYou probably want:\n  fuzzyscale ${words.map(shellWord).join(" ")}`;
    return this.#example ? `\nExample:\n  ${this.#example}` : "";
  }

  #flags(): string[] {
    return this.createHelp()
      .visibleOptions(this)
      .flatMap(({ long }) => long ?? []);
  }

  #advice(word: string, known: readonly string[]): string {
    const meant = MEANT.get(word);
    if (meant && known.includes(meant)) return `; did you mean "${meant}"?`;
    return didYouMean(word, known) || `; see \`${pathOf(this)} --help\``;
  }
}

const nameOf = (command: Command): string => command.name();
const pathOf = (command: Command): string =>
  command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
