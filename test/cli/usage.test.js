import { expect, test } from "vitest";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { server } from "../support/servers.js";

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
  [["pause"], "give a target's name, or --all"],
  [["resume", "app", "--all"], "not both"],
  [["unpin", "app"], 'did you mean "resume"?'],
  [["init", "--gateway", "HOST:8080"], "starts with http:// or https://, such as http://HOST:8080"],
  [["run", "my app.yml", "--dry-run"], "fuzzyscale run --config 'my app.yml' --dry-run"],
  [["decide", "--config", "none.yml"], "none.yml: cannot read it"],
])("bad usage exits with 2, a message and an empty stdout: %j", async ([args, message]) => {
  const { exitCode, stdout, stderr } = await fuzzyscale(args, { cwd: scratch() });
  expect({ exitCode, stdout }).toEqual({ exitCode: 2, stdout: "" });
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test.for([
  ["cluster init", /--manager .*\n +--gateway .*router.*\nExample:\n +fuzzyscale cluster init --manager/],
  ["pin", /<target> .*\n +<replicas> .*\nExample:\n +fuzzyscale pin /],
  ["run --dry-run", /\n +fuzzyscale run --dry-run --config fuzzyscale.yml$/],
  ["pin app 2", /\n +fuzzyscale pin app 2 --config fuzzyscale.yml$/],
])("`%s` names all that is missing, and a command to type", async ([line, message]) => {
  const { exitCode, stderr } = await fuzzyscale(line.split(" "), { cwd: scratch({ "fuzzyscale.yml": "" }) });
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(message);
});

test("a gateway in the daemon's place, and https:// to a plain port, are named as such", async () => {
  const { url } = await server((_, response) => response.writeHead(404).end("404 page not found\n"));
  for (const words of [["status"], ["pause", "app"]])
    expect((await fuzzyscale([...words, "--url", url])).stderr).toContain(`${url} is not the daemon`);
  const { stderr } = await fuzzyscale(["status", "--url", url.replace("http:", "https:")]);
  expect(stderr).toMatch(/: it does not speak TLS; try http:\/\/ in place of https:\/\/$/);
});
