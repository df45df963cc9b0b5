// What to say when a command was given too little.
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { InputError } from "../util/errors.ts";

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

export function missingText(command: Command): string {
  const missing = missingFrom(command);
  const width = Math.max(...missing.map(({ term }) => term.length));
  return [
    `${missing.length > 1 ? "these are" : "this is"} required, and missing:`,
    ...missing.map(({ term, description }) => `  ${term.padEnd(width)}  ${description}`),
  ].join("\n");
}

/** The words that were `typed`, with the config that was evidently meant. Null if there is none, or more is missing. */
export function withConfig(command: Command, typed: readonly string[]): string[] | null {
  if (!command.options.some(({ long }) => long === "--config")) return null;
  if (missingFrom(command).some(({ term }) => !term.startsWith("--config "))) return null;
  const [file, ...more] = command.args.slice(command.registeredArguments.length);
  if (file === undefined) return existsSync(USUAL_CONFIG) ? [...typed, "--config", USUAL_CONFIG] : null;
  if (more.length > 0 || !(existsSync(file) || /\.ya?ml$/.test(file))) return null;
  const place = typed.lastIndexOf(file);
  return [...typed.slice(0, place), "--config", ...typed.slice(place)];
}
