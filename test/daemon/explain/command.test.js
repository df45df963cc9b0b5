import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../../../src/util/address.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { recording, target } from "../journal/support.js";

test("with the daemon stopped, explain reads the disk, and a minute stands for the change in it", async () => {
  const directory = scratch();
  await recording(directory).runAndFlush(18);
  const config = join(directory, "config.yml");
  const keys = { targets: [target("app")], state: { directory }, api: { listen: await freePort() } };
  writeFileSync(config, JSON.stringify(keys));
  const explain = (...args) => fuzzyscale(["explain", ...args, "--config", config], { env: { TZ: "UTC" } });

  const [now, minute, mistyped] = await Promise.all([
    explain("app"),
    explain("app", "--at", "2024-01-01 00:00", "--json"),
    explain("apq", "--json"),
  ]);
  expect(now.stderr).toContain("the daemon does not answer; reading the journal on disk");
  expect(now.stdout).toMatch(/^app stayed at 2 replicas\nat 2024-01-01 00:01:30, /);
  expect(now.stdout).toMatch(/The last change\n.* earlier, from 1 to 2\n[\s\S]*--at "2024-01-01 00:00:\d\d"$/);
  expect(JSON.parse(minute.stdout).headline).toBe("app was scaled up from 1 to 2 replicas");
  expect(mistyped).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining('did you mean "app"?') });
});
