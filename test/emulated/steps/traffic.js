import assert from "node:assert/strict";
import { containers, password, replicaCount } from "../observe.js";
import { note } from "../report.js";
import { eventually } from "../wait.js";

/** Returns a function that runs `vehicles`. A reply may take a minute, because only its coming is tested. */
async function vehiclesOf(testbed) {
  const env = { FUZZYSCALE_MQTT_PASSWORD: await password(testbed, "mqtt-fleet") };
  const broker = ["--broker", `mqtt://${testbed.manager.address}:1883`, "--user", "fleet"];
  return async (...load) => {
    const { stdout } = await testbed.fuzzyscale(["vehicles", ...broker, ...load, "--objective", "1m", "--json"], {
      env,
    });
    return JSON.parse(stdout);
  };
}

export async function untilVehiclesAnswered(testbed) {
  const drive = await vehiclesOf(testbed);
  await eventually("all vehicles to be answered", async () => {
    const { sent, answered } = await drive("--count", "1", "--duration", "5s");
    assert(sent > 0);
    assert.equal(answered, sent);
  });
}

export async function vehicles(testbed) {
  const drive = await vehiclesOf(testbed);
  const before = await replicaCount(testbed, "gatherer");
  let isScaled = false;
  async function watch() {
    await eventually(`more than ${before} of gatherer`, async () => {
      assert((await replicaCount(testbed, "gatherer")) > before);
      assert((await containers(testbed.worker, "gatherer")).length > before);
    });
  }
  async function keepDriving() {
    const total = { sent: 0, answered: 0 };
    // How many it takes depends on the speed of this machine.
    for (let count = 4; !isScaled; count += 3) {
      const { sent, answered } = await drive("--count", `${count}`, "--duration", "1m");
      total.sent += sent;
      total.answered += answered;
    }
    return total;
  }
  const [{ sent, answered }] = await Promise.all([
    keepDriving(),
    watch().finally(() => {
      isScaled = true;
    }),
  ]);
  note(
    `${answered} of ${sent} statuses were answered; gatherer ${before} to ${await replicaCount(testbed, "gatherer")}`,
  );
  assert(sent > 0);
  assert.equal(answered, sent);
}
