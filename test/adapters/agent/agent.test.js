import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { runAgent } from "../../../src/adapters/agent/agent.ts";
import { hostAt } from "../../../src/adapters/agent/host.ts";
import { NODE_TOPICS } from "../../../src/adapters/agent/report.ts";
import { sensorsOf, withoutThermometer } from "../../../src/adapters/agent/sensors.ts";
import { Throttling } from "../../../src/adapters/agent/throttling.ts";
import { scrape, startFunction } from "../../functions/support.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { BROKERS, listen, recordingLog, startBroker } from "../mqtt/support.js";

const PI = {
  "proc/stat": "cpu  100 0 100 700 100 0 0 0 50 0\ncpu0 1 0 1 1 1 0 0 0 0 0\n",
  "proc/meminfo": "MemTotal:        1000000 kB\nMemFree:          100000 kB\nMemAvailable:     750000 kB\n",
  "sys/class/thermal/thermal_zone0/temp": "61835\n",
  "sys/fs/cgroup/cgroup.controllers": "cpuset cpu io pids\n",
};
const CLEAR = { underVoltage: false, frequencyCapped: false, throttled: false, softTemperatureLimit: false };
const UNDERPOWERED = { ...CLEAR, underVoltage: true, throttled: true };

/** A host made of `files`, whose vcgencmd is the shell script `vcgencmd`. */
function fakeHost(files, vcgencmd) {
  const root = scratch({ ...files, ...(vcgencmd && { vcgencmd: `#!/bin/sh\n${vcgencmd}\n` }) });
  if (vcgencmd) chmodSync(join(root, "vcgencmd"), 0o755);
  return { root, ...hostAt(root, join(root, "vcgencmd")) };
}

const readOnce = (files, vcgencmd) => sensorsOf(fakeHost(files, vcgencmd))();

test("a Pi's readings come from its files and its firmware", async () => {
  const host = fakeHost(PI, '[ "$1" = get_throttled ] && echo throttled=0x50005');
  const read = sensorsOf(host);
  expect((await read()).cpu).toBeNull();
  writeFileSync(join(host.root, "proc/stat"), "cpu  120 0 110 760 110 0 0 0 70 0\ncpu0 1 0 1 1\ncpu1 1 0 1 1\n");
  expect(await read()).toEqual({
    cpu: 0.3,
    cores: 2,
    memory: 0.25,
    totalMemory: 1_024_000_000,
    memoryCgroup: false,
    temperature: 61.835,
    throttle: UNDERPOWERED,
    throttleSinceBoot: UNDERPOWERED,
  });
});

test("past under-voltage sets no flag now", async () => {
  expect(await readOnce(PI, "echo throttled=0x50000")).toMatchObject({
    throttle: CLEAR,
    throttleSinceBoot: UNDERPOWERED,
  });
});

test.each([
  ["is missing", undefined],
  ["cannot open its device", "echo VCHI initialization failed; exit 255"],
  ["hangs", "exec sleep 20"],
])("the firmware's file stands in when vcgencmd %s", async (_, vcgencmd) => {
  const files = { "sys/devices/platform/soc/soc:firmware/get_throttled": "50005\n" };
  expect((await readOnce(files, vcgencmd)).throttle).toEqual(UNDERPOWERED);
});

test("the voltage monitor alone tells of under-voltage and leaves the other flags unknown", async () => {
  const { throttle } = await readOnce({
    "sys/class/hwmon/hwmon0/name": "cpu_thermal\n",
    "sys/class/hwmon/hwmon1/name": "rpi_volt\n",
    "sys/class/hwmon/hwmon1/in0_lcrit_alarm": "1\n",
  });
  expect(throttle).toEqual({ underVoltage: true, frequencyCapped: null, throttled: null, softTemperatureLimit: null });
});

test.each([
  ["lacks", {}],
  [
    "reads as zero",
    {
      "proc/stat": "cpu  0 0 0 0 0 0 0 0\n",
      "proc/meminfo": "MemTotal: 0 kB\nMemAvailable: 0 kB\n",
      "sys/class/thermal/thermal_zone0/temp": "0\n",
    },
  ],
])("what a host %s is unknown", async (_, files) => {
  const read = sensorsOf(fakeHost(files));
  await read();
  expect(new Set(Object.values(await read()))).toEqual(new Set([null]));
});

