// What the router exports for each function. docs/reference.md defines each series.
import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import { OUTCOMES } from "./call.ts";
import type { CallCounter, Route } from "./route.ts";

const PREFIX = "fuzzyscale_router_";
/** They include the gateway's bounds and the round figures that objectives tend to be. */
const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.35, 0.5, 0.75, 1, 1.5, 2, 2.5, 3.5, 5, 10, 20, 60];

const GAUGES: readonly [name: string, help: string, read: (route: Route) => number | null][] = [
  ["in_flight", "Calls at a replica.", (route) => route.inFlight],
  ["queued", "Calls that wait for a replica.", (route) => route.queued + (route.backlog ?? 0)],
  ["backlog", "Those of them that are async, and wait on disk.", (route) => route.backlog],
  ["replicas", "Replicas that get calls.", (route) => route.ready],
  ["objective_seconds", "The latency objective at which lateness is counted.", (route) => route.objective],
];

/** Registers the series, and returns what makes a function's counter. */
export function routerMetrics(registry: Registry): (route: Route) => CallCounter {
  const routes = new Set<Route>();
  const series = (name: string, help: string, ...labels: string[]) => ({
    name: PREFIX + name,
    help,
    labelNames: ["function_name", ...labels],
    registers: [registry],
  });
  for (const [name, help, read] of GAUGES) {
    new Gauge({
      ...series(name, help),
      collect() {
        this.reset();
        for (const route of routes) {
          const value = read(route);
          if (value !== null) this.set({ function_name: route.name }, value);
        }
      },
    });
  }
  const arrivals = new Counter(series("arrivals_total", "Calls that arrived."));
  const calls = new Counter(series("calls_total", "Calls that ended.", "outcome"));
  const late = new Counter(series("late_total", "Calls that were not answered well within the objective."));
  const slow = new Counter(series("slow_total", "Calls that took longer than the objective."));
  const wait = new Histogram({ ...series("wait_seconds", "Time in the queue."), buckets: [] });
  const service = new Histogram({ ...series("service_seconds", "Time at a replica."), buckets: [] });
  const latency = new Histogram({ ...series("latency_seconds", "Time from arrival to end."), buckets: BUCKETS });

  return (route) => {
    const labels = { function_name: route.name };
    routes.add(route);
    // A series that first appears above zero would hide its first calls from `rate()`.
    for (const counter of [arrivals, late, slow]) counter.inc(labels, 0);
    for (const outcome of OUTCOMES) calls.inc({ ...labels, outcome }, 0);
    for (const histogram of [wait, service, latency]) histogram.zero(labels);
    return {
      arrived: () => arrivals.inc(labels),
      ended({ outcome, waitSeconds, serviceSeconds }) {
        const seconds = waitSeconds + (serviceSeconds ?? 0);
        const { objective } = route;
        const isServed = outcome === "ok" || outcome === "abandoned";
        calls.inc({ function_name: route.name, outcome });
        if (objective !== null) {
          if (seconds > objective) slow.inc(labels);
          if (seconds > objective || !isServed) late.inc(labels);
        }
        // A quick refusal would make an overloaded function look fast.
        if (outcome !== "refused") latency.observe(labels, seconds);
        // A quick failure says nothing of how long the work takes.
        if (serviceSeconds === null || !isServed) return;
        wait.observe(labels, waitSeconds);
        service.observe(labels, serviceSeconds);
      },
      remove() {
        routes.delete(route);
        for (const metric of [arrivals, late, slow, wait, service, latency]) metric.remove(labels);
        for (const outcome of OUTCOMES) calls.remove({ ...labels, outcome });
      },
    };
  };
}
