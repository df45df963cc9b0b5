import { calibrate } from "../../core/policies/fuzzy/calibration.ts";
import type { ReplicaRange } from "../../core/settings.ts";
import { withTeardown } from "../../util/async.ts";
import { type LocalClusterOptions, startLocalCluster } from "../demo/local-cluster.ts";
import { startScaler } from "../demo/scaler.ts";
import { type SweepOptions, sweep } from "./sweep.ts";

export interface LocalSetup extends LocalClusterOptions {
  readonly replicas: ReplicaRange;
}

/** Sweeps a cluster and a daemon of its own, so that no mode inherits the other's replicas or shift. */
export function sweepLocally(setup: LocalSetup, options: SweepOptions): Promise<void> {
  const { counts, window, objective } = options;
  return withTeardown(async (teardown) => {
    const cluster = await startLocalCluster(setup, teardown);
    // As if the road had seen each count equally often.
    const calibration = calibrate(counts, window);
    const decisionScaling = setup.decision === "gateway" ? "group" : "none";
    const daemon = await startScaler(
      {
        ...setup,
        decisionScaling,
        policy: "fuzzy",
        monitor: "scrape",
        objective,
        window,
        interval: window / 4,
        calibration,
      },
      cluster,
      teardown,
    );
    const site = {
      broker: { url: cluster.brokerUrl },
      metrics: cluster.metricsUrl,
      status: `${daemon}/status`,
      gatewayMetrics: `${cluster.platform.url}/metrics`,
    };
    // A step that served nothing shows no mode, but here we deployed it ourselves.
    await sweep(site, {
      ...options,
      onStep: (step) => options.onStep({ ...step, decision: step.decision ?? setup.decision }),
    });
  });
}
