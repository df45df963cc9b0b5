import { expect, test } from "vitest";
import { clockSkew } from "../../../src/setup/doctor/clock.ts";
import { examine, fakeGateway, fakePrometheus, found, realPrometheus, target } from "./support.js";

const load = (matchers) => `sum by (function_name) (rate(gateway_function_invocation_total{${matchers}}[10s])) > 5`;

test("each fault of a real Prometheus is found, and nothing else", async (context) => {
  const monitor = await realPrometheus(context, {
    page: 'gateway_service_count{function_name="app"} 1\nnode_up{node="pi-2"} 0\n',
    interval: "1s",
    alertmanager: true,
    rules: [
      { alert: "APIHighInvocationRate", expr: load('code="200"') },
      { alert: "Renamed", expr: load("function_name=~'a.p|other'") },
      { alert: "SparesTheTargets", expr: load('function_name!~"app|lost|own"') },
      { alert: "Failures", expr: load('code=~"5.."') },
      { alert: "Routed", expr: 'rate(fuzzyscale_router_arrivals_total{function_name="own"}[10s]) > 5' },
      { alert: "Refusals", expr: 'rate(fuzzyscale_router_calls_total{outcome="refused"}[10s]) > 0' },
      { alert: "Down", expr: "up == 0" },
      { record: "load", expr: load("") },
    ],
  });
  const targets = [target("app"), target("lost"), target("own", { metrics: { queries: { rate: "no_such_metric" } } })];
  const { platform } = await fakeGateway({ functions: targets });
  expect((await examine({ monitor, platform, targets, window: "2s" })).findings).toEqual([
    found("second-scaler", '"APIHighInvocationRate" can make the gateway scale app, lost, own through', "remove"),
    found("second-scaler", '"Renamed" can make the gateway scale app through Alertmanager', "remove"),
    found("second-scaler", '"Routed" can make the gateway scale own through Alertmanager', "remove"),
    found("retention", "keeps 15 days, and calibration.history is 90 days", "retention.time=90d"),
    found("scrape-interval", '"gateway" is scraped every 1 s', "500ms or less"),
    found("series", "lost: Prometheus has no gateway_function_invocation_started", "is scraped"),
    found("series", "own: the query metrics.queries.rate finds no series", "names and labels"),
    found("agents", '"pi-2" is silent', "check that it runs"),
  ]);
});

test("without an Alertmanager, only the stock rule is a finding", async () => {
  const rules = ["APIHighInvocationRate", "Busy"].map((name) => ({ type: "alerting", name, query: load("") }));
  const routes = { "/api/v1/rules": { groups: [{ rules }] }, "/api/v1/alertmanagers": { activeAlertmanagers: [] } };
  expect((await examine({ monitor: await fakePrometheus({ routes }) })).findings).toEqual([
    found("second-scaler", "as soon as an Alertmanager is added", "remove the rule"),
  ]);
});

test.for([
  ["90d", /^ok/],
  ["12w5d", /^finding/],
  ["1y", /^ok.*365 days/],
  ["30d or 2GiB", /^finding.*2GiB/],
  ["2GiB", /^skipped/],
])("a retention of %s is set against 90 days", async ([storageRetention, expected]) => {
  const monitor = await fakePrometheus({ routes: { "/api/v1/status/runtimeinfo": { storageRetention } } });
  expect((await examine({ monitor })).of("retention")[0]).toMatch(expected);
});

test("a server with only the query API has its other checks skipped", async () => {
  const { findings, of } = await examine({ monitor: await fakePrometheus() });
  expect(findings).toEqual([]);
  expect(of("retention")).toEqual(["skipped: needs an answer from Prometheus at /api/v1/status/runtimeinfo"]);
});

test("a Prometheus whose clock is off is a finding", async () => {
  expect((await examine({ monitor: await fakePrometheus({ skew: 3 * 86400 }) })).findings).toEqual([
    found("clock-skew", "Prometheus is 3 days ahead", "time server"),
  ]);
});

test("a slow answer is not taken for a clock that is off", () => {
  const clock = { value: { before: 100, theirs: 100.1, after: 105 } };
  expect(clockSkew({ prometheus: { clock }, docker: { engine: { needs: "" } } })[0].status).toBe("ok");
});

test("the nodes are judged from Prometheus when no broker is named", async () => {
  const series = (__name__, node, value, flag) => [{ __name__, node, flag }, value];
  const nodeSeries = [
    series("node_up", "pi-1", 1),
    series("node_throttle", "pi-1", 0, "underVoltage"),
    series("node_throttle", "pi-1", 1, "throttled"),
    series("node_throttle_since_boot", "pi-1", 1, "underVoltage"),
    series("node_memory_cgroup", "pi-1", 0),
  ];
  expect((await examine({ monitor: await fakePrometheus({ nodeSeries }) })).findings).toEqual([
    found("under-voltage", "since boot, but not now", "power supply"),
    found("memory-cgroup", '"pi-1"', "cgroup_enable=memory"),
  ]);
});
