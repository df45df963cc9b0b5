import { pino } from "pino";
import { expect, test } from "vitest";
import { createKnowledge, knowledgeOf } from "../../src/core/knowledge.ts";
import { toStored } from "../../src/core/stored.ts";
import { startLocalCluster } from "../../src/traffic/local-cluster.ts";
import { withTeardown } from "../../src/util/async.ts";
import { runDaemon } from "../daemon/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";

const OBJECTIVE = 1;

// The 50 vehicles keep 2.5 replicas busy, but to these sets they are a low load that calls for one.
const OPTIMISTIC = { samples: 1000, step: 20, median: 150, stddev: 50, max: 400 };

test("from an optimistic calibration the objective breaks, the sets shift left, and it holds again", {
  timeout: 120_000,
}, async ({ signal }) => {
  await withTeardown(async (teardown) => {
    const log = pino({ level: "silent" });
    const cluster = await startLocalCluster(
      { broker: "embedded", decision: "inline", messageCost: 0.05, log, signal },
      teardown,
    );
    const learned = toStored({ ...knowledgeOf(createKnowledge(), "gatherer").learned, calibration: OPTIMISTIC });
    const directory = scratch({
      "fuzzyscale-state/knowledge.json": JSON.stringify({ version: 2, targets: { gatherer: learned }, goneFor: {} }),
    });
    const config = {
      interval: "250ms",
      window: "1s",
      monitor: { type: "scrape", url: cluster.metricsUrl },
      platform: cluster.gateway,
      targets: [
        {
          name: "gatherer",
          policy: "fuzzy",
          slo: { latency: OBJECTIVE },
          replicas: { min: 1, max: 8 },
          fuzzy: { adjustmentFactor: 0.2 },
          metrics: { preset: "traffic" },
        },
      ],
    };
    const daemon = await runDaemon(directory, config);
    teardown.add(daemon.stop);
    const vehicles = fuzzyscale(["vehicles", "--broker", cluster.brokerUrl, "--count", "50", "--duration", "100s"]);
    teardown.add(async () => vehicles.kill());

    const decision = async () => (await daemon.status()).targets.gatherer?.decision;
    const latency = async () => (await decision())?.traffic?.meanLatency ?? Number.NaN;
    await expect.poll(latency).toBeGreaterThan(OBJECTIVE);
    expect((await decision()).replicas).toBeLessThan(3);

    let calmPolls = 0;
    const calmFor = async () => {
      calmPolls = (await latency()) < OBJECTIVE ? calmPolls + 1 : 0;
      return calmPolls;
    };
    await expect.poll(calmFor, { interval: 250, timeout: 80_000 }).toBeGreaterThanOrEqual(20);
    const { proposal, replicas, traffic } = await decision();
    expect(proposal.shift).toBeLessThan(0);
    expect(replicas).toBeGreaterThanOrEqual(3);
    expect(traffic.rate).toBeGreaterThan(35);
    expect(daemon.said(/shifted the sets left/).length).toBeGreaterThan(0);
  });
});
