import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import type { Route } from "../../src/adapters/mqtt/messages.ts";
import { MAX_VEHICLES, parseStatus, parseWorkReport, STATUS_TOPICS, WORK_TOPICS } from "../../src/traffic/messages.ts";
import { Recent } from "./recent.ts";

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10];
/** Past the last bucket, so that it is late under any objective, but no further, since it also enters the mean. */
const UNANSWERED_SECONDS = 10.001;

const MAX_GATHERERS = 1000;
/** A vehicle reports every second, and a gatherer with a backlog four times as often. */
const SILENT_SECONDS = 3;

/** Registers the application's metrics, and returns the routes that feed them. */
export function trafficMetrics(registry: Registry, now: () => number): Route[] {
  const registers = [registry];
  const vehicles = new Recent<null>(MAX_VEHICLES);
  const backlogs = new Recent<number>(MAX_GATHERERS);

  const messages = new Counter({ name: "messages_total", help: "Statuses that reached the broker.", registers });
  const dropped = new Counter({ name: "messages_dropped_total", help: "Statuses that gatherers gave up.", registers });
  const roundtrips = new Histogram({
    name: "message_roundtrip_seconds",
    help: "Time from a status to its reply, as vehicles report it. Unanswered ones lie above the last bucket.",
    buckets: BUCKETS,
    registers,
  });
  const invocations = new Histogram({
    name: "function_invocation_seconds",
    help: "Time that a gatherer spent on a status, without its wait in the queue.",
    buckets: BUCKETS,
    registers,
  });
  new Gauge({
    name: "messages_in_flight",
    help: "Statuses that gatherers hold, waiting or in hand.",
    registers,
    collect() {
      this.set([...backlogs.at(now()).values()].reduce((sum, backlog) => sum + backlog, 0));
    },
  });
  new Gauge({
    name: "active_cars",
    help: `Vehicles heard in the last ${SILENT_SECONDS} s.`,
    registers,
    collect() {
      this.set(vehicles.at(now()).size);
    },
  });

  return [
    {
      topics: STATUS_TOPICS,
      handle(id, fields) {
        const status = parseStatus(fields);
        messages.inc();
        vehicles.keep(id, null, now() + SILENT_SECONDS);
        for (const seconds of status.roundtrips) roundtrips.observe(seconds);
        for (let count = 0; count < status.unanswered; count++) roundtrips.observe(UNANSWERED_SECONDS);
      },
    },
    {
      topics: WORK_TOPICS,
      handle(id, fields) {
        const work = parseWorkReport(fields);
        backlogs.keep(id, work.backlog, now() + SILENT_SECONDS);
        dropped.inc(work.dropped);
        for (const seconds of work.invocations) invocations.observe(seconds);
      },
    },
  ];
}
