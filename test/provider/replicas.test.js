import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { isRunning, localPlatform, soon } from "../adapters/platforms/support.js";

test("a replica gets no call until its health route answers 200", async () => {
  const { gateway, spec, pids, touch, call, ready } = await localPlatform();
  await gateway.deploy(spec({ readyWhen: "warm" }), soon());
  await expect.poll(() => pids("listening")).toHaveLength(1);
  const held = call("/hold");
  expect(await gateway.status("tiny", soon())).toMatchObject({ replicas: 1, ready: 0 });
  expect(pids("holding")).toEqual([]);
  touch("warm");
  touch("release");
  await ready(1);
  expect((await held).status).toBe(200);
});

test("calls go round the ready replicas, even from one client", async () => {
  const { start, ask } = await localPlatform();
  await start(3);
  const served = [];
  for (let i = 0; i < 9; i++) served.push((await ask()).pid);
  const round = served.slice(0, 3);
  expect(new Set(round).size).toBe(3);
  expect(served).toEqual([...round, ...round, ...round]);
});

test("a leaving replica takes no new call, and gets SIGTERM only after its running one", async () => {
  const { start, ask, call, scale, pids, touch } = await localPlatform();
  await start(2);
  const held = [call("/hold"), call("/hold")];
  await expect.poll(() => new Set(pids("holding")).size).toBe(2);
  await scale(1);
  const staying = (await ask()).pid;
  expect([(await ask()).pid, (await ask()).pid]).toEqual([staying, staying]);
  expect(pids("SIGTERM")).toEqual([]);

  touch("release");
  expect((await Promise.all(held)).map(({ status }) => status)).toEqual([200, 200]);
  await expect.poll(() => pids("listening").filter(isRunning)).toEqual([staying]);
  expect(pids("SIGTERM")).toHaveLength(1);
});

test("scaling up and down under load loses no call", async () => {
  const { start, call, scale, ready } = await localPlatform();
  await start(1);
  const statuses = new Set();
  let scaling = true;
  const callers = Array.from({ length: 4 }, async () => {
    while (scaling) {
      const reply = await call("", { method: "POST", body: "hello" });
      await reply.text();
      statuses.add(reply.status);
    }
  });
  for (const count of [3, 1, 2, 1]) {
    await scale(count);
    await ready(count);
  }
  scaling = false;
  await Promise.all(callers);
  expect([...statuses]).toEqual([200]);
});

test("scaling down takes a starting replica before a younger one that is ready", async () => {
  const { start, ask, scale, ready, pids, touch, remove } = await localPlatform();
  touch("warm");
  await start(1, { readyWhen: "warm" });
  await scale(2);
  await ready(2);
  const [older, younger] = pids("listening");
  remove("warm");
  process.kill(older, "SIGKILL");
  await ready(1);
  await scale(1);
  expect((await ask()).pid).toBe(younger);
});

test("a replica that works on after SIGTERM is waited for, and still counts", async () => {
  const { start, scale, pids, touch, platform, warnings } = await localPlatform();
  await start(1, { exitWhen: "drained" });
  await scale(0);
  await expect.poll(() => pids("SIGTERM")).toHaveLength(1);
  const before = platform.replicaSeconds("tiny");
  await expect.poll(() => platform.replicaSeconds("tiny")).toBeGreaterThan(before + 0.2);
  expect(isRunning(pids("SIGTERM")[0])).toBe(true);

  touch("drained");
  await platform.close();
  const total = platform.replicaSeconds("tiny");
  await sleep(20);
  expect(total).toBeGreaterThan(before + 0.2);
  expect(platform.replicaSeconds("tiny")).toBe(total);
  expect(warnings).toEqual([]);
});

test("a replica that neither answers nor exits is killed after the grace", async () => {
  const { start, call, scale, pids, warnings } = await localPlatform({ graceSeconds: 0.2 });
  await start(1, { exitWhen: "never" });
  const held = call("/hold");
  await expect.poll(() => pids("holding")).toHaveLength(1);
  await scale(0);
  expect((await held).status).toBe(502);
  await expect.poll(() => pids("listening").filter(isRunning)).toEqual([]);
  expect(warnings).toEqual(["killing a replica of tiny, 200 ms after SIGTERM"]);
});

