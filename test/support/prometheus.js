// The installed Prometheus, holding a past that the test makes up.
import { createWriteStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { execa } from "execa";
import { afterAll, beforeEach, onTestFinished } from "vitest";
import { startPrometheus } from "../../src/adapters/monitors/prometheus/server.ts";
import { scratch } from "./files.js";
import { needProgram } from "./needs.js";

const SCRAPE_INTERVAL = 5;

/** What scrapes of `messages_total` would have found under traces, as OpenMetrics text. */
export function* messagesUnder(traces) {
  let count = 0;
  for (const { times, rates, step } of traces) {
    for (const [index, start] of times.entries()) {
      let text = "";
      // After a gap the application has restarted.
      if (start - times[index - 1] !== step) {
        count = 0;
        text = `messages_total 0 ${start}\n`;
      }
      for (let time = start + SCRAPE_INTERVAL; time <= start + step; time += SCRAPE_INTERVAL) {
        count += rates[index] * SCRAPE_INTERVAL;
        text += `messages_total ${count.toFixed(4)} ${time}\n`;
      }
      yield text;
    }
  }
}

async function start(context, directory, samples, scrape = []) {
  needProgram(context, "prometheus");
  const promtool = needProgram(context, "promtool");
  const [file, blocks] = [join(directory, "samples.txt"), join(directory, "blocks")];
  await pipeline([...(await samples()), "# EOF\n"], createWriteStream(file));
  await execa(promtool, ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1000h", file, blocks]);
  return startPrometheus({ scrape, scrapeInterval: SCRAPE_INTERVAL, dataDirectory: blocks });
}

/** For one test. `samples` are lines of OpenMetrics text, with timestamps. It goes on to `scrape` any pages given. */
export async function prometheusHolding(context, samples, scrape) {
  const prometheus = await start(context, scratch(), () => samples, scrape);
  onTestFinished(() => prometheus.close());
  return prometheus;
}

/** For all tests of the file or the `describe` block. `samples()` is called once, and `url` is set before each test. */
export function sharedPrometheusHolding(samples) {
  const shared = { url: null };
  let [directory, running] = [null, null];
  beforeEach(async (context) => {
    directory ??= mkdtempSync(join(tmpdir(), "fuzzyscale-test-"));
    running ??= await start(context, directory, samples);
    shared.url = running.url;
  }, 180_000);
  afterAll(async () => {
    await running?.close();
    if (directory) rmSync(directory, { recursive: true });
  });
  return shared;
}
