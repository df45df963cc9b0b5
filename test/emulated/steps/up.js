import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { assertServing, containers, password, report, services, TRAFFIC_FUNCTIONS } from "../observe.js";

function edit(from, to, change) {
  const yaml = parseDocument(readFileSync(from, "utf8"));
  change(yaml);
  writeFileSync(to, yaml.toString());
}

/** When `up` ends with 0, all must be well at once. */
export async function up(testbed) {
  const [cluster, config] = ["cluster.yml", "daemon.yml"].map((name) => join(testbed.folder, name));
  edit(cluster, cluster, (yaml) => yaml.set("async", true));
  // The worker has one core, and calc's half would leave no room for a second gatherer.
  edit(new URL("../../../stack/fuzzyscale.yml", import.meta.url), config, (yaml) => {
    const calc = yaml.get("targets").items.find((target) => target.get("name") === "calc");
    assert(calc.deleteIn(["reservation", "cpu"]));
  });
  await testbed.fuzzyscale(["cluster", "up", "--config", config]);
  await assertServing(testbed);
  for (const guest of testbed.guests)
    assert.equal(await guest.shell("cat /sys/fs/cgroup/system.slice/docker.service/cpu.weight"), "2000");

  const url = `http://${testbed.manager.address}:8080/system/functions`;
  const list = async (secret) => fetch(url, { headers: { authorization: `Basic ${btoa(`admin:${secret}`)}` } });
  assert.equal((await list("wrong")).status, 401);
  const names = (await (await list(await password(testbed, "gateway"))).json()).map(({ name }) => name);
  for (const name of TRAFFIC_FUNCTIONS) {
    assert(names.includes(name), `${name} is not among ${names}`);
    assert.deepEqual(await containers(testbed.manager, name), [], `${name} belongs on the worker`);
  }
  // Left alone it fills the worker with seven replicas, whose health checks take most of an emulated CPU.
  await report(testbed, "pin", "calc", "1");
}

/** The daemon may change a function's count at any time, so of the functions only the templates are compared. */
async function snapshot(testbed) {
  const all = await services(testbed);
  const ofStack = ["--filter", "label=com.docker.stack.namespace=fuzzyscale"];
  return {
    templates: Object.fromEntries(all.map(({ ID, Spec }) => [`${Spec.Name} ${ID}`, Spec.TaskTemplate])),
    containers: await Promise.all(testbed.guests.map((guest) => guest.docker("ps", "--quiet", ...ofStack))),
    secrets: await testbed.manager.docker("secret", "ls", "--quiet"),
  };
}

export async function upAgain(testbed) {
  const before = await snapshot(testbed);
  const { stdout } = await testbed.fuzzyscale(["cluster", "up"]);
  for (const { name } of testbed.guests) assert.match(stdout, new RegExp(`^${name} +: ok=\\d+ +changed=0 `, "m"));
  assert.deepEqual(await snapshot(testbed), before);
}
