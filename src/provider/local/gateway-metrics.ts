// The gateway's own series, since the local platform runs without one.
import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import type { FunctionState } from "../backend.ts";
import type { CallCounter, Route } from "../router/route.ts";

/** Exactly the gateway's: a finer histogram here would promise an accuracy that a cluster does not have. */
const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** Registers the series, and returns what makes a function's counter. */
export function gatewayMetrics(
  registry: Registry,
  list: () => Promise<FunctionState[]>,
): (route: Route) => CallCounter {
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
    async collect() {
      const functions = await list();
      this.reset();
      for (const { spec, replicas } of functions) this.set({ function_name: spec.service }, replicas);
    },
  });
  return ({ name }) => {
    const statuses = new Set<number>();
    return {
      arrived: () => starts.inc({ function_name: name }),
      ended({ status, waitSeconds, serviceSeconds }) {
        const labels = { code: status, function_name: name };
        statuses.add(status);
        ends.inc(labels);
        durations.observe(labels, waitSeconds + (serviceSeconds ?? 0));
      },
      remove() {
        starts.remove({ function_name: name });
        for (const code of statuses)
          for (const metric of [ends, durations]) metric.remove({ code, function_name: name });
      },
    };
  };
}
