import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { expect, test } from "vitest";
import { makeWorld } from "./hosts.js";

const VOLUMES = "hosts/manager/var/lib/docker/volumes";

test("a backup of format 1 brings back the secrets, the config and both volumes", {
  timeout: 400_000,
}, async (context) => {
  const world = await makeWorld(context, ["manager"]);
  world.describe([]);
  const { exitCode, all } = await world.cluster("restore", resolve("test/fixtures/backup-v1.tar.gz"));
  expect(exitCode, all).toBe(0);

  const { secrets, services } = world.swarm();
  for (const name of ["basic-auth-password", "mqtt-node-password"]) expect(secrets[name]).toBe(`sample-${name}`);
  expect(services.fuzzyscale_daemon.configs.daemon.trim()).toBe("discovery: {}");
  expect(world.read(VOLUMES, "fuzzyscale_state/_data/knowledge.json")).toBe(
    readFileSync("test/fixtures/knowledge-v1.json", "utf8"),
  );
  expect(world.read(VOLUMES, "fuzzyscale_prometheus/_data/sample")).toBe("stands for the blocks\n");
});
