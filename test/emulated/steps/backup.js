// The manager's card dies, and a new one is given the backup.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { answeredCall } from "../callers.js";
import { assertServing, containers, report } from "../observe.js";
import { deployVersion } from "./function.js";
import { boot, flash } from "./set-up.js";
import { untilVehiclesAnswered } from "./traffic.js";

const logins = async (testbed) => JSON.parse((await testbed.fuzzyscale(["cluster", "credentials", "--json"])).stdout);

/** How many scrapes Prometheus holds from before `time`. */
async function samplesBefore({ manager }, time) {
  const [prometheus] = await containers(manager, "fuzzyscale_prometheus");
  const query = new URLSearchParams({ query: "sum(count_over_time(up[1d]))", time });
  const url = `http://127.0.0.1:9090/api/v1/query?${query}`;
  const { data } = JSON.parse(await manager.docker("exec", prometheus, "wget", "-q", "-O", "-", url));
  return Number(data.result[0]?.value[1] ?? 0);
}

export async function backupAndRestore(testbed) {
  const { manager, folder } = testbed;
  const minuteAgo = Number(await manager.shell("date +%s")) - 60;
  const before = { logins: await logins(testbed), samples: await samplesBefore(testbed, minuteAgo) };
  assert(before.samples > 0);
  rmSync(join(folder, "manager.tar.gz"), { force: true });
  await testbed.fuzzyscale(["cluster", "backup", "manager.tar.gz"]);

  await manager.cutPower();
  await flash(testbed, [manager]);
  await execa("ssh-keygen", ["-f", join(folder, "known_hosts"), "-R", manager.address]);
  await boot(testbed, [manager]);
  assert.equal(await manager.docker("volume", "ls", "--quiet"), "");
  await testbed.fuzzyscale(["cluster", "restore", "manager.tar.gz"]);

  await assertServing(testbed);
  assert.deepEqual({ logins: await logins(testbed), samples: await samplesBefore(testbed, minuteAgo) }, before);
  // The pin is from the step `up`.
  assert.equal((await report(testbed, "status")).overrides.calc.replicas, 1);
  await untilVehiclesAnswered(testbed);
  // A backup holds no images.
  await deployVersion(testbed, "restored");
  assert.equal((await answeredCall(testbed)).version, "restored");
}
