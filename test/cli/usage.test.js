import { expect, test } from "vitest";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";

test.for([
  [["calibrat"], 'did you mean "calibrate"?'],
  [["simualte", "--help"], 'did you mean "simulate"?'],
  [["help", "bakctest"], 'did you mean "backtest"?'],
  [["kubernetes"], "see `fuzzyscale --help`"],
  [["cluster", "flsh"], 'did you mean "flash"?'],
  [["cluster", "flsh", "--help"], 'did you mean "flash"?'],
  [["run", "--dry-run=true"], "option '--dry-run' takes no value"],
  [["cluster", "init", "--manger", "x"], 'did you mean "--manager"?'],
  [["decide", "--confg=app.yml"], `unknown option '--confg'; did you mean "--config"?`],
  [["decide", "--zebra"], "see `fuzzyscale decide --help`"],
  [["backtest", "--routing", "least-bussy"], 'did you mean "least-busy"?'],
  [["simulate", "sprr"], 'did you mean "spr"?'],
  [["simulate", "mbs", "--arrivals", "poison"], 'did you mean "poisson"?'],
  [["simulate", "mbs", "--sweep", "instnces=1,2"], 'did you mean "instances"?'],
  [[], "Start here:"],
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
