import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";

const SCRAPE_INTERVAL = 5;

/** Writes the blocks that Prometheus would hold had it scraped `messages_total` under traces. Returns their folder. */
export async function backfill(promtool, traces, directory) {
  const samples = join(directory, "samples.txt");
  let count = 0;
  let lines = [];
  for (const { times, rates, step } of traces)
    for (const [index, start] of times.entries()) {
      // After a gap the application has restarted.
      if (start - times[index - 1] !== step) {
        count = 0;
        lines.push(`messages_total 0 ${start}\n`);
      }
      for (let time = start + SCRAPE_INTERVAL; time <= start + step; time += SCRAPE_INTERVAL) {
        count += rates[index] * SCRAPE_INTERVAL;
        lines.push(`messages_total ${count.toFixed(4)} ${time}\n`);
      }
      if (lines.length > 50_000) {
        appendFileSync(samples, lines.join(""));
        lines = [];
      }
    }
  appendFileSync(samples, `${lines.join("")}# EOF\n`);
  const blocks = join(directory, "blocks");
  await execa(promtool, ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=1000h", samples, blocks]);
  return blocks;
}