test("the demo's machine reports no temperature, and so is never a hot node", async () => {
  expect(await sensorsOf(withoutThermometer(fakeHost(PI)))()).toMatchObject({ temperature: null, memory: 0.25 });
});

test("the memory cgroup is found in both its versions", async () => {
  expect((await readOnce({ "sys/fs/cgroup/cgroup.controllers": "cpu memory pids\n" })).memoryCgroup).toBe(true);
  expect((await readOnce({ "sys/fs/cgroup/memory/tasks": "" })).memoryCgroup).toBe(true);
  expect((await readOnce({ "sys/fs/cgroup/cpu/tasks": "" })).memoryCgroup).toBe(false);
});

test("a Pi's readings reach the metrics, and its faults are named once", async (context) => {
  const broker = await startBroker(context);
  const metrics = await startFunction("metrics", { mqtt_url: broker.url });
  const watcher = await listen(broker, NODE_TOPICS.filter);
  const [stop, log, host] = [new AbortController(), recordingLog(), fakeHost(PI, "echo throttled=0x50005")];
  const running = runAgent({ broker, name: "pi-1", interval: 0.02, host, signal: stop.signal, log });
  onTestFinished(() => {
    stop.abort();
    return running;
  });
  await expect.poll(() => watcher.heard.length).toBeGreaterThan(3);
  await expect
    .poll(() => scrape(metrics))
    .toMatchObject({ cluster_memory_ratio: 0.25, 'node_throttle{node="pi-1",flag="underVoltage"}': 1 });
  expect(log.warnings).toEqual([expect.stringMatching(/power supply/), expect.stringMatching(/cgroup_enable=memory/)]);
});

const PI_5 = "sys/devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled";
const ALARM = "sys/class/hwmon/hwmon1/in0_lcrit_alarm";

test.for([
  ["a Pi 4", "sys/devices/platform/soc/soc:firmware/get_throttled", "50005"],
  ["a Pi 5", PI_5, "50005"],
  ["a kernel that has only the alarm", ALARM, "1"],
])("on %s, under-voltage between two readings is in the next one, and is remembered", async ([, file, dip]) => {
  const host = fakeHost({ "sys/class/hwmon/hwmon1/name": "rpi_volt\n", [file]: "0\n" });
  const throttling = new Throttling(host);
  const flags = async () => Object.values(await throttling.read()).map(({ underVoltage }) => underVoltage);
  expect(await flags()).toEqual([false, false]);
  for (const text of [dip, "0"]) {
    writeFileSync(join(host.root, file), `${text}\n`);
    throttling.glance();
  }
  expect(await flags()).toEqual([true, true]);
  expect(await flags()).toEqual([false, true]);
});

test("the agent sees a dip that the kernel shows for only 2 s between two reports", async (context) => {
  const broker = await startBroker(context);
  const watcher = await listen(broker, NODE_TOPICS.filter);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const host = fakeHost({ [PI_5]: "0\n" });
  const stop = new AbortController();
  const running = runAgent({ broker, name: "pi", interval: 0.02, host, signal: stop.signal, log: recordingLog() });
  onTestFinished(() => {
    stop.abort();
    return running.finally(vi.useRealTimers);
  });
  // No report can be made while this runs.
  writeFileSync(join(host.root, PI_5), "50000\n");
  vi.advanceTimersByTime(2000);
  writeFileSync(join(host.root, PI_5), "0\n");
  await expect.poll(() => watcher.heard.at(-1)?.message).toMatchObject({ throttleSinceBoot: UNDERPOWERED });
});

describe.each(BROKERS)("on %s", (kind) => {
  test.for(["SIGKILL", "SIGTERM"])("an agent ended by %s is announced as offline", async (signal, context) => {
    const broker = await startBroker(context, kind);
    const watcher = await listen(broker, "nodes/pi-1/metrics");
    const agent = fuzzyscale(["agent", "--broker", broker.url, "--name", "pi-1", "--interval", "1h"]);
    await expect.poll(() => watcher.heard[0]?.message).toMatchObject({ online: true, interval: 3600 });
    agent.kill(signal);
    await expect.poll(() => watcher.heard.at(-1).message).toEqual({ online: false });
    expect((await agent).exitCode).toBe(signal === "SIGTERM" ? 0 : undefined);
  });
});

test("a name that would reach other topics is refused", async (context) => {
  const { url } = await startBroker(context);
  const result = await fuzzyscale(["agent", "--broker", url, "--name", "a/#"]);
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("cannot name a node; give --name") });
});
