import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { startLocalPlatform } from "../../src/provider/local/platform.ts";
import { fuzzyscale } from "../support/cli.js";
import { needProgram } from "../support/needs.js";
import { openSite } from "./site.js";
import { unpackImage } from "./support.js";

const VEHICLES = 20;

/** Stands in for the gateway and Swarm. A function gets only the files of its image. */
async function startPlatform(site) {
  // The path of the secret comes from the daemon's environment, and so is moved under the daemon's root.
  site.mountSecrets(join(site.rootOf("daemon"), "var/openfaas/secrets"), ["mqtt-traffic-password"]);
  const platform = await startLocalPlatform({
    address: { host: "127.0.0.1", port: 0 },
    credentials: { user: "admin", password: site.secrets["basic-auth-password"] },
    commandFor: ({ service }) =>
      unpackImage("functions/Dockerfile", site.rootOf(service), { FUNCTION: service }).command,
    log: pino({ level: "silent" }),
  });
  onTestFinished(() => platform.close());
  for (const address of ["provider:8080", "gateway:8080", "gateway:8082", "metrics:8080"]) {
    site.addresses.set(address, new URL(platform.url).port);
  }
  return platform;
}

// It takes half a minute, because the shipped window of 20 s must fill before the first decision.
test("the shipped files run the traffic application up to its first scaling", { timeout: 120_000 }, async (context) => {
  needProgram(context, "wget");
  const site = await openSite(context, { MESSAGE_COST: "2ms" });
  const platform = await startPlatform(site);
  await site.startBroker();
  const prometheus = site.start("prometheus", [needProgram(context, "prometheus")], {
    edit: (text) => text.replace("/appmetrics", "/function/metrics/appmetrics"),
  });
  const [daemon] = ["daemon", "agent"].map((name) =>
    site.start(name, unpackImage("Dockerfile", site.rootOf(name)).command),
  );
  for (const name of ["gatherer", "decision", "calc", "metrics", "fuzzy"]) {
    await expect.poll(() => platform.replicas(name).ready, { message: name }).toBeGreaterThan(0);
  }
  await expect.poll(daemon.isHealthy).toBe(true);
  await expect.poll(prometheus.isHealthy).toBe(true);

  const login = ["--broker", site.urlOf("mosquitto", "mqtt"), "--user", "fleet"];
  const vehicles = fuzzyscale(["vehicles", ...login, "--count", `${VEHICLES}`, "--duration", "2m", "--json"], {
    env: { FUZZYSCALE_MQTT_PASSWORD: site.secrets["mqtt-fleet-password"] },
  });
  await expect.poll(() => platform.replicas("gatherer").replicas, { timeout: 90_000 }).toBeGreaterThan(1);

  const query = async (promql, label) => {
    const reply = await fetch(`${site.urlOf("prometheus")}/api/v1/query?${new URLSearchParams({ query: promql })}`);
    return Object.fromEntries((await reply.json()).data.result.map(({ metric, value }) => [metric[label], +value[1]]));
  };
  await expect.poll(() => query("up", "job")).toEqual({ traffic: 1, provider: 1, gateway: 1, fuzzyscale: 1 });
  expect(await query("node_up", "node")).toEqual({ [hostname()]: 1 });
  expect(await query("gateway_service_count", "function_name")).toHaveProperty("fuzzy", 1);
  expect((await query("function_invocation_seconds_count", "job")).traffic).toBeGreaterThan(VEHICLES);
  expect((await (await fetch(`${site.urlOf("daemon")}/status`)).json()).faults).toEqual([]);

  vehicles.kill("SIGINT");
  const { sent, answered, unanswered, lateShare } = JSON.parse((await vehicles).stdout);
  expect(sent).toBeGreaterThan(VEHICLES);
  // Ctrl-C does not wait for the replies that are on their way.
  expect({ unanswered, lateShare }).toEqual({ unanswered: 0, lateShare: 0 });
  expect(sent - answered).toBeLessThan(VEHICLES / 2);

  daemon.child.kill();
  expect((await daemon.child).exitCode).toBe(0);
  const [volume] = site.stack.services.daemon.volumes;
  expect(existsSync(join(site.rootOf("daemon"), volume.target, "state/knowledge.json"))).toBe(true);
});
