#!/usr/bin/env node
import { type Command, CommanderError } from "commander";
import { wasToldToStop } from "../util/async.ts";
import { codeOf, Failure, messageOf } from "../util/errors.ts";
import { interpretOnly, keepHeapSmall, keepHeapSmallAndCode } from "../util/memory.ts";
import { exitDespiteUnreadLog } from "../util/plain-log.ts";
import { note, printError } from "./output.ts";
import { programFor } from "./program.ts";

/** Done before the command is loaded, since loading alone grows the heap and wakes the optimising compiler. */
const TUNING = new Map<string | undefined, readonly (() => void)[]>([
  ["run", [keepHeapSmallAndCode]],
  ["provider", [keepHeapSmall]],
  ["local", [keepHeapSmall]],
  ["agent", [keepHeapSmall, interpretOnly]],
]);

/** Ends at a word that should be a command and is none. Beside --help, commander would pass over it in silence. */
function upToUnknown(command: Command, args: readonly string[]): readonly string[] {
  const [word, ...rest] = args;
  if (word === undefined || word === "help" || word.startsWith("-") || command.commands.length === 0) return args;
  const known = command.commands.find((one) => one.name() === word);
  return [word, ...(known ? upToUnknown(known, rest) : [])];
}

async function main(given: readonly string[]): Promise<void> {
  const args = given[0] === "help" ? [...given.slice(1), "--help"] : given;
  for (const tune of TUNING.get(args[0]) ?? []) tune();
  const program = await programFor(args[0]);
  await program.parseAsync(upToUnknown(program, args), { from: "user" });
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
// Any other command waits for its reader, which may be a pager.
if (wasToldToStop() || TUNING.has(process.argv[2])) exitDespiteUnreadLog();
