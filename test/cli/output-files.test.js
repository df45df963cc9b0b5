import { appendFileSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OutputFiles } from "../../src/cli/output-files.ts";
import { readTrace } from "../../src/traces/read-trace.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";

const TRACE = "time,rate\n0,5\n60,6\n120,7\n180,5\n";
const contentsOf = (directory) =>
  Object.fromEntries(readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "utf8")]));
const open = (directory, command = "backtest") => OutputFiles.open({ command, flag: "--out", directory }, []);

test.for([
  ["backtest series.csv --out .", "series.csv", "it is an input"],
  ["simulate spr --trace results.csv --out .", "results.csv", "it is an input"],
  ["simulate spr --requests 100 --out .", "net.dot", "simulate did not write it"],
  ["demo --trace load.csv --save-trace ./load.csv", "load.csv", "it is an input"],
  ["experiment --out .", "steps.csv", "experiment did not write it"],
])("%s leaves the user's %s alone", async ([line, name, cause]) => {
  const cwd = scratch({ [name]: TRACE });
  const result = await fuzzyscale(line.split(" "), { cwd });
  expect(result).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringMatching(`${name}: .*${cause}`) });
  expect(contentsOf(cwd)).toEqual({ [name]: TRACE });
});

test("a run replaces what earlier ones wrote, and touches nothing beside it", async () => {
  const directory = scratch({ "a.csv.tmp": "mine" });
  for (const files of [{ "a.csv": "1", "b.csv": "1" }, { "a.csv": "2" }, { "a.csv": "3", "b.csv": "3" }])
    await (await open(directory)).save(files);
  expect(contentsOf(directory)).toEqual({
    "a.csv": "3",
    "b.csv": "3",
    "a.csv.tmp": "mine",
    ".fuzzyscale-files": expect.any(String),
  });
});

test("a run that was killed before it wrote a file can be repeated", async () => {
  const directory = scratch();
  const files = await open(directory);
  await files.save({ "a.csv": "1" });
  await files.save({ "a.csv": "2" });
  writeFileSync(join(directory, "a.csv"), "1");
  await files.save({ "a.csv": "3" });
  expect(contentsOf(directory)["a.csv"]).toBe("3");
});

test.for([
  ["has been edited", (path) => appendFileSync(path, "240,1\n"), "backtest", "has changed since"],
  ["another command wrote", () => {}, "simulate", "simulate did not write it"],
  [
    "is read through a link",
    (path) => {
      symlinkSync(path, `${path}.link`);
      return readTrace(`${path}.link`, {}, () => {});
    },
    "backtest",
    "it is an input",
  ],
])("an earlier file that %s stops the writing of all", async ([, change, command, cause]) => {
  const directory = scratch();
  await (await open(directory)).save({ "series.csv": TRACE });
  await change(join(directory, "series.csv"));
  const before = contentsOf(directory);
  await expect((await open(directory, command)).save({ "new.csv": "", "series.csv": "" })).rejects.toThrow(cause);
  expect(contentsOf(directory)).toEqual(before);
});
