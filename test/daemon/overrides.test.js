import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { pino } from "pino";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { overrideAll } from "../../src/cli/commands/overrides.ts";
import { findDaemon } from "../../src/cli/daemon-client.ts";
import { Overrides, presentMoment } from "../../src/daemon/state/overrides.ts";
import { Failure, InputError } from "../../src/util/errors.ts";
import { Unreachable } from "../../src/util/http-client.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch, scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { server } from "../support/servers.js";
import { fakeCluster, released, runDaemon, target } from "./support.js";

const TOKEN = "only-for-operators";
const api = { listen: 0, token: { file: "token" } };
const metricsOf = async (daemon) => (await daemon.get("/metrics")).text();

async function post(daemon, path, body, token = TOKEN) {
  const headers = { authorization: `Bearer ${token}` };
  const reply = await fetch(`${daemon.url}/targets/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  return `${reply.status} ${await reply.text()}`;
}

test("a pin holds, outlives a kill and ends on time; a pause leaves the count alone until resumed", async () => {
  const cluster = await fakeCluster();
  const directory = scratch({ token: `${TOKEN}\n` });
  const first = await runDaemon(directory, { ...cluster.config, api });
  const flags = ["--for", "1h", "--url", first.url, "--config", join(directory, "config.yml")];
  expect((await fuzzyscale(["pin", "app", "3", ...flags])).stdout).toBe("app is pinned at 3 replicas for 1 h");
  await expect.poll(() => cluster.replicas.app).toBe(3);
  await first.signal("SIGKILL");

  const daemon = await runDaemon(directory, { ...cluster.config, api });
  await daemon.turns(3);
  expect(cluster.replicas.app).toBe(3);
  const { seconds } = (await daemon.status()).overrides.app;
  expect(seconds).toBeGreaterThan(3500);
  expect(seconds).toBeLessThan(3600);
  expect(await metricsOf(daemon)).toContain('fuzzyscale_pinned_replicas{target="app"} 3');
  await post(daemon, "app/pin", { replicas: 3, for: "200ms" });
  await expect.poll(() => cluster.replicas.app).toBe(11);

  await post(daemon, "app/pause");
  for (const byHand of [2, 4, 5]) {
    cluster.replicas.app = byHand;
    await daemon.turns(2);
  }
  await expect.poll(daemon.status).toMatchObject({ faults: [], targets: { app: { replicas: 5 } } });
  expect(await metricsOf(daemon)).toContain('fuzzyscale_paused{target="app"} 1');
  const resumed = await fuzzyscale(["resume", "app", "--url", daemon.url, "--json"], {
    env: { FUZZYSCALE_TOKEN: TOKEN },
  });
  expect(JSON.parse(resumed.stdout)).toMatchObject({ target: "app", override: null, warning: null });
  await expect.poll(() => cluster.replicas.app).toBe(11);

  expect(await post(daemon, "app/pause", {}, "wrong")).toMatch(/^401/);
  expect(await post(daemon, "ap/pause")).toMatch(/^404 unknown target "ap"; did you mean "app"/);
  expect(await post(daemon, "app/pin", { replicas: 22 })).toMatch(/^400 app may have 1 to 21/);
  expect(await post(daemon, "app/pause", { for: "soon" })).toMatch(/^400 for: expected a duration/);
  expect((await daemon.get("/targets/app/pause")).status).toBe(405);
  expect((await daemon.status()).overrides).toEqual({});
  expect(JSON.stringify(daemon.log)).not.toContain(TOKEN);
});

test("after a damaged overrides.json no target shrinks, across restarts, until the operator has seen to it", async () => {
  const cluster = await fakeCluster({ replicas: { app: 20, other: 20, small: 1 } });
  const damaged = released("overrides.json").subarray(0, 60);
  const directory = scratch({ token: TOKEN, "fuzzyscale-state/overrides.json": damaged });
  const config = { ...cluster.config, targets: Object.keys(cluster.replicas).map(target), api };
  const first = await runDaemon(directory, config);
  expect(await post(first, "app/resume")).toContain("scaled by its policy again");
  await first.signal("SIGKILL");

  const daemon = await runDaemon(directory, config);
  await expect.poll(() => cluster.replicas).toEqual({ app: 11, other: 20, small: 11 });
  await daemon.turns(2);
  // On a busy machine, a round may have no reading.
  const other = async () => (await daemon.status()).targets.other;
  await expect.poll(other).toMatchObject({ replicas: 20, reason: expect.stringContaining("may have been lost") });
  const { faults } = await daemon.status();
  const [, copy] = /overrides.json was damaged.*delete (\S+\.damaged-\d+)$/m.exec(faults.join("\n"));
  expect(readFileSync(copy)).toEqual(damaged);
  rmSync(copy);
  await expect.poll(() => cluster.replicas.other).toBe(11);
  await expect.poll(async () => (await daemon.status()).faults).toEqual([]);

  const all = (...args) => fuzzyscale([...args, "--all", "--url", daemon.url], { env: { FUZZYSCALE_TOKEN: TOKEN } });
  await post(daemon, "small/pin", { replicas: 11 });
  expect((await all("pause", "--for", "1h")).stdout.split("\n")).toEqual([
    "app is paused for 1 h",
    "other is paused for 1 h",
    "small is paused for 1 h; before, it was pinned at 11 replicas until resumed",
  ]);
  expect(Object.values((await daemon.status()).overrides).map(({ kind }) => kind)).toEqual(Array(3).fill("pause"));
  const resumed = JSON.parse((await all("resume", "--json")).stdout);
  expect(resumed).toMatchObject({ targets: Array(3).fill({ override: null }), failed: [] });
  expect((await daemon.status()).overrides).toEqual({});
});

test("--all goes on past a refusal, waits out a 429, and ends with 1 and the names of those that failed", async () => {
  const statuses = { a: [429, 200], b: [404], c: [200] };
  const { url } = await server((request, response) => {
    if (request.url === "/status") return response.end(JSON.stringify({ time: 1, targets: statuses, overrides: {} }));
    const target = request.url.split("/")[2];
    const status = statuses[target].shift();
    response.writeHead(status).end(status === 200 ? JSON.stringify({ target, override: {}, message: "" }) : "gone\n");
  });
  const { exitCode, stdout, stderr } = await fuzzyscale(["pause", "--all", "--json", "--url", url]);
  expect([exitCode, stderr]).toEqual([1, "error: pause failed for 1 of 3 targets:\n  b: gone"]);
  expect(JSON.parse(stdout)).toMatchObject({ targets: [{ target: "a" }, { target: "c" }], failed: [{ target: "b" }] });
});

test("--all tells what is in doubt from what was not tried, and gives one refusal for all once", async () => {
  const status = { time: 1, targets: { a: {}, b: {} }, overrides: { former: { kind: "pause", seconds: null } } };
  const failing =
    (error) =>
    async ({ path }) =>
      path === "/status" ? status : Promise.reject(error);
  expect((await overrideAll(failing(new Unreachable("silence")), "resume", {})).failed).toEqual([
    { target: "a", error: expect.stringContaining("may or may not") },
    { target: "b", error: expect.stringContaining("not tried") },
    { target: "former", error: expect.stringContaining("not tried") },
  ]);
  for (const refusal of [new Failure("wrong token"), new InputError("for: too long")])
    await expect(overrideAll(failing(refusal), "pause", {})).rejects.toBe(refusal);
  await expect(overrideAll(async () => ({ ...status, time: null }), "pause", {})).rejects.toThrow("first round");
});

test.for(["", "\0\0\0\0", "null", '{"version":1,"targets":{}}'])(
  "the loss of overrides to the text %j ends when each target is settled",
  async (text) => {
    const directory = scratch({ "overrides.json": text });
    async function restart() {
      const overrides = new Overrides(directory, { monotonic: () => 0, moment: presentMoment });
      await overrides.load(pino({ level: "silent" }));
      return overrides;
    }
    // The first ends before it has saved.
    await restart();
    for (const name of ["a", "b"]) {
      const overrides = await restart();
      expect([overrides.checkLoss().length, overrides.observe(name)]).toEqual([1, { overrideLost: true }]);
      overrides.settle(name, ["a", "b"]);
      await overrides.save();
    }
    const overrides = await restart();
    expect([overrides.checkLoss(), overrides.observe("new")]).toEqual([[], {}]);
  },
);

test("the refusal of a pin without a token says what to do, and doing that is enough", async (context) => {
  needProgram(context, "openssl");
  const directory = scratch();
  const daemon = await runDaemon(directory, (await fakeCluster()).config);
  const file = join(directory, "config.yml");
  const pin = () => fuzzyscale(["pin", "app", "3", "--url", daemon.url, "--config", file]);
  const [command, line] = Array.from((await pin()).stderr.matchAll(/`(.*?)`/g), ([, quoted]) => quoted);
  await execa("sh", ["-c", command], { cwd: directory });
  writeFileSync(file, readFileSync(file, "utf8").replace("api:\n", `api:\n  ${line}\n`));

  const { stderr } = await pin();
  expect(stderr).toMatch(/last loaded has no `api.token`.*reload/);
  expect(stderr).not.toContain(command);
  expect(stderr).toContain(`kill -HUP ${daemon.signal("SIGHUP").pid}`);
  await expect.poll(() => daemon.said(/reloaded/)).toHaveLength(1);
  expect((await pin()).stdout).toContain("pinned at 3");
});

test("an objective that looks like milliseconds without their unit is warned of, and kept", async () => {
  const { config } = await fakeCluster();
  const targets = [
    { ...target("app"), slo: { latency: 500 } },
    { ...target("slow"), slo: { latency: "1m" } },
  ];
  const daemon = await runDaemon(scratch(), { ...config, targets });
  await daemon.turns(1);
  expect(daemon.said(/slo.latency/)).toEqual([expect.stringMatching(/of app is 8.33 min.*500ms/)]);
});

test("SIGHUP takes in all of a config or none of it", async () => {
  const cluster = await fakeCluster({ replicas: { app: 1, other: 1 } });
  const directory = scratch({ token: TOKEN });
  const daemon = await runDaemon(directory, cluster.config);
  const file = join(directory, "config.yml");
  const good = parse(readFileSync(file, "utf8"));
  function reload(change) {
    writeFileSync(file, stringify({ ...good, ...change }));
    daemon.signal("SIGHUP");
  }
  const faults = async () => (await daemon.status()).faults.join();
  await expect.poll(() => cluster.replicas.app).toBe(11);
  expect(await post(daemon, "app/pause")).toMatch(/^403 .*no `api.token`/);

  reload({ targets: [{ ...target("app"), replicas: { min: 50, max: 10 } }] });
  await expect.poll(faults).toMatch(/last good config stays.*config\.yml:\d+.*replicas/);
  reload({ targets: [target("other")], interval: "1s", state: { directory: "elsewhere" } });
  await expect.poll(faults).toContain("a change of interval, state.directory needs a restart");
  await daemon.turns(2);
  expect(cluster.replicas).toEqual({ app: 11, other: 1 });
  expect(await metricsOf(daemon)).toContain("fuzzyscale_reload_failed 1");

  reload({ targets: [target("other")], api, journal: { size: "2MiB" } });
  await expect.poll(() => cluster.replicas).toEqual({ app: 11, other: 11 });
  await expect.poll(() => metricsOf(daemon)).not.toContain('target="app"');
  expect(await metricsOf(daemon)).toContain("fuzzyscale_reload_failed 0");
  expect(await post(daemon, "other/pause")).toMatch(/^200/);
});

test.for([
  ["a restart with the clock 14 days behind", { wall: -14 * 86400, isRebooted: false }, 3000],
  ["a restart with the clock 6 hours ahead", { wall: 6 * 3600, isRebooted: false }, 3000],
  ["a reboot", { wall: 600, isRebooted: true }, 3000],
  ["a reboot with the clock behind", { wall: -14 * 86400, isRebooted: true }, 3600],
])("the last release's pin for an hour ends on time after %s", async ([, { wall, isRebooted }, left]) => {
  const saved = released("overrides.json");
  const { at } = JSON.parse(saved);
  const boot = isRebooted ? { boot: "another", uptime: 5 } : { boot: at.boot, uptime: at.uptime + 600 };
  const moment = { wall: at.wall + wall, ...boot };
  let now = 0;
  const directory = scratch({ "overrides.json": saved });
  const overrides = new Overrides(directory, { monotonic: () => now, moment: () => moment });
  await overrides.load(pino({ level: "silent" }));
  moment.wall += 86400;
  now = left - 1;
  expect([overrides.expire(), overrides.observe("idle")]).toEqual([[], { pinned: 2 }]);
  now = left;
  expect([overrides.expire(), overrides.observe("idle")]).toEqual([["idle"], {}]);
});

test("the daemon is found from its config, and never by default", () => {
  const config = scratchFile("c.yml", stringify({ targets: [target("app")], api: { listen: "[::]:1234" } }));
  expect(findDaemon({ config }).url).toBe("http://[::1]:1234");
  expect(() => findDaemon({})).toThrow("give --config FILE, --url URL or --cluster FILE");
});
