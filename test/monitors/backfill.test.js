import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startPrometheus } from "../../src/monitors/prometheus-server.ts";
import { seededRandom } from "../../src/support/random.ts";
import { readTrace } from "../../src/traces/read-trace.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch, scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { backfill } from "./backfill.js";
import { DAY, near } from "./support.js";

const STEP = 300;

/** Noisy, skewed daily load over the last 90 days, with a week missing. It ends early, as promtool requires. */
function generatedTrace() {
  const random = seededRandom(7);
  const now = Math.floor(Date.now() / 1000 / STEP) * STEP;
  const rows = ["timestamp,count"];
  for (let age = 90 * DAY - 3600; age > 3 * 3600; age -= STEP) {
    if (age > 30 * DAY && age < 37 * DAY) continue;
    const rate = (2 + 30 * Math.sin((Math.PI * age) / DAY) ** 4) * (0.7 + 0.6 * random());
    rows.push(`${now - age},${Math.round(rate * STEP)}`);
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

test("90 days in a real Prometheus calibrate within 1 % of the same trace", { timeout: 180_000 }, async (context) => {
  needProgram(context, "prometheus");
  const promtool = needProgram(context, "promtool");
  const directory = scratch({ "load.csv": generatedTrace() });
  const trace = join(directory, "load.csv");
  const dataDirectory = await backfill(promtool, await readTrace(trace), directory);
  const prometheus = await startPrometheus({ scrape: [], scrapeInterval: 5, dataDirectory });
  onTestFinished(() => prometheus.close());
  const config = scratchFile(
    "fuzzyscale.yml",
    JSON.stringify({
      monitor: { type: "prometheus", url: prometheus.url },
      targets: [
        { name: "app", policy: "fuzzy", slo: { latency: 2 }, replicas: { max: 8 }, metrics: { preset: "traffic" } },
      ],
    }),
  );

  const fromTrace = await calibrateWith("--trace", trace);
  expect(fromTrace.seconds / DAY).toBeCloseTo(83, 0);
  expect(await calibrateWith("--config", config)).toEqual(near(fromTrace, 0.01));
});
