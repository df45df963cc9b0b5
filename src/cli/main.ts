#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { codeOf, Failure, messageOf } from "../support/errors.ts";
import { COMMANDS } from "./commands.ts";

async function main(args: readonly string[]): Promise<void> {
  const program = new Command("fuzzyscale").description(manifest.description).version(manifest.version).exitOverride();
  const wanted = args[0] === "help" ? args[1] : args[0];
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (name === wanted) (await load()).define(command);
  }
  await program.parseAsync(args, { from: "user" });
}

function exitCodeAfter(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof Failure) {
    process.stderr.write(`error: ${error.message}\n`);
    return error.exitCode;
  }
  if (process.env.FUZZYSCALE_DEBUG) throw error;
  process.stderr.write(`internal error: ${messageOf(error)} (FUZZYSCALE_DEBUG=1 shows where)\n`);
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
