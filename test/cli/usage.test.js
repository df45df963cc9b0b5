import { expect, test } from "vitest";
import { COMMANDS } from "../../src/cli/commands.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";

test.for(Object.keys(COMMANDS))("%s has help with an example", async (name) => {
  const { exitCode, stdout } = await fuzzyscale([name, "--help"]);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(new RegExp(`Examples?:[^]*fuzzyscale ${name}`));
});

test.for([
  [["calibrat"], "Did you mean calibrate?"],
  [["calibrate", "--json"], "give --trace FILE or --config FILE"],
  [["calibrate", "--trace", "none.csv", "--json"], "none.csv: cannot read the trace"],
  [["decide"], "--config"],
  [["decide", "--config", "none.yml"], "none.yml: cannot read it"],
])("bad usage exits with 2, a message and an empty stdout: %j", async ([args, message]) => {
  const { exitCode, stdout, stderr } = await fuzzyscale(args, { cwd: scratch() });
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: "" });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});
