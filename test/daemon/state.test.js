import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { buildSync } from "esbuild";
import fc from "fast-check";
import { pino } from "pino";
import { expect, test } from "vitest";
import { configSchema } from "../../src/config/config.ts";
import { knowledgeOf } from "../../src/core/knowledge.ts";
import { FORECAST_STATE } from "../../src/core/policies/predictive/forecast-state.ts";
import { step } from "../../src/core/step.ts";
import { SAVE_PERIOD, State } from "../../src/daemon/state/state.ts";
import { scratch } from "../support/files.js";
import { released } from "./support.js";

const DAY = 86400;
const V1 = String(released("knowledge.json"));

async function open(directory) {
  const clock = { now: 0 };
  const state = new State(directory, pino({ level: "silent" }), () => clock.now);
  return { state, clock, knowledge: await state.load({ readOnly: false }) };
}

const filesIn = (directory) => readdirSync(directory, { recursive: true }).filter((name) => name.includes(".json"));

test("a file past the size limit is set aside, though it would parse", async () => {
  const directory = scratch();
  writeFileSync(join(directory, "knowledge.json"), V1.padEnd(2 ** 25 + 1));
  expect((await open(directory)).knowledge.targets.size).toBe(0);
  expect(filesIn(directory)).toEqual([expect.stringContaining("knowledge.json.damaged")]);
});

test("ten targets cost at most 192 writes in a busy day, and none in an idle one", async () => {
  const directory = scratch();
  const { state, clock, knowledge } = await open(directory);
  const targets = Array.from({ length: 10 }, (_, index) => ({
    name: `app${index}`,
    policy: index % 5 ? "predictive" : "fuzzy",
    slo: { latency: 1 },
    replicas: { max: 4 },
  }));
  const settings = { ...configSchema(".").parse({ targets }), replay: true };
  const versions = () => filesIn(directory).map((name) => `${name} ${statSync(join(directory, name)).ino}`);
  async function writesInADay(rate) {
    let writes = 0;
    for (let period = 0; period < DAY / SAVE_PERIOD; period++) {
      clock.now += SAVE_PERIOD;
      const seen = {
        rate,
        throughput: rate,
        lateShare: 0,
        replicas: 2,
        ...(rate && { meanLatency: 0.1, serviceTime: 0.1 }),
      };
      const observation = { time: clock.now, targets: new Map(targets.map(({ name }) => [name, seen])) };
      const { decision } = step(settings, knowledge, observation);
      state.noteRound({
        targets: Object.fromEntries([...decision.targets].map(([name, one]) => [name, { decision: one }])),
      });
      const before = versions();
      await state.save(knowledge, { isStopping: false });
      writes += versions().filter((version) => !before.includes(version)).length;
    }
    return writes;
  }
  const busy = await writesInADay(5);
  expect(busy).toBeGreaterThan(96);
  expect(busy).toBeLessThanOrEqual(192);
  await writesInADay(0);
  expect(await writesInADay(0)).toBe(0);
});

test("a target that has been gone for 30 days of running is forgotten, and so are temporary files", async () => {
  const directory = scratch({ "knowledge.json": V1, "habits/old.json.gz.tmp": "", "overrides.json.tmp": "" });
  async function runWithout(days, prepare = () => {}) {
    const { state, clock, knowledge } = await open(directory);
    prepare(knowledge);
    clock.now = days * DAY;
    await state.prune(knowledge, new Map([["app", {}]]));
    await state.save(knowledge, { isStopping: true });
    return Object.keys(JSON.parse(readFileSync(join(directory, "knowledge.json"), "utf8")).targets);
  }
  const addGone = (knowledge) =>
    Object.assign(knowledgeOf(knowledge, "gone"), { large: { predictive: FORECAST_STATE.initial() } });
  expect(await runWithout(20, addGone)).toContain("gone");
  expect(await runWithout(9)).toContain("gone");
  expect(existsSync(join(directory, "habits/gone.json.gz"))).toBe(true);
  expect(await runWithout(1)).toEqual(["app"]);
  expect(filesIn(directory)).toEqual(["knowledge.json"]);
});

test("200 kills at random moments of saving leave the old or the new knowledge", { timeout: 180_000 }, async () => {
  const texts = [V1, V1.replace('"stddev":8', '"stddev":1234.5')];
  // Only the function that writes, so that each process starts quickly.
  const contents = `
    import { writeFileAtomically } from "./src/util/files.ts";
    (async () => {
      process.stdout.write("saving");
      for (let turn = 0; turn < 5000; turn++) await writeFileAtomically(process.argv[2], ${JSON.stringify(texts)}[turn % 2]);
    })();`;
  const outfile = join(scratch(), "saver.cjs");
  buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, platform: "node", outfile });
  const delays = fc.sample(fc.integer({ min: 1, max: 25 }), 200);
  let interrupted = 0;
  async function keepKilling() {
    const directory = scratch({ "knowledge.json": V1 });
    const file = join(directory, "knowledge.json");
    while (delays.length > 0) {
      const delay = delays.pop();
      const child = spawn(process.execPath, [outfile, file], { env: {} });
      const exited = once(child, "exit");
      await Promise.race([once(child.stdout, "data"), exited]);
      await sleep(delay);
      child.kill("SIGKILL");
      expect((await exited)[1]).toBe("SIGKILL");
      interrupted += Number(existsSync(`${file}.tmp`));
      expect(texts).toContain(readFileSync(file, "utf8"));
      expect((await open(directory)).knowledge.targets.has("app")).toBe(true);
      expect(readdirSync(directory)).toEqual(["knowledge.json"]);
    }
  }
  await Promise.all(Array.from({ length: 4 }, keepKilling));
  expect(interrupted).toBeGreaterThan(10);
});
