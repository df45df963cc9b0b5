import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { vehicleCounts } from "../../../src/cli/commands/experiment.ts";
import { replicaRange } from "../../../src/cli/options.ts";
import { freePort } from "../../../src/util/address.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";

test.for([
  ["2,4,8", [2, 4, 8]],
  ["10:35:10", [10, 20, 30]],
  ["8, 2, 2:6:2", [2, 4, 6, 8]],
])("--vehicles %s gives %j", ([text, counts]) => {
  expect(vehicleCounts(text)).toEqual(counts);
});

test.for(["", "0", "2,,4", "1.5", "10:100", "9:1:1", "1:9:0", "100001", "1:1000:1"])(
  "--vehicles %j is refused",
  (text) => {
    expect(() => vehicleCounts(text)).toThrow(/Expected counts|the limit is 200/);
  },
);

test.for(["", "0:4", "4:2", "1:65", "1-8"])("--replicas %j is refused", (text) => {
  expect(() => replicaRange(64)(text)).toThrow("Expected MIN:MAX");
});

test.for([
  ["--hold 1s", "Expected 3 s to"],
  ["--broker moskito", "embedded, mosquitto or mqtt://"],
  ["--status http://HERE", "--status is for a cluster"],
  ["--broker mqtt://HERE --metrics http://HERE", "--status URL is needed"],
  ["--broker mqtt://HERE --decision gateway", "deploy the gatherer with DECISION_MODE"],
  ["--broker mqtt://HERE --replicas 1:4", "--replicas is for local runs"],
  ["--broker mqtt://HERE --metrics http://me:hush@HERE", "with no login"],
])("%s is bad usage, and nothing is started or written", async ([flags, message]) => {
  const cwd = scratch();
  const args = flags.replaceAll("HERE", `127.0.0.1:${await freePort()}`).split(" ");
  const result = await fuzzyscale(["experiment", "--out", "results", "--json", ...args], { cwd });
  expect(result).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toContain("hush");
  expect(readdirSync(cwd)).toEqual([]);
});
