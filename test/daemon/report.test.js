import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { server } from "../support/servers.js";
import { fakeCluster, runDaemon } from "./support.js";

/** A gateway's page that counts the calls which `call` is told of. */
async function countingPage() {
  const calls = { quick: 0, slow: 0, 429: 0, 500: 0 };
  function seriesOf(code, within, all) {
    const labels = `function_name="app",code="${code}"`;
    return `gateway_function_invocation_total{${labels}} ${all}
gateway_functions_seconds_bucket{${labels},le="1"} ${within}
gateway_functions_seconds_bucket{${labels},le="+Inf"} ${all}
gateway_functions_seconds_sum{${labels}} ${0.1 * within + 2 * (all - within)}
gateway_functions_seconds_count{${labels}} ${all}\n`;
  }
  const { url } = await server((_, response) => {
    const started = Object.values(calls).reduce((sum, count) => sum + count);
    const errors = [429, 500].map((code) => seriesOf(code, calls[code], calls[code])).join("");
    const served = seriesOf(200, calls.quick, calls.quick + calls.slow);
    response.end(`gateway_function_invocation_started{function_name="app"} ${started}\n${served}${errors}`);
  });
  function call(more) {
    for (const [kind, count] of Object.entries(more)) calls[kind] += count;
  }
  return { url, call };
}

test("a backtest takes the load of a new target from its daemon, which has saved none yet", async () => {
  const [directory, cluster, page] = [scratch(), await fakeCluster(), await countingPage()];
  const calling = setInterval(() => page.call({ quick: 5 }), 50);
  onTestFinished(() => clearInterval(calling));
  const daemon = await runDaemon(directory, {
    dryRun: true,
    monitor: { type: "scrape", url: page.url },
    platform: cluster.config.platform,
    targets: [{ name: "app", slo: { latency: "1s" }, replicas: { max: 4 } }],
  });
  await expect.poll(async () => (await (await daemon.get("/targets/app/load")).json()).rates.length).toBeGreaterThan(4);
  const flags = ["--config", "config.yml", "--policy", "fixed", "--workers", "1", "--json"];
  const backtest = (...more) => fuzzyscale(["backtest", ...flags, ...more], { cwd: directory });
  expect(await backtest()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("add its --url") });
  expect(await backtest("--url", daemon.url)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('"fixed"'),
  });
  await daemon.stop();
});

test("the report counts every call across a restart, and the charts outlive it", async () => {
  const [directory, cluster, page] = [scratch(), await fakeCluster(), await countingPage()];
  const config = {
    window: "10s",
    monitor: { type: "scrape", url: page.url },
    platform: cluster.config.platform,
    defaults: { policy: "fixed", slo: { latency: "1s" } },
    targets: [{ name: "app", replicas: { min: 2, max: 4 } }],
  };
  const get = async (daemon, path) => (await daemon.get(path)).json();
  const untilCounted = (daemon, requests) =>
    expect.poll(async () => (await get(daemon, "/report")).targets.app?.requests).toBe(requests);

  const first = await runDaemon(directory, config);
  await expect.poll(async () => (await first.status()).targets.app?.decision.traffic).toBeTruthy();
  page.call({ quick: 90, slow: 7, 500: 3 });
  await untilCounted(first, 100);
  const before = await get(first, "/targets/app/history?span=day");
  await first.stop();
  page.call({ quick: 195, 429: 5 });
  const second = await runDaemon(directory, config);
  await untilCounted(second, 300);
  const after = await get(second, "/targets/app/history?span=day");
  expect(after.series.time[0]).toBe(before.series.time[0]);
  expect(after.series.time[0]).toBeGreaterThan(Date.parse(first.log[0].time) / 1000 || first.log[0].time / 1000);
  expect(after.decisions).toMatchObject([{ previous: 1, replicas: 2 }]);
  expect(await (await second.get("/report.html")).text()).toContain("15 of 300 requests were late");
  expect((await second.get("/report?days=0")).status).toBe(400);

  const live = JSON.parse((await fuzzyscale(["report", "--url", second.url, "--json"])).stdout).targets.app;
  expect(live).toMatchObject({ requests: 300, slow: 7, refused: 5, failed: 3, attainment: 0.95, isEstimated: false });
  expect((await get(second, `/targets/app/explain?at=${live.spells[0].at}`)).time).toBe(live.spells[0].at);
  await second.stop();
  // A pipe can be read only once.
  await execa("mkfifo", ["pipe.yml"], { cwd: directory });
  const [{ stdout }] = await Promise.all([
    fuzzyscale(["report", "--config", "pipe.yml", "--html", "week.html"], { cwd: directory }),
    execa("cp", ["config.yml", "pipe.yml"], { cwd: directory, timeout: 30_000 }),
  ]);
  expect(stdout).toContain(
    "It missed its objective of 99 % within 1 s: 15 of 300 requests were late (7 slow, 5 refused, 3 failed).",
  );
  expect(readFileSync(join(directory, "week.html"), "utf8")).toContain(`at=${live.spells[0].at}`);
});
