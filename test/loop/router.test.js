// The daemon on the real provider and its router, with nothing set but the function's own limit.
import { expect, onTestFinished, test, vi } from "vitest";
import { startPrometheus } from "../../src/adapters/monitors/prometheus/server.ts";
import { freePort } from "../../src/util/address.ts";
import { localPlatform, PASSWORD, soon } from "../adapters/platforms/support.js";
import { runDaemon } from "../daemon/support.js";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";

/** No bound of the router's histogram, so only its own count of late calls draws no notice. */
const OBJECTIVE = 0.6;
const SERVICE = 0.1;
const WINDOW = 2;

/** `count` callers that each call again as soon as they are answered. Returns what stops them and gives the statuses. */
function callers(call, count) {
  const statuses = new Set();
  let isOn = true;
  const running = Array.from({ length: count }, async () => {
    while (isOn) {
      const reply = await call(`/wait/${1000 * SERVICE}`);
      await reply.text();
      statuses.add(reply.status);
    }
  });
  const stop = async () => {
    isOn = false;
    await Promise.all(running);
    return [...statuses];
  };
  onTestFinished(stop);
  return stop;
}

test.for(["scrape", "prometheus"])(
  "under %s, a function with a limit is measured, modelled and scaled, through a restart of the provider",
  { timeout: 120_000 },
  async (type, context) => {
    if (type === "prometheus") needProgram(context, "prometheus");
    const address = { host: "127.0.0.1", port: await freePort() };
    async function start() {
      const local = await localPlatform({ address });
      await local.start(1, { max_inflight: "2" });
      return local;
    }
    const { platform, call } = await start();
    const monitor = { type, url: `${platform.url}/metrics` };
    if (type === "prometheus") {
      const prometheus = await startPrometheus({ scrape: [monitor.url], scrapeInterval: WINDOW / 5 });
      onTestFinished(() => prometheus.close());
      monitor.url = prometheus.url;
    }
    const config = {
      interval: WINDOW / 4,
      window: WINDOW,
      monitor,
      platform: { type: "openfaas", url: platform.url, password: { env: "GATEWAY_PASSWORD" } },
      targets: [{ name: "tiny", slo: { latency: OBJECTIVE }, replicas: { max: 3 } }],
    };
    const daemon = await runDaemon(scratch(), config, { password: PASSWORD });
    const tiny = async () => (await daemon.status()).targets.tiny;
    await expect.poll(tiny).toMatchObject({ settings: { routing: "shared-queue", concurrency: 2 }, replicas: 1 });

    // On the six places of three replicas, a call waits for five others.
    const stop = callers(call, 36);
    await expect.poll(tiny, { timeout: 40_000 }).toMatchObject({ ready: 3 });
    await daemon.turns(4);
    // On a busy machine, a round may have no reading.
    await vi.waitFor(async () => {
      const { model, decision } = await tiny();
      expect(model.serviceTime).toBeGreaterThan(0.95 * SERVICE);
      expect(model.serviceTime).toBeLessThan(decision.traffic.meanLatency / 3);
      expect(decision.traffic.inFlight).toBeGreaterThan(6);
    }, 30_000);
    expect(await stop()).toEqual([200]);
    expect((await daemon.status()).faults.join()).not.toContain("bucket");

    await platform.close();
    const { gateway } = await start();
    await expect.poll(async () => (await gateway.status("tiny", soon())).objective).toBe(OBJECTIVE);
  },
);
