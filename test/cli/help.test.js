import { expect, test } from "vitest";
import { COMMANDS, programFor } from "../../src/cli/program.ts";
import { fuzzyscale } from "../support/cli.js";
import { callsOf, parse, withDescendants } from "../support/command-line.js";

const pathOf = (command) => (command.parent ? [...pathOf(command.parent), command.name()] : []);

/** The arguments of each example in a command's help, as a shell would split them. */
function examplesOf(command) {
  let help = "";
  command.configureOutput({ writeOut: (text) => (help += text), getOutHasColors: () => false }).outputHelp();
  const [, block = ""] = /^Examples?:\n((?: {2}.*\n)+)/m.exec(help) ?? [];
  return callsOf("fuzzyscale", block);
}

const commands = [await programFor(undefined)];
for (const name of Object.keys(COMMANDS))
  commands.push(...withDescendants((await programFor(name)).commands.find((command) => command.name() === name)));

test.for(commands.map((command) => [["fuzzyscale", ...pathOf(command)].join(" "), command]))(
  "the help of %s has examples of it, and their flags parse",
  async ([, command]) => {
    const path = pathOf(command);
    const examples = examplesOf(command);
    expect(examples.map((args) => args.slice(0, path.length))).toContainEqual(path);
    for (const args of examples) await parse(args);
  },
);

test("an example with a wrong flag or value would be caught", async () => {
  await expect(parse(["cluster", "up", "--chekc"])).rejects.toThrow("unknown option");
  await expect(parse(["backtest", "--replicas", "many"])).rejects.toThrow("is invalid");
});

test("the first help lists every command, the demo first, in a screen's width", async () => {
  const { stdout } = await fuzzyscale(["--help"]);
  expect(stdout).toMatch(/^Start here:\n {2}demo /m);
  for (const name of Object.keys(COMMANDS)) expect(stdout).toMatch(new RegExp(`^  ${name}  `, "m"));
  expect(stdout.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

test("`help` takes a subcommand too", async () => {
  expect((await fuzzyscale(["help", "cluster", "flash"])).stdout).toContain("Usage: fuzzyscale cluster flash");
});
