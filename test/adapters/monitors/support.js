import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { createMonitor } from "../../../src/adapters/monitors/create-monitor.ts";
import { createScrapeMonitor } from "../../../src/adapters/monitors/scrape/scrape-monitor.ts";
import { sendText } from "../../../src/util/http-server.ts";
import { scratch } from "../../support/files.js";
import { server } from "../../support/servers.js";

export const DAY = 86400;
/** 2026-01-05T00:00:00Z */
export const MIDNIGHT = 1767571200;
export const never = new AbortController().signal;
export const UNKNOWN = {
  rate: null,
  throughput: null,
  meanLatency: null,
  lateShare: null,
  serviceTime: null,
  inFlight: null,
  refusedShare: null,
  failedShare: null,
  servedLatency: null,
  histogram: null,
};

export const target = (name, preset, { latency = 1, ...metrics } = {}) => ({
  name,
  slo: { latency },
  metrics: { preset, ...metrics },
});

export const recorded = (name) => JSON.parse(readFileSync(`test/fixtures/recorded/${name}.json`, "utf8"));

export function prometheusMonitor(url, { window = 20, namespace, ...login } = {}) {
  const context = { window, interval: window / 4, namespace, stateDirectory: scratch() };
  return createMonitor({ type: "prometheus", url, ...login }, context);
}

/** A monitor on a real server, whose present is `clock.now`. `clock.queries` has what it was asked. */
export async function prometheusInThePast(url, options) {
  const clock = { now: 0, queries: [] };
  const relay = await server(async (request, response) => {
    const body = new URLSearchParams(await text(request));
    clock.queries.push(body.get("query"));
    if (!body.has("time")) body.set("time", `${clock.now}`);
    const reply = await fetch(url + request.url, { method: "POST", body });
    sendText(response, reply.status, await reply.text(), "application/json");
  });
  const monitor = prometheusMonitor(relay.url, options);
  const readAt = (time, subject) => {
    clock.now = time;
    return monitor.read(subject, never);
  };
  return { url: relay.url, clock, monitor, readAt };
}

/** The seconds of the scrapes from one to the other. */
export const scrapes = (from, to) => Array.from({ length: (to - from) / 5 + 1 }, (_, index) => from + 5 * index);

/** A page as lines of OpenMetrics, with a time. */
export const stamped = (page, time) => page.replaceAll(",}", "}").replaceAll("\n", ` ${time}\n`);

/** A clock that moves when told to. `jump` moves the date alone. */
export function manualClock(wall = MIDNIGHT) {
  let monotonic = 0;
  let offset = wall;
  return {
    monotonic: () => monotonic,
    wall: () => monotonic + offset,
    advance(seconds) {
      monotonic += seconds;
    },
    jump(seconds) {
      offset += seconds;
    },
  };
}

/** A scrape monitor on a page whose text the test sets. `next(text)` reads it one interval later. */
export async function scraping(subject, { window = 20, interval = 5, namespace, login } = {}) {
  const page = { status: 200, text: "", requests: [] };
  const { url } = await server((request, response) => {
    page.requests.push(request);
    sendText(response, page.status, page.text);
  });
  const clock = manualClock();
  const context = { window, interval, namespace, stateDirectory: scratch() };
  const monitor = createScrapeMonitor({ url, ...login }, context, clock);
  const next = (text, after = interval) => {
    page.text = text;
    clock.advance(after);
    return monitor.read(subject, never);
  };
  return { url, page, clock, context, monitor, next };
}

function histogram(name, labels, bounds, calls) {
  const sum = (of) => calls.reduce((total, call) => total + call.count * of(call), 0);
  return [
    ...[...bounds, Infinity].map(
      (le) => `${name}_bucket{${labels}le="${le === Infinity ? "+Inf" : le}"} ${sum(({ seconds }) => seconds <= le)}`,
    ),
    `${name}_sum{${labels}} ${sum(({ seconds }) => seconds)}`,
    `${name}_count{${labels}} ${sum(() => 1)}`,
  ];
}

