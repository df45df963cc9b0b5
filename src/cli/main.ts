#!/usr/bin/env node
import { CommanderError } from "commander";
import { codeOf, Failure, messageOf } from "../support/errors.ts";
import { COMMANDS } from "./commands.ts";
import { note, printError } from "./output.ts";
import { programFor } from "./program.ts";

async function main(given: readonly string[]): Promise<void> {
  const args = given[0] === "help" ? [...given.slice(1), "--help"] : given;
  const [name = "--help"] = args;
  // Beside --help, commander would pass over a mistyped command in silence.
  const isUnknown = !name.startsWith("-") && !Object.hasOwn(COMMANDS, name);
  const program = await programFor(name);
  await program.parseAsync(isUnknown ? [name] : args, { from: "user" });
}

function exitCodeAfter(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Failure) {
    printError(error.message);
    return error.exitCode;
  }
  if (process.env.FUZZYSCALE_DEBUG) throw error;
  note(`internal error: ${messageOf(error)} (FUZZYSCALE_DEBUG=1 shows where)`);
  return 1;
}

// A reader that has seen enough, such as `head`, is no fault of ours.
process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : 1));
// A full disk or a log reader that has gone costs the log lines, and must not end a daemon.
process.stderr.on("error", () => {});

try {
  await main(process.argv.slice(2));
} catch (error) {
  process.exitCode = exitCodeAfter(error);
}