test("a crashed replica is restarted, its children go, and the log has the end of its stderr", async () => {
  const { start, call, ask, ready, pids, warnings } = await localPlatform();
  await start(1, { helper: "yes" });
  const [helper] = pids("helper");
  expect((await call("/crash")).status).toBe(502);
  await expect.poll(() => pids("listening")).toHaveLength(2);
  await ready(1);
  expect((await ask()).pid).toBe(pids("listening")[1]);
  expect(isRunning(helper)).toBe(false);
  expect(warnings[0]).toMatch(/^a replica of tiny ended \(exit code 3\).*out of cheese$/s);
  expect(warnings[0].length).toBeLessThan(1200);
});

test("a command that cannot start is retried ever more slowly, and the log says why", async () => {
  const { gateway, spec, warnings } = await localPlatform({ commandFor: () => ["/no/such/program"] });
  await gateway.deploy(spec(), soon());
  await expect.poll(() => warnings.length).toBeGreaterThanOrEqual(3);
  expect(warnings.slice(0, 3).map((line) => /restarting it in (.*?)\./.exec(line)[1])).toEqual([
    "250 ms",
    "500 ms",
    "1 s",
  ]);
  expect(warnings[0]).toMatch(/\/no\/such\/program: (not found|No such file)/);
});

test("after an update the old replicas serve until a new one is ready", async () => {
  const { start, gateway, spec, ask, touch, pids } = await localPlatform();
  await start(1, { version: "1" });
  await gateway.update(spec({ version: "2", readyWhen: "warm" }), soon());
  await expect.poll(() => pids("listening")).toHaveLength(2);
  expect((await ask()).env.version).toBe("1");
  touch("warm");
  await expect.poll(async () => (await ask()).env.version).toBe("2");
  await expect.poll(() => pids("listening").filter(isRunning)).toHaveLength(1);
});

test("a caller that hangs up does not hold a replica back from leaving", async () => {
  const { start, call, scale, pids } = await localPlatform();
  await start(1);
  const caller = new AbortController();
  const held = call("/hold", { signal: caller.signal });
  await expect.poll(() => pids("holding")).toHaveLength(1);
  caller.abort();
  await expect(held).rejects.toThrow();
  await scale(0);
  await expect.poll(() => pids("SIGTERM")).toHaveLength(1);
});

test("a call to a function at zero starts its minimum, and is held until one is ready", async () => {
  const { start, scale, ask, platform } = await localPlatform();
  await start(2);
  await scale(0);
  expect((await ask("/woken")).url).toBe("/woken");
  expect(platform.replicas("tiny").replicas).toBe(2);
});

test("max_inflight queues the excess, and a replica that is killed fails only the call that it had", async () => {
  const { start, call, pids, touch, gateway } = await localPlatform();
  await start(1, { max_inflight: "1" });
  expect(await gateway.status("tiny", soon())).toMatchObject({ routing: "shared-queue", concurrency: 1 });
  const calls = Array.from({ length: 4 }, () => call("/hold"));
  await expect.poll(() => pids("holding")).toHaveLength(1);
  process.kill(pids("holding")[0], "SIGKILL");
  await expect.poll(() => pids("holding")).toHaveLength(2);
  touch("release");
  expect((await Promise.all(calls)).map(({ status }) => status).sort()).toEqual([200, 200, 200, 502]);
});

test("an update whose first replica never gets ready fails, and the function stays as it was at the count wanted meanwhile", async () => {
  const { start, gateway, spec, ask, scale, ready, pids } = await localPlatform({ trialSeconds: 1 });
  await start(1, { version: "1" });
  await gateway.update(spec({ version: "2", readyWhen: "never" }), soon());
  await scale(2);
  await expect.poll(async () => (await gateway.describe("tiny", soon())).update?.state).toBe("failed");
  await ready(2);
  expect([(await ask()).env.version, (await ask()).env.version]).toEqual(["1", "1"]);
  await expect.poll(() => pids("listening").filter(isRunning)).toHaveLength(2);
});
