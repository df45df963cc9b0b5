import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadConfig } from "../src/config/config.ts";
import { functionsToDeploy } from "../src/daemon/deployer.ts";
import { scratchFile } from "./support/files.js";

test("the example config loads, and its stack has every function that it scales", () => {
  const { deploy, targets } = loadConfig("examples/traffic.yml");
  const deployed = functionsToDeploy(deploy, {}).map(({ service }) => service);
  expect(deployed).toEqual(expect.arrayContaining(targets.map(({ name }) => name)));
});

test("the config in the manual loads", () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync("docs/configuration.md", "utf8"));
  expect(loadConfig(scratchFile("c.yml", yaml)).targets).toHaveLength(1);
});
