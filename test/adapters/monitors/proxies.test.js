import { expect, test } from "vitest";
import { targetOfLabels } from "../../../src/config/labels.ts";
import { scraping, target } from "./support.js";

/** Calls at even times to one server that takes 0.1 s for each. `rateAt` is a function of the time. */
function served(rateAt, seconds) {
  const calls = [];
  for (let time = 0; time < seconds; time += 1 / rateAt(time))
    calls.push({ time, end: Math.max(time, calls.at(-1)?.end ?? 0) + 0.1 });
  return calls;
}

const sumOf = (calls) => calls.reduce((sum, { time, end }) => sum + end - time, 0);

function histogramOf(name, labels, ended) {
  const bucket = (le) =>
    `${name}_bucket{${labels},le="${le}"} ${ended.filter(({ time, end }) => le === "+Inf" || end - time <= le).length}`;
  return [
    ...[0.1, 0.3, 1.2, 5, "+Inf"].map(bucket),
    `${name}_sum{${labels}} ${sumOf(ended)}`,
    `${name}_count{${labels}} ${ended.length}`,
  ];
}

/** Each proxy's page, in the form that the real one has. */
const PAGES = {
  traefik(ended) {
    const labels = (protocol) => `code="200",method="GET",protocol="${protocol}",service="shop-web@swarm"`;
    const streams = ended.map(() => ({ time: 0, end: 600 }));
    return Object.entries({ http: ended, websocket: streams }).flatMap(([protocol, calls]) => [
      `traefik_service_requests_total{${labels(protocol)}} ${calls.length}`,
      ...histogramOf("traefik_service_request_duration_seconds", labels(protocol), calls),
    ]);
  },
  caddy: (ended, inFlight) => [
    `caddy_http_requests_in_flight{handler="subroute",host="shop_web",server="srv0"} ${inFlight}`,
    ...histogramOf("caddy_http_request_duration_seconds", 'code="200",handler="subroute",host="shop_web"', ended),
  ],
  haproxy(ended, inFlight) {
    const add = (sum, { time, end }, index) =>
      sum + Math.round(1000 * (end - time)) - (index < 512 ? 0 : Math.ceil(sum / 512));
    const series = {
      current_sessions: inFlight,
      sessions_total: ended.length + inFlight,
      response_time_average_seconds: Math.ceil(ended.reduce(add, 0) / 512) / 1000,
    };
    return [
      ...Object.entries(series).map(([name, value]) => `haproxy_backend_${name}{proxy="shop_web"} ${value}`),
      `haproxy_backend_http_responses_total{proxy="shop_web",code="2xx"} ${ended.length}`,
    ];
  },
};

async function readAfter(preset, calls, seconds) {
  const { next } = await scraping(target("shop_web", preset));
  let reading;
  for (let now = 0; now <= seconds; now += 5) {
    const ended = calls.filter(({ end }) => end <= now);
    const inFlight = calls.filter(({ time, end }) => time <= now && end > now).length;
    reading = await next(`${PAGES[preset](ended, inFlight).join("\n")}\n`);
  }
  const lately = calls.filter(({ end }) => end > seconds - 20 && end <= seconds);
  return { ...reading, trueLatency: sumOf(lately) / lately.length };
}

const CASES = {
  "a new service at a steady load": [() => 5, 30, 5],
  "an old one": [() => 5, 300, 5],
  "an overload, in which only half as many calls end": [(time) => (time < 200 ? 5 : 20), 230, 20],
  "an overload that has lasted for minutes": [(time) => (time < 200 ? 5 : 20), 400, 20],
  "a backlog that drains, in which twice as many do": [(time) => (time > 100 && time < 120 ? 20 : 5), 160, 5],
};

test.for(Object.keys(PAGES).flatMap((preset) => Object.keys(CASES).map((name) => [preset, name])))(
  "%s gives the arrivals and the latency of %s",
  async ([preset, name]) => {
    const [rateAt, seconds, rate] = CASES[name];
    const reading = await readAfter(preset, served(rateAt, seconds), seconds);
    expect(reading.notices).toEqual([]);
    expect(Math.abs(reading.rate / rate - 1)).toBeLessThan(0.05);
    expect(Math.abs(reading.meanLatency / reading.trueLatency - 1)).toBeLessThan(0.1);
    expect(reading.inFlight === null).toBe(preset === "traefik");
    expect(reading.lateShare === null).toBe(preset === "haproxy");
  },
);

test("a caller who gave up is no work done", async () => {
  const { next } = await scraping(target("web", "traefik"));
  const page = (count) =>
    ["200", "499"]
      .map((code) => `traefik_service_requests_total{code="${code}",protocol="http",service="web@docker"} ${count}\n`)
      .join("");
  await next(page(0));
  expect(await next(page(25))).toMatchObject({ rate: 10, failedShare: 0.5 });
});

test("a service that the proxy does not know has an unknown load, and the notice says what to check", async () => {
  const { next } = await scraping(target("web", "caddy", { service: "shop.test" }));
  const { rate, notices } = await next('caddy_http_requests_in_flight{handler="subroute",host="_other"} 0\n');
  expect([rate, notices]).toEqual([null, [expect.stringMatching(/host "shop\.test".*per_host.*metrics\.service/)]]);
});

test.for([
  ["traefik", { "traefik.http.services.shop.loadbalancer.server.port": "80" }, "shop"],
  [
    "caddy",
    { caddy: "https://shop.test, www.shop.test", "caddy.reverse_proxy": "{{upstreams}}" },
    "shop.test,www.shop.test",
  ],
  ["caddy", { caddy: "shop.test", "fuzzyscale.metrics.service": "mine.test" }, "mine.test"],
  ["haproxy", {}, undefined],
])("behind %s, a service's own labels tell what it is called there", ([preset, own, service]) => {
  const labels = { "fuzzyscale.slo.latency": "1s", "fuzzyscale.metrics.preset": preset, ...own };
  expect(targetOfLabels({ name: "shop_web", labels }, 8).metrics).toEqual({ preset, service });
});
