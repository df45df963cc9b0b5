// The built page on a stand-in for the daemon, whose replies a test sets.
import { PAGE_FILES, sendPageFile } from "../../src/daemon/api/server.ts";
import { HttpError, pathOf, sendJson } from "../../src/util/http-server.ts";
import { server } from "../support/servers.js";
import { startBrowser } from "./support.js";

/** A multiple of five minutes. */
export const NOW = 1767600000;

const model = { description: "a replica serves 20 a second", capacity: 20, refuses: false, failing: 0 };

export const targetStatus = (more) => ({
  settings: { policy: "predictive", replicas: { min: 1, max: 8 }, slo: { latency: 2, attainment: 0.99 } },
  replicas: 3,
  ready: 3,
  queue: null,
  reason: "the load is 40/s and steady, which 3 replicas serve in time; on 2, more would be late than is allowed",
  decision: {
    previous: 3,
    replicas: 3,
    proposal: { kind: "predictive", replicas: 3 },
    guards: [],
    traffic: { rate: 40, throughput: 40, meanLatency: 0.08, lateShare: 0 },
  },
  budgetLeft: 120,
  calibration: null,
  model,
  ...more,
});

export const nodeStatus = (name, { used = 0.4, ...more } = {}) => ({
  name,
  state: "sound",
  readings: "fresh",
  cpu: { total: 4, used: 0.3 },
  memory: { total: 2 ** 30, used },
  temperature: 55,
  throttle: null,
  ...more,
});

export function seriesAt(time, figures = {}) {
  const known = { rate: 40, replicas: 3, ready: 3, decided: 3, meanLatency: 0.08, lateShare: 0, budgetLeft: 120 };
  const unknown = ["forecastLow", "forecastHigh", "forecastLead", "predictedLatency", "measuredLatency"];
  const row = { ...known, ...Object.fromEntries(unknown.map((name) => [name, null])), ...figures };
  return { time, ...Object.fromEntries(Object.entries(row).map(([name, value]) => [name, time.map(() => value)])) };
}

export function answerTo(query) {
  const [rate, replicas] = ["rate", "replicas"].map((key) => Number(query.get(key) || Number.NaN));
  if (!(rate >= 0)) throw new HttpError(400, "rate: expected a number from 0 to 1000000");
  if (!(replicas >= 1)) throw new HttpError(400, "replicas: expected a whole number from 1 to 10000");
  return { rate, replicas, utilisation: 0.5, meanLatency: 0.1, lateShare: 0, holds: true, fewest: 2, model };
}

function replies() {
  const sections = Array.from({ length: 12 }, (_, part) => ({
    title: `Part ${part + 1}`,
    lines: ["a line of the explanation", "and another, which is long enough to be broken on a phone's screen"],
  }));
  const daemon = {
    status: {
      version: "1.0.0",
      dryRun: false,
      interval: 1,
      time: NOW,
      age: 0,
      stalled: false,
      faults: [],
      overrides: {},
      conflicts: {},
      targets: { app: targetStatus(), other: targetStatus() },
      nodes: [nodeStatus("pi-1")],
      capacity: null,
    },
    recent: { step: 1, series: seriesAt([NOW - 2, NOW - 1, NOW]) },
    day: { step: 300, series: seriesAt([NOW - 600, NOW - 300, NOW]) },
    decisions: Array.from({ length: 20 }, (_, index) => ({
      time: NOW - 60.5 * (index + 1),
      previous: 2 + (index % 2),
      replicas: 3 - (index % 2),
      guards: [],
      reason: `reason ${index + 1}`,
    })),
    history: (query) => ({ ...daemon[query.get("span")], decisions: daemon.decisions }),
    explain: (query) => ({ time: Number(query.get("at")), headline: `decided at ${query.get("at")}`, sections }),
    "what-if": answerTo,
  };
  return daemon;
}

/** `visit` loads the page anew, as a shared address would. */
export async function standIn(context) {
  const daemon = replies();
  const { url } = await server(async (request, response) => {
    const path = pathOf(request);
    if (PAGE_FILES.has(path)) return sendPageFile(response, PAGE_FILES.get(path));
    if (path === "/status") return sendJson(response, 200, daemon.status);
    const query = new URLSearchParams(request.url.slice(path.length));
    sendJson(response, 200, await daemon[path.split("/").at(-1)](query, response));
  });
  const { page, problems } = await startBrowser(context);
  async function visit(fragment = "") {
    await page.goto("about:blank");
    await page.goto(`${url}/${fragment}`);
    await page.waitForSelector(".nodes");
  }
  return { page, problems, daemon, visit };
}