const GATEWAY_BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** A function's part of the gateway's page after `calls`, each `{ count, code, seconds }`. */
export function gatewayPage(name, calls, { running = 0, codeOnHistogram = true } = {}) {
  const owner = `function_name="${name.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const countOf = (some) => some.reduce((total, { count }) => total + count, 0);
  const lines = [`gateway_service_count{${owner}} 1`];
  if (calls.length > 0 || running > 0) {
    lines.push(`gateway_function_invocation_started{${owner}} ${countOf(calls) + running}`);
  }
  for (const code of new Set(calls.map((call) => call.code))) {
    const some = calls.filter((call) => call.code === code);
    lines.push(`gateway_function_invocation_total{code="${code}",${owner}} ${countOf(some)}`);
    if (codeOnHistogram) {
      lines.push(...histogram("gateway_functions_seconds", `code="${code}",${owner},`, GATEWAY_BOUNDS, some));
    }
  }
  if (!codeOnHistogram) lines.push(...histogram("gateway_functions_seconds", `${owner},`, GATEWAY_BOUNDS, calls));
  return `${lines.join("\n")}\n`;
}

const ROUTER_BOUNDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 5, 60];
const OUTCOMES = ["ok", "error", "refused", "failed", "abandoned"];

/** A function's part of the provider's page after `calls`, each `{ count, outcome, seconds, waited }`. */
export function routerPage(name, calls, { running = 0, queued = 0, objective = null, late } = {}) {
  const owner = `function_name="${name}"`;
  const sum = (some, of = () => 1) => some.reduce((total, call) => total + call.count * of(call), 0);
  const isLate = ({ outcome, seconds }) => seconds > objective || !["ok", "abandoned"].includes(outcome);
  const admitted = calls.filter(({ outcome }) => outcome !== "refused");
  const values = {
    arrivals_total: sum(calls) + running + queued,
    in_flight: running,
    queued,
    late_total: late ?? (objective === null ? 0 : sum(calls, isLate)),
    ...(objective !== null && { objective_seconds: objective }),
  };
  const served = calls.filter(({ outcome }) => ["ok", "abandoned"].includes(outcome));
  const lasting = (of) => served.map((call) => ({ ...call, seconds: of(call) }));
  const lines = [
    ...Object.entries(values).map(([metric, value]) => `fuzzyscale_router_${metric}{${owner}} ${value}`),
    ...OUTCOMES.map(
      (one) =>
        `fuzzyscale_router_calls_total{${owner},outcome="${one}"} ${sum(calls, ({ outcome }) => outcome === one)}`,
    ),
    ...histogram(
      "fuzzyscale_router_wait_seconds",
      `${owner},`,
      [],
      lasting(({ waited = 0 }) => waited),
    ),
    ...histogram(
      "fuzzyscale_router_service_seconds",
      `${owner},`,
      [],
      lasting(({ seconds, waited = 0 }) => seconds - waited),
    ),
    ...histogram("fuzzyscale_router_latency_seconds", `${owner},`, ROUTER_BOUNDS, admitted),
  ];
  return `${lines.join("\n")}\n`;
}

/** `seconds` of 20 calls a second. 12 are quick, 4 take 1.2 s, 1 takes 1.9 s, 1 fails at once and 2 are refused. */
export const routedCalls = (seconds) => [
  { count: 12 * seconds, outcome: "ok", seconds: 0.2 },
  { count: 4 * seconds, outcome: "ok", seconds: 1.2, waited: 1 },
  { count: seconds, outcome: "ok", seconds: 1.9, waited: 1.7 },
  { count: seconds, outcome: "error", seconds: 0.2 },
  { count: 2 * seconds, outcome: "refused", seconds: 0 },
];

/** The application's page after `seconds` of 12 arrivals a second, of which 8 take 0.3 s and 2 take 3 s. */
export function trafficPage(seconds) {
  const roundtrips = [
    { count: 8 * seconds, seconds: 0.3 },
    { count: 2 * seconds, seconds: 3 },
  ];
  const lines = [
    `messages_total ${12 * seconds}`,
    "messages_in_flight 7",
    ...histogram("message_roundtrip_seconds", "", [0.5, 1, 2, 4], roundtrips),
    ...histogram("function_invocation_seconds", "", [0.5], [{ count: 10 * seconds, seconds: 0.2 }]),
  ];
  return `${lines.join("\n")}\n`;
}

export const TRAFFIC = {
  ...{ rate: 12, throughput: 10, meanLatency: 0.84, lateShare: 0.2, serviceTime: 0.2, inFlight: 7 },
  ...{ refusedShare: 0, failedShare: 0, servedLatency: 0.84 },
  histogram: [0.5, 1, 2, 4].map((bound) => [bound, bound < 3 ? 0.8 : 1]),
};

/** `seconds` of 10 calls a second: 1 slow, 1 failed, 1 refused, 1 both slow and failed, and 1 the caller's own fault. */
export const mixedCalls = (seconds) => [
  { count: 5 * seconds, code: 200, seconds: 0.2 },
  { count: seconds, code: 404, seconds: 0.2 },
  { count: seconds, code: 200, seconds: 2 },
  { count: seconds, code: 500, seconds: 0.2 },
  { count: seconds, code: 429, seconds: 0.2 },
  { count: seconds, code: 502, seconds: 2 },
];

export const MIXED = {
  ...{ rate: 10, throughput: 10, meanLatency: 0.56, lateShare: 0.4, serviceTime: null, inFlight: 3 },
  ...{ refusedShare: 0.1, failedShare: 0.2, servedLatency: 3.2 / 7 },
  histogram: GATEWAY_BOUNDS.map((bound) => [bound, bound < 0.2 ? 0 : bound < 2 ? 0.85714 : 1]),
};

/** The same behind gateway 0.18.18, where the slow failure passes for a slow success. */
export const MIXED_WITHOUT_STATUS = {
  ...{ ...MIXED, lateShare: 0.5, servedLatency: null },
  histogram: GATEWAY_BOUNDS.map((bound) => [bound, bound < 0.2 ? 0 : bound < 2 ? 0.71429 : 1]),
};

/** Matches numbers within a share of the wanted ones, and anything else exactly. */
export function near(wanted, tolerance = 1e-9) {
  const close = (value) => ({
    $$typeof: Symbol.for("jest.asymmetricMatcher"),
    asymmetricMatch: (found) => typeof found === "number" && Math.abs(found - value) <= tolerance * Math.abs(value),
    toAsymmetricMatcher: () => `about ${value}`,
    toString: () => "Near",
  });
  return Object.fromEntries(
    Object.entries(wanted).map(([name, value]) => [name, typeof value === "number" ? close(value) : value]),
  );
}
