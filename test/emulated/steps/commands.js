// The everyday commands, over SSH.
import assert from "node:assert/strict";
import { replicaCount, report } from "../observe.js";
import { note } from "../report.js";
import { eventually } from "../wait.js";

export async function status(testbed) {
  const { targets, nodes, stalled } = await report(testbed, "status");
  assert.equal(stalled, false);
  assert.deepEqual(Object.keys(targets).sort(), ["calc", "decision", "gatherer", "whoami"]);
  assert.equal(targets.whoami.replicas, await replicaCount(testbed, "whoami"));
  assert.deepEqual(nodes.map(({ name }) => name).sort(), ["manager", "worker-1"]);
  assert(nodes.find(({ name }) => name === "manager").excludes.includes("gatherer"));
  const { stdout } = await testbed.fuzzyscale(["status", "--cluster", "cluster.yml"]);
  assert.match(stdout, /whoami/);
  note(stdout);
}

/** The last change of `whoami` is the one that ended the step `scale`. */
export async function explain(testbed) {
  const { lastChange } = await report(testbed, "explain", "whoami");
  assert.equal(lastChange.replicas, 1);
  assert(lastChange.previous > 1);
  const { stdout } = await testbed.fuzzyscale(["explain", "whoami", "--cluster", "cluster.yml"]);
  assert.match(stdout, new RegExp(`from ${lastChange.previous} to 1`));
}

/** A replica that is starting is a finding, so this waits for the cluster to settle. */
export async function doctor(testbed) {
  const checks = await eventually("doctor to find nothing", async () => {
    const command = ["doctor", "--cluster", "cluster.yml", "--json"];
    const { stdout, stderr, exitCode } = await testbed.fuzzyscale(command, { reject: false });
    assert(stdout, stderr);
    const { checks } = JSON.parse(stdout);
    assert.deepEqual(
      checks.filter(({ status }) => status === "finding"),
      [],
    );
    assert.equal(exitCode, 0);
    return checks;
  });
  // Only a Pi has that sensor.
  const skipped = checks.filter(({ status }) => status !== "ok").map(({ check }) => check);
  assert.deepEqual(skipped, ["under-voltage"]);
  note(`${checks.length} checks`);
}
