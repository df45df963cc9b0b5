import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { neighboursOf, STOCK_PORTS } from "../../../src/setup/init/monitor-search.ts";
import { survey } from "../../../src/setup/init/survey.ts";
import { gatewayPage, routerPage } from "../../adapters/monitors/support.js";
import { PASSWORD } from "../../adapters/platforms/support.js";
import { scratchFile } from "../../support/files.js";
import { server } from "../../support/servers.js";
import { gatewayWith } from "./support.js";

const NAMES = ["resize", "thumbs", "nodeinfo"];
const pageOf = (names) => names.map((name) => gatewayPage(name, [])).join("");

/** Surveys a gateway whose stock ports are those of this test's servers. `prometheus` is the functions that it has. */
async function search({ page = "", prometheus = [], functions = NAMES, ports } = {}) {
  const logins = [];
  const recorded = (reply) =>
    server(async (request, response) => {
      logins.push(request.headers.authorization);
      response.end(reply(await text(request)));
    });
  const servers = {
    gateway: await gatewayWith(functions.map((name) => ({ name, replicas: 1 }))),
    metrics: await recorded(() => page),
    prometheus: await recorded((form) => {
      const query = new URLSearchParams(form).get("query");
      const known = prometheus.filter((name) => query.includes(`gateway_service_count{function_name="${name}"}`));
      const result = known.map((name) => ({ metric: { function_name: name }, value: [0, "1"] }));
      return JSON.stringify({ status: "success", data: { resultType: "vector", result } });
    }),
  };
  const own = Object.fromEntries(Object.entries(servers).map(([name, { url }]) => [name, Number(new URL(url).port)]));
  const password = { file: scratchFile("password", PASSWORD) };
  const platform = { type: "openfaas", url: servers.gateway.url, user: "admin", password };
  return { ...(await survey({ platform }, { ...own, ...ports })), servers, logins };
}

test("the metrics port is found, a Prometheus with one namesake is passed over, and neither gets the login", async () => {
  const { monitor, tried, servers, logins } = await search({ page: pageOf(NAMES), prometheus: ["nodeinfo"] });
  expect(monitor).toEqual({ type: "scrape", url: `${servers.metrics.url}/metrics` });
  expect(tried).toEqual([
    `${servers.gateway.url}/metrics: it refused the login (HTTP 401)`,
    `${servers.prometheus.url}: it has series for 1 of the 3 functions looked for`,
    `${servers.metrics.url}/metrics: it has the gateway's metrics`,
  ]);
  expect(new Set(logins)).toEqual(new Set([undefined]));
});

test("a Prometheus that has the functions is preferred, even if it lacks the newest", async () => {
  const { monitor, servers } = await search({ page: pageOf(NAMES), prometheus: NAMES.slice(1) });
  expect(monitor).toEqual({ type: "prometheus", url: servers.prometheus.url });
});

test.for([
  ["another gateway's page", pageOf(["other"]), "it has series for none of the 3 functions"],
  ["a web page", "<html>", "line 1 is not in Prometheus's text format"],
])("%s is no monitor", async ([, page, reason]) => {
  const { monitor, tried } = await search({ page });
  expect([monitor, tried.at(-1)]).toEqual([undefined, expect.stringContaining(reason)]);
});

test.for([
  ["is not on its stock port", { ports: { gateway: 1 } }],
  ["has no function yet", { functions: [] }],
])("no other port is tried where the gateway %s", async ([reason, options]) => {
  const { monitor, tried, logins } = await search({ page: pageOf(NAMES), ...options });
  expect([monitor, logins, tried.at(-1)]).toEqual([undefined, [], expect.stringContaining(reason)]);
});

test("the stock ports are looked for on the gateway's own host", () => {
  const urls = (gateway) => neighboursOf(gateway, STOCK_PORTS).map(({ url }) => url);
  expect(urls("http://[2001:db8::1]:8080/")).toEqual([
    "http://[2001:db8::1]:9090",
    "http://[2001:db8::1]:8082/metrics",
  ]);
  expect(urls("https://gateway.invalid")).toEqual([]);
});

test.for([
  ["gateway", gatewayPage, "code", [200, 500, 429]],
  ["router", routerPage, "outcome", ["ok", "error", "refused"]],
])("failures and refusals are read from the %s's series", async ([, pageFor, label, ends]) => {
  const calls = [960, 30, 10].map((count, at) => ({ count, [label]: ends[at], seconds: 0.2 }));
  const { found } = await search({ page: pageFor("app", calls), functions: ["app"] });
  expect(found[0].metrics.endings).toEqual({ calls: 1000, failedShare: 0.03, refusedShare: 0.01, span: null });
});

test("a gateway that answers, but drops the request for its list, is asked to reach its Prometheus", async () => {
  const { url } = await server((request, response) =>
    request.url === "/system/info" ? response.end('{"provider":{}}') : response.destroy(),
  );
  await expect(survey({ platform: { type: "openfaas", url } })).rejects.toThrow("faas_prometheus_host");
});
