import { randomBytes } from "node:crypto";
import { Counter, Registry } from "prom-client";
import { keepConnected } from "../../src/adapters/mqtt/connection.ts";
import { receiver } from "../../src/adapters/mqtt/messages.ts";
import { HttpError, pathOf, rateLimited, sendText } from "../../src/util/http-server.ts";
import { keepHeapSmall } from "../../src/util/memory.ts";
import { stderrLog as log } from "../../src/util/plain-log.ts";
import { monotonicSeconds } from "../../src/util/time.ts";
import { runFunction } from "../runtime/run.ts";
import { brokerSetting } from "../runtime/settings.ts";
import { nodeMetrics } from "./node-metrics.ts";
import { trafficMetrics } from "./traffic-metrics.ts";

const REQUESTS_PER_SECOND = 100;
/** Seconds for the broker to answer, which takes it a millisecond or so. */
const BROKER_TIMEOUT = 1;

// Each scrape of many nodes or vehicles leaves megabytes of garbage.
keepHeapSmall();

await runFunction(() => {
  const broker = brokerSetting();
  const registry = new Registry();
  const routes = [...trafficMetrics(registry, monotonicSeconds), nodeMetrics(registry, monotonicSeconds)];
  const malformed = new Counter({
    name: "messages_malformed_total",
    help: "Messages from vehicles, gatherers or agents that could not be read.",
    registers: [registry],
  });
  const subscription = {
    filters: routes.map(({ topics }) => topics.filter),
    receive: receiver(routes, log, () => malformed.inc()),
  };
  const connection = keepConnected(broker, {
    clientId: `metrics-${randomBytes(4).toString("hex")}`,
    log,
    subscription,
  });
  const obstacle = (): string | null => (connection.ready ? null : `not subscribed at ${broker.url}`);

  return {
    obstacle,
    stop: () => connection.close(),
    handle: rateLimited(REQUESTS_PER_SECOND, async (request, response) => {
      if (pathOf(request) !== "/appmetrics") throw new HttpError(404, "the metrics are at /appmetrics");
      // Counters that stand still would read as an empty road, and the autoscaler would scale down.
      const blind = obstacle();
      if (blind) throw new HttpError(503, blind);
      if (connection.recovering) throw new HttpError(503, "the broker has just come back, and not yet all its clients");
      if (!(await connection.answers(BROKER_TIMEOUT))) throw new HttpError(503, "the broker does not answer");
      sendText(response, 200, await registry.metrics(), registry.contentType);
    }),
  };
});
