import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { exchange } from "../../../src/util/http-client.ts";
import { gatewayPage, trafficPage } from "../../adapters/monitors/support.js";
import { soon } from "../../adapters/platforms/support.js";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { server } from "../../support/servers.js";
import { realPrometheus } from "../doctor/support.js";
import { env, gatewayWith, init } from "./support.js";

test("with Prometheus, each function gets the preset that has its series, and a second scaler is named", async (context) => {
  const calls = [
    { count: 500, code: 200, seconds: 0.2 },
    { count: 50, code: 502, seconds: 9 },
  ];
  const page = [gatewayPage("resize.fn", calls), gatewayPage("idle.fn", []), gatewayPage("gatherer.fn", [])].join("");
  const prometheus = await realPrometheus(context, {
    page: page + trafficPage(100),
    interval: "500ms",
    rules: [{ alert: "APIHighInvocationRate", expr: "rate(gateway_function_invocation_total[10s]) > 5" }],
  });
  const gateway = await gatewayWith(["resize", "idle", "gatherer", "unscraped"].map((name) => ({ name, replicas: 2 })));
  const flags = ["--gateway", gateway.url, "--namespace", "fn", "--prometheus", prometheus.url];
  const { config, text: file, stderr } = await init(flags, { env });
  expect(
    config.targets.map(({ name, metrics, slo, replicas }) => [name, metrics.preset, slo.latency, replicas.min]),
  ).toEqual([
    ["gatherer", "traffic", 4, 1],
    ["idle", "openfaas", 1, 2],
    ["resize", "openfaas", 0.5, 1],
    ["unscraped", undefined, 1, 2],
  ]);
  expect(file).toContain("500 calls since the counters began took at most 250 ms");
  expect(config.targets.map(({ slo }) => slo.attainment)).toEqual([0.99, 0.99, 0.85, 0.99]);
  expect(config.calibration.history).toBe(15 * 86400);
  expect(stderr.match(/^warning: .*/gm)).toEqual([
    expect.stringMatching(/resize: of 550 calls since the counters began, 9.09 % failed.* 85 % and not 99 %/),
    expect.stringContaining('"APIHighInvocationRate" can make the gateway scale gatherer, idle, resize, unscraped'),
    expect.stringContaining("unscraped: Prometheus has no gateway_function_invocation_started"),
  ]);
});

test("the namespace is taken from the list of functions, and a namesake in another is left aside", async () => {
  const calls = (seconds) => [{ count: 500, code: 200, seconds }];
  const page = await server((_, response) =>
    response.end(gatewayPage("app", calls(4)) + gatewayPage("app.staging", calls(0.2))),
  );
  const gateway = await gatewayWith([{ name: "app", namespace: "staging", replicas: 1 }]);
  const { config } = await init(["--gateway", gateway.url, "--metrics", page.url], { env });
  expect(config).toMatchObject({ platform: { namespace: "staging" }, targets: [{ slo: { latency: 0.5 } }] });
});

test("the last day counts where it has enough calls, and the window fits the scrapes", async () => {
  const page = { job: "gateway", instance: "a" };
  const histogram = (bound) => [0.25, 1, 2.5, Infinity].map((le) => [{ le: `${le}` }, le >= bound ? 300 : 0]);
  const { url } = await server(async (request, response) => {
    const query = new URLSearchParams(await text(request)).get("query") ?? "";
    const series = query.includes("_bucket") ? histogram(query.includes("increase") ? 1 : 0.25) : [[page, 1]];
    const result = series.map(([metric, value]) => ({ metric, value: [0, `${value}`] }));
    const data = { resultType: "vector", result, activeTargets: [{ labels: page, scrapeInterval: "15s" }] };
    response.end(JSON.stringify({ status: "success", data }));
  });
  const gateway = await gatewayWith([{ name: "app", replicas: 1 }]);
  const written = await init(["--gateway", gateway.url, "--prometheus", url], { env });
  expect(written.config).toMatchObject({ window: 60, targets: [{ slo: { latency: 2.5 } }] });
  expect(written.text).toContain("300 calls in the last 24 h");
  expect(written.stderr).not.toContain("scrape_interval");
});

test.for([
  ["--monitor-token-file secret", "Bearer hunter2", "check --monitor-token-file"],
  ["--monitor-user 007 --monitor-password-file secret", `Basic ${btoa("007:hunter2")}`, "check --monitor-user and --"],
])("a Prometheus that needs a login takes %s, and the config gets it too", async ([login, header, advice]) => {
  const seen = new Set();
  const { url } = await server((request, response) => {
    seen.add(request.headers.authorization);
    if (request.headers.authorization !== header) return response.writeHead(401).end();
    response.end(JSON.stringify({ status: "success", data: { resultType: "vector", result: [] } }));
  });
  const gateway = await gatewayWith([{ name: "app", replicas: 1 }]);
  const site = ["--gateway", gateway.url, "--prometheus", url];
  const flags = [...site, ...login.split(" ")];
  const written = await init(flags, { env, files: { secret: "hunter2\n" } });
  expect(written.text + written.stderr).not.toContain("hunter2");
  expect((await exchange("it", written.config.monitor, { signal: soon() })).status).toBe(200);
  expect([...seen]).toEqual([header]);

  const refusal = async (args) => (await fuzzyscale(["init", ...args], { env, cwd: scratch({ secret: "x" }) })).stderr;
  expect(await refusal(flags)).toContain(advice);
  expect(await refusal(site)).toContain("give --monitor-user and --monitor-password-file, or --monitor-token-file");
});
