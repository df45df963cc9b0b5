// After these the cluster must come back by itself, with no command.
import assert from "node:assert/strict";
import { answeredCall } from "../callers.js";
import { nodes, report, statusReader, untilServing } from "../observe.js";
import { eventually } from "../wait.js";
import { untilVehiclesAnswered } from "./traffic.js";

export async function untilRecovered(testbed) {
  await untilServing(testbed);
  await eventually("an answer of whoami", () => answeredCall(testbed));
  await untilVehiclesAnswered(testbed);
}

async function isWorkerLost(testbed) {
  const { nodes } = await report(testbed, "status");
  return nodes.find(({ name }) => name === testbed.worker.name).state === "lost";
}

export async function workerLost(testbed) {
  const { worker } = testbed;
  const statusOf = await statusReader(testbed);
  await worker.unplug();
  try {
    await eventually("the loss to be noticed", async () => {
      assert.deepEqual(await nodes(testbed), ["manager Ready", "worker-1 Down"]);
      // Swarm itself goes on counting the lost replicas as running.
      assert.equal((await statusOf("whoami")).availableReplicas ?? 0, 0);
      assert(await isWorkerLost(testbed));
    });
  } finally {
    await worker.plugIn();
    await worker.connect();
  }
  await untilRecovered(testbed);
  await eventually("the daemon to count the worker again", async () => assert(!(await isWorkerLost(testbed))));
}

export async function powerCut(testbed) {
  const { guests } = testbed;
  // The journal is written every five minutes, and the manual promises no more than that.
  const at = new Date(Date.now() - 6 * 60_000).toISOString();
  async function recorded() {
    const { time, observation, decision } = await report(testbed, "explain", "gatherer", "--at", at);
    return { time, observation, decision };
  }
  const before = await recorded();
  await Promise.all(guests.map((guest) => guest.cutPower()));
  for (const guest of guests) await guest.powerOn();
  for (const guest of guests) await guest.connect();
  await untilRecovered(testbed);

  assert.deepEqual(await recorded(), before);
  assert.equal((await report(testbed, "status")).overrides.calc.replicas, 1);
}
