import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Deployments } from "./deployments.ts";

export interface GatewayMetrics {
  readonly registry: Registry;
  /** Counts the start of a call. The result counts its end. */
  started(name: string): (status: number) => void;
}

/** Exactly the gateway's: a finer histogram here would promise an accuracy that a cluster does not have. */
const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

export function gatewayMetrics(deployments: Deployments): GatewayMetrics {
  const registry = new Registry();
  const perFunction = { registers: [registry], labelNames: ["function_name"] };
  const perStatus = { registers: [registry], labelNames: ["code", "function_name"] };
  const starts = new Counter({ ...perFunction, name: "gateway_function_invocation_started", help: "Calls begun." });
  const ends = new Counter({ ...perStatus, name: "gateway_function_invocation_total", help: "Calls ended." });
  const durations = new Histogram({
    ...perStatus,
    name: "gateway_functions_seconds",
    help: "How long calls took.",
    buckets: BUCKETS,
  });
  new Gauge({
    ...perFunction,
    name: "gateway_service_count",
    help: "Requested replicas.",
    collect() {
      this.reset();
      for (const { spec, pool } of deployments.all()) this.set({ function_name: spec.service }, pool.status.replicas);
    },
  });
  return {
    registry,
    started(name) {
      starts.inc({ function_name: name });
      const observe = durations.startTimer();
      return (status) => {
        const labels = { code: String(status), function_name: name };
        ends.inc(labels);
        observe(labels);
      };
    },
  };
}
