import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { freePort } from "../../../src/util/address.ts";
import { startLockedBroker } from "../../adapters/mqtt/support.js";
import { PASSWORD, runDaemon } from "../../daemon/support.js";
import { seriesOf } from "../../functions/support.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch, scratchFile } from "../../support/files.js";
import { rowsOf, startExperiment } from "./support.js";

/** A broker with a login, a platform and a daemon that deploys to it, each a process. There is no node agent. */
async function startCluster(context) {
  const broker = await startLockedBroker(context, { fleet: "right" });
  const platform = fuzzyscale(["local", "--listen", "127.0.0.1:0"], { env: { FUZZYSCALE_GATEWAY_PASSWORD: PASSWORD } });
  const gateway = await new Promise((resolve) => platform.stdout.once("data", (line) => resolve(`${line}`.trim())));
  const environment = {
    mqtt_url: broker.url,
    mqtt_user: "fleet",
    mqtt_password: "right",
    gateway_url: gateway,
    decision_mode: "gateway",
    message_cost: "50ms",
  };
  const functions = Object.fromEntries(
    ["gatherer", "decision", "metrics"].map((name) => [name, { image: `fuzzyscale-${name}`, environment }]),
  );
  const directory = scratch({ "stack.yml": stringify({ provider: { name: "openfaas" }, functions }) });
  const metrics = `${gateway}/function/metrics/appmetrics`;
  const daemon = await runDaemon(directory, {
    interval: "250ms",
    window: "1s",
    monitor: { type: "scrape", url: metrics },
    platform: { type: "openfaas", url: gateway, password: { env: "GATEWAY_PASSWORD" } },
    deploy: { stack: "stack.yml" },
    targets: [
      { name: "gatherer", policy: "fuzzy", slo: { latency: 1 }, replicas: { max: 1 }, metrics: { preset: "traffic" } },
    ],
  });
  await expect.poll(async () => (await daemon.status()).targets.gatherer?.ready).toBe(1);
  await expect.poll(async () => (await fetch(metrics)).status).toBe(200);
  await expect.poll(async () => (await fetch(`${gateway}/function/decision/_/health`)).status).toBe(200);
  const site = {
    "--broker": broker.url,
    "--user": "fleet",
    "--password-file": scratchFile("password", "right"),
    "--metrics": metrics,
    "--status": daemon.log.find(({ url }) => url).url,
    "--window": "1s",
    "--hold": "3s",
  };
  return {
    daemon,
    gateway,
    flags: (changes) => Object.entries({ ...site, ...changes }).flat(),
    read: async (name) => seriesOf(await (await fetch(metrics)).text())[name],
  };
}

test("a cluster is checked before any load, measured as it runs, and a fault keeps the steps", {
  timeout: 90_000,
}, async (context) => {
  const { daemon, gateway, flags, read } = await startCluster(context);
  const out = scratch();

  const nobody = `127.0.0.1:${await freePort()}`;
  const mistakes = [
    [{ "--broker": `mqtt://${nobody}` }, "cannot reach the broker"],
    [{ "--password-file": scratchFile("password", "wrong") }, "refused the login"],
    [{ "--status": `http://${nobody}` }, "cannot reach the daemon"],
    [{ "--metrics": `${gateway}/metrics` }, "has no messages_total"],
    [{ "--gateway-metrics": `${gateway}/function/metrics/appmetrics` }, "does not list the gatherer"],
  ];
  await Promise.all(
    mistakes.map(async ([changes, message]) => {
      const result = await fuzzyscale(["experiment", "--json", "--out", out, ...flags(changes)]);
      expect(result).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringContaining(message) });
    }),
  );
  expect(await read("messages_total")).toBe(0);
  expect(readdirSync(out)).toEqual([]);

  // Someone else leaves a queue of 4 s behind: more than the step's 2 s of settling would clear.
  const login = flags({}).slice(0, 6);
  const others = fuzzyscale(["vehicles", ...login, "--count", "100", "--duration", "1s"]);
  await expect.poll(() => read("messages_total")).toBe(100);
  const measured = flags({ "--gateway-metrics": `${gateway}/metrics`, "--vehicles": "10", "--objective": "1s" });
  const { stdout, stderr } = await fuzzyscale(["experiment", "--json", "--out", out, ...measured]);
  await others;
  expect(JSON.parse(stdout).steps, stderr).toMatchObject([
    { decision: "gateway", vehicles: 10, answered: 10, lateShare: 0, replicas: 1, cpu: null },
  ]);

  const { child, said } = startExperiment(["--json", "--out", join(out, "cut"), ...flags({ "--vehicles": "2:9:1" })]);
  await said(/^2 vehicles, decision unknown/m);
  await daemon.stop();
  expect(await child).toMatchObject({
    exitCode: 1,
    stdout: "",
    stderr: expect.stringMatching(/cannot reach the daemon/),
  });
  expect(rowsOf(join(out, "cut"), "steps.csv")[0]).toMatchObject({ decision: "", vehicles: "2", cpu: "", memory: "" });
  expect(readdirSync(join(out, "cut")).filter((name) => !name.startsWith("."))).toHaveLength(9);
});
