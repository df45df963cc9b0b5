import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { fakeCluster, PASSWORD, runDaemon, target } from "./support.js";

test("it calibrates, scales a target and its group, reports, and stops cleanly", async () => {
  const cluster = await fakeCluster({ replicas: { app: 1, calc: 1 }, rate: 60 });
  const calc = { name: "calc", replicas: { max: 10 }, group: { leader: "app", inverse: true } };
  const daemon = await runDaemon(scratch(), { ...cluster.config, targets: [target("app"), calc] });
  await expect.poll(() => cluster.replicas).toEqual({ app: 14, calc: 7 });
  cluster.rate = 0;
  await expect.poll(() => cluster.replicas).toEqual({ app: 1, calc: 10 });

  await expect.poll(daemon.status).toMatchObject({
    dryRun: false,
    targets: {
      app: { replicas: 1, ready: 1, reason: "0/s is no load and calls for 1 replica", calibration: { median: 50 } },
    },
  });
  expect((await daemon.get("/healthz")).status).toBe(200);
  expect((await daemon.get("/nothing")).status).toBe(404);
  expect(await (await daemon.get("/metrics")).text()).toContain('fuzzyscale_replicas_ready{target="app"} 1');
  expect(daemon.said(/^app 1 → 14: 60\/s is average load/)).toHaveLength(1);
  expect(await daemon.stop()).toMatchObject({ exitCode: 0, stdout: "" });
});

test("promtool finds nothing wrong with its metrics", async (context) => {
  const promtool = needProgram(context, "promtool");
  const daemon = await runDaemon(scratch(), (await fakeCluster()).config);
  await daemon.turns(3);
  const input = await (await daemon.get("/metrics")).text();
  expect(await execa(promtool, ["check", "metrics"], { input, reject: false })).toMatchObject({
    exitCode: 0,
    stderr: "",
  });
});

test("a dry run says what it would do, once, and writes nothing", async () => {
  const cluster = await fakeCluster();
  const directory = scratch();
  const daemon = await runDaemon(directory, cluster.config, { flags: ["--dry-run"] });
  await daemon.turns(10);
  await daemon.stop();
  expect(daemon.said(/^dry run: app 1 → 11/)).toHaveLength(1);
  expect(cluster.writes).toEqual([]);
  expect(existsSync(join(directory, "fuzzyscale-state"))).toBe(false);
});

test.for([
  ["Prometheus", "/api/"],
  ["OpenFaaS", "/system/"],
])("while %s is away it holds, says so once, and then goes on", async ([service, path]) => {
  const cluster = await fakeCluster();
  const daemon = await runDaemon(scratch(), cluster.config);
  await expect.poll(() => cluster.replicas.app).toBe(11);
  await daemon.turns(2);
  cluster.down = [path];
  const fault = new RegExp(`^cannot reach ${service} at`);
  await expect.poll(() => daemon.said(fault)).toHaveLength(1);
  cluster.rate = 0;
  await daemon.turns(15);
  expect(cluster.replicas.app).toBe(11);
  expect(daemon.said(fault)).toHaveLength(1);
  expect((await daemon.status()).faults).toContainEqual(expect.stringMatching(fault));
  expect((await daemon.get("/healthz")).status).toBe(200);

  cluster.down = [];
  await expect.poll(() => cluster.replicas.app).toBe(1);
  expect(daemon.said(new RegExp(`^resolved: cannot reach ${service}`))).toHaveLength(1);
});

test("a target whose replies hang does not hold up another, nor the stop", async () => {
  const cluster = await fakeCluster({ replicas: { app: 1, stuck: 1 }, hung: ["/stuck"] });
  const daemon = await runDaemon(scratch(), { ...cluster.config, targets: [target("stuck"), target("app")] });
  await expect.poll(() => cluster.replicas).toEqual({ app: 11, stuck: 1 });
  await expect.poll(() => daemon.said(/no answer in time/)).toHaveLength(1);
  expect((await daemon.stop()).exitCode).toBe(0);
});

