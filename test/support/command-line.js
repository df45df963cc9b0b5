// Commands as the help and the manual print them.
import { programFor } from "../../src/cli/program.ts";

export const withDescendants = (command) => [command, ...command.commands.flatMap(withDescendants)];

const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'|&;()])+|[|&;()]/g;
const BEFORE_A_PROGRAM = /^(sudo|do|then|\w+=.*)$/;

/** The arguments of each call of `program` in a shell script, without comments, quotes and redirections. */
export function callsOf(program, script) {
  const calls = [];
  for (const line of script.replaceAll("\\\n", " ").split("\n")) {
    calls.push([]);
    for (const word of line.replace(/(^|\s)#(\s.*|$)/, "").match(WORD) ?? []) {
      if (/^([|&;()]$|\d?[<>])/.test(word)) calls.push([]);
      else if (calls.at(-1).length > 0 || !BEFORE_A_PROGRAM.test(word))
        calls.at(-1).push(word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
    }
  }
  return calls.filter(([name]) => name === program).map(([, ...args]) => args);
}

/** Parses as the real command line does, and runs nothing. */
export async function parse(args) {
  const program = await programFor(args[0]);
  for (const command of withDescendants(program)) {
    command.configureOutput({ writeOut() {}, outputError() {} });
    if (command.commands.length === 0) command.action(() => {});
  }
  await program.parseAsync(args, { from: "user" }).catch((error) => {
    if (error.exitCode !== 0) throw new Error(`fuzzyscale ${args.join(" ")}: ${error.message}`);
  });
}
