import { join } from "node:path";
import { pino } from "pino";
import { expect, test } from "vitest";
import { Conflicts } from "../../src/daemon/conflicts.ts";
import { createExecutor } from "../../src/daemon/executor.ts";
import { Faults } from "../../src/daemon/faults.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { fakeCluster, PASSWORD, runDaemon, target } from "./support.js";

const TICK = 15;

/** A daemon's executor on `world`, which holds the `time` and the `replicas`. */
function writerOn(world) {
  const log = pino({ level: "silent" });
  const now = () => world.time;
  const faults = new Faults(log, now);
  const conflicts = new Conflicts(faults, now);
  const writes = [];
  const platform = {
    status: async () => ({ replicas: world.replicas }),
    async scale(_, replicas) {
      writes.push(world.time);
      if (world.isDown) throw new Error("refused");
      world.replicas = replicas;
      if (world.losesReplies) throw new Error("no answer");
      return { kind: "applied", replicas };
    },
  };
  const targets = new Map([["app", {}]]);
  const context = { config: { interval: TICK }, targets, overrides: new Map(), platform, log, faults, conflicts };
  const executor = createExecutor({ ...context, stopping: new AbortController().signal }, now, () => {});
  async function want(replicas, previous = world.replicas) {
    conflicts.expire();
    const proposal = { kind: "hold", replicas, cause: "no-observation" };
    executor.apply("app", { replicas, previous, traffic: null, proposal, guards: [], predicted: null });
    await executor.idle();
  }
  return { want, writes, faults };
}

test("a writer that sets 1 every 40 s is reported by its third overwrite, and outwaited", async () => {
  const world = { time: 0, replicas: 6 };
  const { want, writes, faults } = writerOn(world);
  for (; world.time < 7200; world.time += 5) {
    if (world.time % 40 === 5 && world.time < 3600) world.replicas = 1;
    if (world.time % TICK === 0) await want(6);
    if (world.time === 90) expect(faults.current()).toEqual([expect.stringMatching(/^conflict/)]);
  }
  expect(writes.filter((time) => time < 3600).length).toBeLessThanOrEqual(5);
  expect([world.replicas, faults.current()]).toEqual([6, []]);
});

test.for([
  ["disagree", 3, false],
  ["disagree and act at the same moment", 3, true],
])("of two daemons that %s, one keeps the target for a day", async ([, less, atOnce]) => {
  const world = { time: 0, replicas: 1 };
  const [first, second] = [writerOn(world), writerOn(world)];
  for (; world.time < 86400; world.time += TICK) {
    const need = 6 + (Math.floor(world.time / 120) % 2);
    const seen = atOnce ? world.replicas : undefined;
    await first.want(need, seen);
    await second.want(need - less, seen);
  }
  expect([first, second].filter(({ writes }) => writes.at(-1) > 300)).toHaveLength(1);
});

test("redeploys, stale reads and lost replies are no conflict", async () => {
  const world = { time: 0, replicas: 10 };
  const { want, faults } = writerOn(world);
  await want(10);
  for (let round = 0; round < 5; round++) {
    Object.assign(world, { time: world.time + 600, replicas: 1 });
    await want(10);
    expect(world.replicas).toBe(10);
    await want(10, 1);
  }
  world.losesReplies = true;
  for (const replicas of [4, 5, 6, 7, 7]) {
    world.time += 2 * TICK;
    await want(replicas);
  }
  expect([world.replicas, faults.current()]).toEqual([7, []]);
});

test.for([40, 41])("failed writes back off, and recover within two intervals of a return at tick %i", async (back) => {
  const world = { time: 0, replicas: 1 };
  const { want, writes } = writerOn(world);
  for (let tick = 0; tick < back + 2; tick++) {
    Object.assign(world, { time: tick * TICK, isDown: tick < back });
    await want(6);
  }
  expect(world.replicas).toBe(6);
  expect(writes.length).toBeLessThanOrEqual(back / 2 + 2);
});

test("a second daemon is refused the state directory, and from another they settle on one writer", async () => {
  const cluster = await fakeCluster();
  const directory = scratch();
  const first = await runDaemon(directory, cluster.config);
  const twin = fuzzyscale(["run", "--config", join(directory, "config.yml")], { env: { GATEWAY_PASSWORD: PASSWORD } });
  const second = await runDaemon(scratch(), {
    ...cluster.config,
    targets: [{ ...target("app"), replicas: { max: 3 } }],
  });
  expect(await twin).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("another daemon is running") });
  const standingBy = async () =>
    (await Promise.all([first.status(), second.status()])).filter(({ conflicts }) => conflicts.app).length;
  await expect.poll(standingBy).toBe(1);
  await first.turns(6);
  const written = cluster.writes.length;
  await first.turns(6);
  expect([cluster.writes.length, await standingBy()]).toEqual([written, 1]);
});
