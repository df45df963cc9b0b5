// The past in a real Prometheus and in a real VictoriaMetrics, which hold the same samples.
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../../src/util/address.ts";
import { startServerProcess } from "../../../src/util/processes.ts";
import { scratch } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { sharedPrometheusHolding } from "../../support/prometheus.js";
import {
  DAY,
  gatewayPage,
  MIXED,
  mixedCalls,
  near,
  never,
  prometheusInThePast,
  prometheusMonitor,
  routedCalls,
  routerPage,
  scrapes,
  stamped,
  TRAFFIC,
  target,
  trafficPage,
} from "./support.js";

const MINUTES = 14;
const counted = (page, replicas) => page.replace(/^(gateway_service_count\S+) 1/, `$1 ${replicas}`);

/** `app` goes from 2 to 5 replicas in minute 5, and nothing is scraped in minute 10. */
function pageAt(second) {
  if (second > 580 && second < 650) return "";
  return [
    counted(gatewayPage("app", mixedCalls(second), { running: 3 }), second < 270 ? 2 : 5),
    counted(gatewayPage("routed", []), 9),
    routerPage("routed", routedCalls(second), { objective: 1.5 }),
    'fuzzyscale_router_replicas{function_name="routed"} 3\n',
    counted(gatewayPage("gatherer", []), 4),
    trafficPage(second),
  ].join("");
}
const SECONDS = scrapes(5, 60 * MINUTES);
/** The minutes that follow two with one count and whole scrapes at both their ends. */
const COUNTS = [2, 2, 5, 5, 5, 5, 5, 5];

describe("Prometheus", () => {
  const START = Math.floor(Date.now() / 1000 / 60) * 60 - DAY;
  const prometheus = sharedPrometheusHolding(() => SECONDS.map((second) => stamped(pageAt(second), START + second)));
  async function past(subject) {
    const { monitor, clock } = await prometheusInThePast(prometheus.url);
    clock.now = START + 60 * MINUTES + 1;
    return { spans: await monitor.pastTraffic(subject, 3600, never), queries: clock.queries };
  }

  test("gives each minute in which the count stood and the page was scraped, in a few queries", async () => {
    const { spans, queries } = await past(target("app"));
    expect(spans).toEqual(COUNTS.map((ready) => near({ ...MIXED, span: 60, ready })));
    expect(queries).toHaveLength(5);
  });

  test("behind the router, the count is of the replicas that got calls, and lateness is as it was counted", async () => {
    const { spans } = await past({ ...target("routed", undefined, { latency: 1.5 }), routing: "shared-queue" });
    const truth = { rate: 20, lateShare: 0.2, refusedShare: 0.1, serviceTime: 0.2, histogram: null, ready: 3 };
    expect(spans).toMatchObject(Array(10).fill(near(truth)));
  });

  test("the application's page has no count, so the gateway's is taken", async () => {
    expect((await past(target("gatherer", "traffic"))).spans.at(-1)).toEqual(near({ ...TRAFFIC, span: 60, ready: 4 }));
  });

  test("custom queries hold for the past too", async () => {
    const queries = { rate: "2 * rate(messages_total[$window])", lateShare: "0.5" };
    const { spans } = await past(target("gatherer", "traffic", { queries }));
    expect(spans.at(-1)).toMatchObject(near({ rate: 24, throughput: 10, lateShare: 0.5, histogram: null }));
  });

  test("a target whose replicas were never counted has no past", async () => {
    expect((await past(target("other", "traffic"))).spans).toEqual([]);
  });
});

test("VictoriaMetrics with its defaults serves as Prometheus does", async (context) => {
  needProgram(context, "victoria-metrics");
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const isReady = (_, signal) =>
    fetch(`${url}/health`, { signal }).then(
      ({ ok }) => ok,
      () => false,
    );
  const args = [`-storageDataPath=${scratch()}`, `-httpListenAddr=${address}`];
  onTestFinished(await startServerProcess("victoria-metrics", args, isReady));
  const put = async (body) => {
    await fetch(`${url}/api/v1/import/prometheus`, { method: "POST", body });
    await fetch(`${url}/internal/force_flush`);
  };

  const minute = Math.floor(Date.now() / 1000 / 60) * 60;
  const start = minute - 60 * MINUTES;
  await put(SECONDS.map((second) => stamped(pageAt(second), 1000 * (start + second))).join(""));
  // An hour of 10 a second, with 40 s of 100.
  const peaked = (second) => 10 * second + 90 * Math.min(40, Math.max(0, second - 100));
  const series = 'gateway_function_invocation_started{function_name="peaked"}';
  await put(
    scrapes(5, 3600)
      .map((second) => `${series} ${peaked(second)} ${1000 * (minute - 3600 + second)}\n`)
      .join(""),
  );
  const monitor = prometheusMonitor(url);
  await expect
    .poll(async () => (await monitor.pastTraffic(target("app"), 3600, never)).slice(0, 8))
    .toEqual(COUNTS.map((ready) => near({ ...MIXED, span: 60, ready })));
  await expect
    .poll(() => monitor.calibrate(target("peaked"), 90 * DAY, never))
    .toMatchObject(near({ median: 10, max: 100 }));
  const { rates } = await monitor.history(target("app"), { from: start + 60, to: start + 540 }, never);
  expect([...rates]).toEqual(Array(24).fill(expect.closeTo(10)));

  // By default it answers as of 30 s ago, when this load had not begun.
  const now = Math.floor(Date.now() / 1000);
  const lately = (second) => `up 1\nnode_up{node="pi"} 1\n${gatewayPage("new", mixedCalls(second), { running: 3 })}`;
  await put(
    scrapes(5, 25)
      .map((second) => stamped(lately(second), 1000 * (now - 25 + second)))
      .join(""),
  );
  await expect.poll(() => monitor.read(target("new"), never)).toMatchObject(near({ ...MIXED, notices: [] }));
  const rate = 'sum(rate(gateway_function_invocation_started{function_name="new"}[$window]))';
  expect(await monitor.read(target("new", undefined, { queries: { rate } }), never)).toMatchObject(near({ rate: 10 }));
  expect(await monitor.nodes([], never)).toMatchObject([{ name: "pi", up: true }]);
  expect((await monitor.read(target("absent"), never)).notices).toEqual([expect.stringContaining("has no gateway_")]);
  await expect(monitor.read(target("new", undefined, { queries: { rate: "rate(" } }), never)).rejects.toThrow(
    "correct the query",
  );
});
