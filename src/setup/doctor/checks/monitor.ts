import { duration } from "../../../adapters/monitors/prometheus/client.ts";
import { formatDuration, quote } from "../../../util/format.ts";
import type { Facts } from "../facts.ts";
import { finding, findingOf, given, type Outcome, ok, orOk, reached, skipped } from "../outcome.ts";
import { isSeen } from "../seen.ts";

const DAY = 86400;
/** A rate takes two samples, and one scrape may be late or lost. */
const SCRAPES_PER_WINDOW = 3;

export function prometheusAnswers({ prometheus }: Facts): Outcome[] {
  return reached(prometheus.clock, () => [ok("it answers queries")]);
}

export function retention({ prometheus, config }: Facts): Outcome[] {
  const { history } = config.calibration;
  return given(prometheus.retention, ({ time, size }) => {
    if (time === null) return [skipped({ needs: "a retention time: how long a size limit lasts cannot be told" })];
    const keeps = `Prometheus keeps ${formatDuration(time)}${size ? `, or less once it holds ${size}` : ""}`;
    const message = `${keeps}, and calibration.history is ${formatDuration(history)}`;
    if (time >= history) return [ok(message)];
    const flag = `--storage.tsdb.retention.time=${Math.ceil(history / DAY)}d`;
    return [finding(message, `start Prometheus with ${flag} or more, or shorten calibration.history`)];
  });
}

export function scrapeInterval({ prometheus, series, config: { window } }: Facts): Outcome[] {
  const sources = series.flatMap((target) => target.series.value?.sources ?? []);
  return given(prometheus.pages, (pages) => {
    const intervals = new Map<string, number>();
    for (const { job, instance, interval } of pages) {
      if (interval && sources.some((source) => source.job === job && source.instance === instance))
        intervals.set(job, interval);
    }
    if (intervals.size === 0) return [skipped({ needs: "a preset's series from a page that this Prometheus scrapes" })];
    return Array.from(intervals, ([job, interval]) => {
      const message = `the job ${quote(job)} is scraped every ${formatDuration(interval)}, and window is ${formatDuration(window)}`;
      if (interval * SCRAPES_PER_WINDOW <= window) return ok(message);
      return finding(
        `${message}, so the load will at times be unknown`,
        `set its scrape_interval to ${duration(window / 4)} or less, or lengthen window`,
      );
    });
  });
}

export function missingSeries({ series, prometheus, config }: Facts): Outcome[] {
  if (config.monitor.type === "prometheus" && !isSeen(prometheus.clock)) return [skipped(prometheus.clock)];
  if (series.length === 0) return [skipped({ needs: "a target with a policy" })];
  const findings = series.flatMap(({ name, series: seen }) =>
    (isSeen(seen) ? seen.value.gaps : [seen.fault ?? []].flat()).map((gap) => findingOf(`${name}: ${gap}`)),
  );
  return orOk(findings, `the monitor has the load of ${series.map(({ name }) => name).join(", ")}`);
}
