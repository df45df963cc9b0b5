import { expect, test } from "vitest";
import { scratch } from "../support/files.js";
import { fakeCluster, runDaemon, target } from "./support.js";

test("a daemon that starts while the gateway is away leaves a sleeping target at zero until a request comes", async () => {
  const cluster = await fakeCluster({ replicas: { app: 0 }, rate: 0, down: ["/system/"] });
  // The stand-in has one answer for both, so nothing is in flight while nothing arrives.
  const metrics = { queries: { rate: "test_rate", inFlight: "test_rate" } };
  const app = { ...target("app"), metrics, scaleToZero: { after: "15m" } };
  const daemon = await runDaemon(scratch(), { ...cluster.config, targets: [app] });
  await daemon.turns(2);
  cluster.down = [];
  await expect.poll(daemon.status).toMatchObject({ targets: { app: { ready: expect.any(Number) } } });
  await daemon.turns(5);
  expect(cluster.writes).toEqual([]);
  cluster.rate = 1;
  await expect.poll(() => cluster.replicas.app).toBeGreaterThan(0);
});
