// From nothing to two running nodes, as the manual's first three steps go.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { PREFIX_LENGTH, ROUTER } from "../network.js";

export async function init(testbed) {
  const { manager, worker, folder } = testbed;
  const network = ["--manager", `${manager.address}/${PREFIX_LENGTH}`, "--gateway", ROUTER];
  await testbed.fuzzyscale(["cluster", "init", ...network, "--workers", "1", "--ssh-key", "key.pub"]);
  // This network has no DHCP.
  const file = join(folder, "cluster.yml");
  const cluster = parseDocument(readFileSync(file, "utf8"));
  assert.equal(cluster.getIn(["nodes", 1, "name"]), worker.name);
  cluster.setIn(["nodes", 1, "address"], worker.address);
  writeFileSync(file, cluster.toString());
}

export async function flash(testbed, guests = testbed.guests) {
  const image = join(testbed.card, "card.img");
  for (const { name, disk } of guests) {
    const { stderr } = await testbed.fuzzyscale(["cluster", "flash", name, "--image", image, "--out", disk, "--yes"]);
    assert.match(stderr, new RegExp(`${name} is ready`));
  }
}

export async function boot(testbed, guests = testbed.guests) {
  for (const guest of guests) await guest.powerOn();
  for (const guest of guests) {
    await guest.connect();
    assert.deepEqual(JSON.parse(await guest.shell("cat /run/cloud-init/result.json")).v1.errors, []);
    assert.equal(await guest.shell("hostname"), guest.name);
    assert.match(await guest.shell("cat /proc/cmdline"), /cgroup_enable=memory/);
    assert.equal(await guest.docker("info", "--format", "{{.LoggingDriver}}"), "local");
  }
}
