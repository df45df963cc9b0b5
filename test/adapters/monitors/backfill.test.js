import { expect, test } from "vitest";
import { readTrace } from "../../../src/traces/read-trace.ts";
import { seededRandom } from "../../../src/util/random.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratchFile } from "../../support/files.js";
import { messagesUnder, prometheusHolding, sharedPrometheusHolding } from "../../support/prometheus.js";
import { DAY, MIDNIGHT, near, never, prometheusInThePast, prometheusMonitor, scrapes, target } from "./support.js";

const STEP = 300;
const NOW = Math.floor(Date.now() / 1000 / STEP) * STEP;
/** Before the trace, an idle hour holds bursts of one scrape interval, one at each position in a minute. */
const BURSTS = { from: NOW - 91 * DAY, to: NOW - 91 * DAY + 3600, count: 12, requests: 600 };

/** Noisy, skewed daily load over the last 90 days, with a week missing. It ends early, as promtool requires. */
function generatedTrace() {
  const random = seededRandom(7);
  const rows = ["timestamp,count"];
  for (let age = 90 * DAY - 3600; age > 3 * 3600; age -= STEP) {
    if (age > 30 * DAY && age < 37 * DAY) continue;
    const rate = (2 + 30 * Math.sin((Math.PI * age) / DAY) ** 4) * (0.7 + 0.6 * random());
    rows.push(`${NOW - age},${Math.round(rate * STEP)}`);
  }
  return `${rows.join("\n")}\n`;
}

async function calibrateWith(flag, file) {
  const { stdout, stderr, exitCode } = await fuzzyscale(["calibrate", flag, file, "--json"]);
  const said = flag === "--trace" ? expect.stringMatching(/^[^\n]*load\.csv: \d+ values[^\n]*$/) : "";
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: said });
  const { samples, step, median, stddev, max } = JSON.parse(stdout);
  return { seconds: samples * step, median, stddev, max };
}

function burstTrace() {
  const times = Array.from({ length: (BURSTS.to - BURSTS.from) / 5 }, (_, index) => BURSTS.from + 5 * index);
  const isBurst = (index) => index > 0 && index % 49 === 0 && index / 49 <= BURSTS.count;
  return { times, rates: times.map((_, index) => (isBurst(index) ? BURSTS.requests / 5 : 0)), step: 5 };
}

const TRACE = generatedTrace();
let load;
const prometheus = sharedPrometheusHolding(async () => {
  load = await readTrace(scratchFile("load.csv", TRACE));
  return messagesUnder([burstTrace(), load]);
});

const history = (range, metrics) =>
  prometheusMonitor(prometheus.url).history(target("app", "traffic", metrics), range, never);
const requestsIn = ({ rates, step }) => rates.reduce((sum, rate) => sum + rate * step, 0);

test("90 days in a real Prometheus calibrate within 1 % of the same trace", { timeout: 180_000 }, async () => {
  const config = scratchFile(
    "fuzzyscale.yml",
    JSON.stringify({
      monitor: { type: "prometheus", url: prometheus.url },
      targets: [
        { name: "app", policy: "fuzzy", slo: { latency: 2 }, replicas: { max: 8 }, metrics: { preset: "traffic" } },
      ],
    }),
  );

  const fromTrace = await calibrateWith("--trace", scratchFile("load.csv", TRACE));
  expect(fromTrace.seconds / DAY).toBeCloseTo(83, 0);
  expect(await calibrateWith("--config", config)).toEqual(near(fromTrace, 0.01));
});

test("more minutes than one query may return come back each once, at their times, without the gap", async () => {
  const range = { from: NOW - 40 * DAY, to: NOW - 25 * DAY };
  const { times, rates, step } = await history(range);
  const found = new Map(Array.from(times, (time, index) => [time, rates[index]]));
  const rows = Array.from(load.times.keys()).filter(
    (row) => load.times[row] >= range.from && load.times[row] < range.to,
  );
  const minutes = rows.flatMap((row) => [0, 60, 120, 180, 240].map((offset) => load.times[row] + offset));
  expect(step).toBe(60);
  expect(minutes.length).toBeGreaterThan(11_000);
  // A window reaches a few seconds into the gap, from either side.
  const edges = [NOW - 37 * DAY + STEP, NOW - 30 * DAY - 60];
  expect(Array.from(times).filter((time) => !edges.includes(time))).toEqual(minutes);
  const errors = rows.flatMap((row) =>
    [60, 120, 180].map((offset) => Math.abs(found.get(load.times[row] + offset) / load.rates[row] - 1)),
  );
  expect(Math.max(...errors)).toBeLessThan(0.001);
});

test.for([
  ["a short range", BURSTS, 20],
  ["a long range", { ...BURSTS, from: BURSTS.from - 3 * DAY }, 60],
])("%s loses no burst, wherever it falls, and shows idle time as 0", async ([, range, step]) => {
  const found = await history(range);
  expect(found.step).toBe(step);
  expect(found.times.filter((time) => time >= BURSTS.from)).toHaveLength(3600 / step);
  expect(requestsIn(found) / (BURSTS.count * BURSTS.requests)).toBeCloseTo(1, 2);
  expect(found.rates.at(-1)).toBe(0);
  const peak = found.times[found.rates.indexOf(Math.max(...found.rates.slice(0, 400 / step)))];
  expect(peak).toBe(BURSTS.from + 240);
});

test("a custom rate gives the history", async () => {
  const found = await history(BURSTS, { queries: { rate: "2 * rate(messages_total[$window]) # doubled" } });
  expect(requestsIn(found) / (BURSTS.count * BURSTS.requests)).toBeCloseTo(2, 2);
});

test.for([
  ["in a gap", { from: NOW - 35 * DAY, to: NOW - 34 * DAY }],
  ["shorter than a step", { from: NOW - DAY, to: NOW - DAY + 10 }],
  ["in the future, even of a constant", { from: NOW + DAY, to: NOW + 2 * DAY }, { queries: { rate: "5" } }],
])("a range %s has no history", async ([, range, metrics]) => {
  expect(await history(range, metrics)).toBeNull();
});

test("a new target's history is asked for only as far back as it reaches, and is whole", async (context) => {
  const lines = scrapes(0, 3 * 3600).map((time) => `messages_total ${4 * time} ${MIDNIGHT + time}\n`);
  const { clock, monitor } = await prometheusInThePast((await prometheusHolding(context, lines)).url);
  clock.now = MIDNIGHT + 3 * 3600;
  const calibration = await monitor.calibrate(target("gatherer", "traffic"), 90 * DAY, never);
  expect(calibration).toMatchObject({ median: 4, step: 20, samples: 3 * 180 });
  const lookBacks = clock.queries.flatMap((query) =>
    Array.from(query.matchAll(/\[(\d+)s:/g), ([, seconds]) => Number(seconds)),
  );
  expect(Math.max(...lookBacks)).toBeLessThan(6 * 3600);
});
