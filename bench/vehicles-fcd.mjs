import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { connectAsync } from "mqtt";
import { fuzzyscale, scratch } from "./support.mjs";

const ON_THE_ROAD = 2000;
const TRIP_STEPS = 100;

/** Writes floating-car output in SUMO's form, in which vehicles keep joining and leaving. Returns the record count. */
async function writeFcd(file, bytes) {
  let records = 0;
  function* text() {
    yield "<fcd-export>\n";
    for (let time = 0, written = 0; written < bytes; time++) {
      let step = `    <timestep time="${time}.00">\n`;
      for (let slot = 0; slot < ON_THE_ROAD; slot++, records++) {
        const [trip, pos] = [Math.floor((time + slot) / TRIP_STEPS), ((time + slot) % TRIP_STEPS) * 12.5];
        step += `        <vehicle id="commuters_${slot}.${trip}" x="${pos.toFixed(2)}" y="${slot}.10" angle="90.00" type="DEFAULT_VEHTYPE" speed="12.50" pos="${pos.toFixed(2)}" lane="edge${slot}_0" slope="0.00"/>\n`;
      }
      written += step.length;
      yield `${step}    </timestep>\n`;
    }
    yield "</fcd-export>\n";
  }
  await pipeline(text, createWriteStream(file));
  return records;
}

/** The broker's own count, which it publishes each `sys_interval`. */
async function publishesAt(url) {
  const client = await connectAsync(url);
  const count = new Promise((resolve) => client.once("message", (_, payload) => resolve(Number(payload))));
  await client.subscribeAsync("$SYS/broker/publish/messages/received");
  return count.finally(() => client.endAsync());
}

export async function* replayRows(startMosquitto, megabytes) {
  const file = join(scratch(), "fcd.xml");
  const records = await writeFcd(file, megabytes * 1e6);
  const broker = await startMosquitto({ access: ["allow_anonymous true", "sys_interval 1"] });
  try {
    const child = fuzzyscale(["vehicles", "--broker", broker.url, "--fcd", file, "--speed", "1e6", "--json"]);
    const resident = [];
    for (await sleep(1000); child.exitCode === null && child.signalCode === null; await sleep(1000)) {
      const { stdout } = await execa("ps", ["-o", "rss=", "-p", `${child.pid}`], { reject: false });
      resident.push(Number(stdout) / 1024);
    }
    const { exitCode, stderr } = await child;
    if (exitCode !== 0) throw new Error(stderr);
    const received = await publishesAt(broker.url);
    yield {
      label: `${megabytes} MB of floating-car output`,
      figure: `${received} of ${records} in ${resident.length} s`,
      target: "one message per record",
      met: received === records,
    };
    const half = resident.length >> 1;
    const [early, late] = [resident.slice(0, half), resident.slice(half)].map((part) => Math.max(...part));
    yield {
      label: "  peak memory, first and second half",
      figure: `${early.toFixed(0)} MB, ${late.toFixed(0)} MB`,
      target: "grows by under 20 %",
      met: late < 1.2 * early,
    };
  } finally {
    await broker.close();
  }
}
