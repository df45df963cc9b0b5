import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { makeWorld } from "./hosts.js";

const BACKUP = resolve("test/fixtures/backup-v1.tar.gz");
const VOLUMES = "hosts/manager/var/lib/docker/volumes";

test("a backup of format 1 brings back the secrets, the config and both volumes", {
  timeout: 400_000,
}, async (context) => {
  const world = await makeWorld(context, ["manager"]);
  world.describe([]);
  const { exitCode, all } = await world.cluster("restore", BACKUP);
  expect(exitCode, all).toBe(0);

  const { secrets, services } = world.swarm();
  for (const name of ["basic-auth-password", "mqtt-node-password"]) expect(secrets[name]).toBe(`sample-${name}`);
  expect(secrets["daemon-api-token"]).toMatch(/^[0-9a-f]{48}$/);
  expect(services.fuzzyscale_daemon.configs.daemon.trim()).toBe("discovery: {}");
  expect(world.read(VOLUMES, "fuzzyscale_state/_data/knowledge.json")).toBe(
    execFileSync("tar", ["-xzOf", BACKUP, "state/knowledge.json"], { encoding: "utf8" }),
  );
  expect(world.read(VOLUMES, "fuzzyscale_prometheus/_data/sample")).toBe("stands for the blocks\n");
});