test("it goes on scaling when its log can no longer be written", async () => {
  const cluster = await fakeCluster();
  const daemon = await runDaemon(scratch(), { ...cluster.config, log: { level: "debug" } });
  await expect.poll(() => cluster.replicas.app).toBe(11);
  daemon.closeLog();
  cluster.rate = 0;
  await expect.poll(() => cluster.replicas.app).toBe(1);
  expect((await daemon.get("/healthz")).status).toBe(200);
});

test("a refused login is named with its fix, and the password is in no log or page", async () => {
  const cluster = await fakeCluster();
  const password = `wrong-${PASSWORD}`;
  const daemon = await runDaemon(scratch(), { ...cluster.config, log: { level: "debug" } }, { password });
  await daemon.turns(5);
  expect(daemon.said(/refused the login.*GATEWAY_PASSWORD/)).toHaveLength(1);
  const everything = JSON.stringify([daemon.log, await daemon.status()]);
  expect(everything).not.toContain(password);
  expect(everything).not.toContain(btoa(`admin:${password}`));
});

test("a gateway that clamps is reported and not asked again and again", async () => {
  const cluster = await fakeCluster({ clamp: 5 });
  const daemon = await runDaemon(scratch(), cluster.config);
  await expect.poll(() => daemon.said(/within 1 to 5 replicas/)).toHaveLength(1);
  await daemon.turns(10);
  expect(cluster.writes).toEqual([11]);
  expect((await daemon.status()).targets.app.reason).toContain("capped at 5, all that the platform grants");
});

test("it calibrates again on its schedule, and after a failure", async () => {
  const cluster = await fakeCluster({ down: ["/api/"] });
  const retrying = await runDaemon(scratch(), cluster.config);
  await retrying.turns(2);
  cluster.down = [];
  await expect.poll(() => retrying.said(/^app calibrated on/)).toHaveLength(1);
  await retrying.stop();

  const scheduled = await runDaemon(scratch(), { ...cluster.config, calibration: { schedule: "* * * * * *" } });
  await expect.poll(() => scheduled.said(/^app calibrated on/).length).toBeGreaterThanOrEqual(3);
});

test.for([
  [{ monitor: undefined }, {}, 2, "monitor: is required for this command"],
  [{}, { GATEWAY_PASSWORD: "" }, 2, "GATEWAY_PASSWORD is empty or not set"],
  [{ deploy: { stack: "none.yml" } }, {}, 2, "none.yml: cannot read it"],
  [{ api: "taken" }, {}, 1, "the address is in use; is a daemon running already?"],
])("a set-up that cannot work is refused at the start: %#", async ([change, env, exitCode, message]) => {
  const { config } = await fakeCluster();
  const api = { listen: change.api ? new URL(config.platform.url).host : 0 };
  const cwd = scratch({ "c.yml": stringify({ ...config, ...change, api }) });
  const result = await fuzzyscale(["run", "--config", "c.yml"], { cwd, env: { GATEWAY_PASSWORD: PASSWORD, ...env } });
  expect(result).toMatchObject({ exitCode, stderr: expect.stringContaining(message) });
});

test("it compares its predictions with what happens, and exports the error", async () => {
  const cluster = await fakeCluster();
  const daemon = await runDaemon(scratch(), cluster.config);
  const metric = async (name) =>
    Number(new RegExp(`^fuzzyscale_${name} (.+)$`, "m").exec(await (await daemon.get("/metrics")).text())?.[1]);
  const errors = (part) => metric(`prediction_latency_error_ratio_${part}{target="app",kind="steady"}`);
  await expect.poll(() => errors("count")).toBeGreaterThan(3);
  expect(await metric('predicted_latency_seconds{target="app"}')).toBeCloseTo(cluster.latency, 1);
  const before = await errors("sum");
  cluster.latency *= 5;
  await expect.poll(() => errors("sum")).toBeGreaterThan(before + 0.7);
});
