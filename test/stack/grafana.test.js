import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { ask } from "../../src/adapters/monitors/prometheus/client.ts";
import { startPrometheus } from "../../src/adapters/monitors/prometheus/server.ts";
import { gatewayPage } from "../adapters/monitors/support.js";
import { listen, startBroker } from "../adapters/mqtt/support.js";
import { fakeDocker } from "../adapters/platforms/docker.js";
import { localPlatform, soon } from "../adapters/platforms/support.js";
import { runDaemon } from "../daemon/support.js";
import { startFunction } from "../functions/support.js";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { server } from "../support/servers.js";

const { panels, templating } = JSON.parse(readFileSync("stack/grafana.json", "utf8"));
const queries = panels.flatMap(({ title, targets = [] }) => targets.map((target) => ({ title, ...target })));
const variable = templating.list.find(({ name }) => name === "target");

/**
 * Grafana's Prometheus source escapes the values of a variable that takes several for a pattern within a string, and
 * joins them as alternatives. The value for "All" goes in as it is.
 */
function filledIn(expr, chosen) {
  const escaped = chosen?.map((name) => name.replaceAll(".", "\\\\."));
  const value = escaped ? `(${escaped.join("|")})` : variable.allValue;
  return expr.replaceAll("$target", () => value).replaceAll("$__rate_interval", "1m");
}

test("the panels fit the grid side by side, and take their source from the variable", () => {
  const cells = panels.flatMap(({ gridPos: { x, y, w, h } }) =>
    Array.from({ length: w * h }, (_, i) => [x + (i % w), y + Math.floor(i / w)]),
  );
  expect(cells.filter(([x]) => x >= 24)).toEqual([]);
  expect(new Set(cells.map(String)).size).toBe(cells.length);
  expect(new Set(panels.map(({ id }) => id)).size).toBe(panels.length);
  const sources = [variable, ...panels.filter(({ type }) => type !== "row")].map(({ datasource }) => datasource.uid);
  expect(new Set(sources)).toEqual(new Set([`\${${templating.list.find(({ type }) => type === "datasource").name}}`]));
  // Only then does Grafana escape the names.
  expect(variable.multi).toBe(true);
});

test("every query has data from a real daemon and router, and only of the chosen targets", async (context) => {
  needProgram(context, "prometheus");
  // Unescaped, the first name would match the second. The third is too slow for its objective.
  const seconds = { "api.v2": 0.05, "api-v2": 0.05, slow: 2 };
  const names = Object.keys(seconds);
  const docker = await fakeDocker();
  for (const name of names) docker.add(name);
  const calls = (name) => [{ count: Math.floor(performance.now() / 25), code: 200, seconds: seconds[name] }];
  const page = await server((_, response) =>
    response.end(names.map((name) => gatewayPage(name, calls(name))).join("")),
  );
  const broker = await startBroker(context);
  const [daemon, metrics, agent] = await Promise.all([
    runDaemon(scratch(), {
      platform: { type: "swarm", socket: docker.socket },
      monitor: { type: "scrape", url: page.url },
      targets: names.map((name) => ({ name, slo: { latency: 1 }, replicas: { max: 6 }, reserve: 2 })),
    }),
    startFunction("metrics", { mqtt_url: broker.url }),
    listen(broker),
  ]);
  const report = { interval: 60, cpu: 0.5, memory: 0.4, temperature: 81, throttle: { throttled: true } };
  agent.publish("nodes/pi-1/metrics", report);
  const { platform, gateway, spec } = await localPlatform();
  const routed = ["slow", "api-v2"];
  for (const service of routed) await gateway.deploy(spec({}, { service }), soon());
  const scrape = [`${daemon.url}/metrics`, `${metrics.url}/appmetrics`, `${platform.url}/metrics`];
  const prometheus = await startPrometheus({ scrape, scrapeInterval: 0.5 });
  onTestFinished(() => prometheus.close());
  const points = async (promql) => (await ask(prometheus, { promql, title: promql }, soon())).points;

  /** Each query's points, once all have some. On a busy machine a scrape times out, which empties them for a moment. */
  async function answersFor(choice) {
    let answers;
    const lacking = async () => {
      await Promise.all(routed.map(async (name) => (await fetch(`${platform.url}/function/${name}`)).text()));
      answers = await Promise.all(queries.map(({ expr }) => points(filledIn(expr, choice))));
      return queries.filter((_, i) => !answers[i].some(({ value }) => Number.isFinite(value))).map(({ expr }) => expr);
    };
    await expect.poll(lacking, { interval: 500, timeout: 40_000 }).toEqual([]);
    return answers;
  }

  const chosen = ["api.v2", "slow"];
  const answers = await answersFor(chosen);
  for (const [i, { expr, legendFormat }] of queries.entries()) {
    for (const { labels } of answers[i]) {
      expect([...chosen, undefined], expr).toContain(labels.target ?? labels.function_name);
      for (const [, label] of legendFormat.matchAll(/\{\{(\w+)\}\}/g)) expect(labels, expr).toHaveProperty(label);
    }
  }
  await answersFor(undefined);
  // Grafana offers the values that the label had within the chosen time range.
  const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(variable.query);
  const offered = await points(`last_over_time(${metric}[1h])`);
  expect(offered.map(({ labels }) => labels[label]).sort()).toEqual(names.toSorted());
});
