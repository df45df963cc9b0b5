import { absence } from "../../../adapters/monitors/assess.ts";
import { monitorFor } from "../../../adapters/monitors/create-monitor.ts";
import type { MonitoredTarget, MonitorSettings } from "../../../adapters/monitors/monitor.ts";
import { candidatesOf } from "../../../adapters/monitors/presets.ts";
import { type Ask, ask as askServer, expand, type Point } from "../../../adapters/monitors/prometheus/client.ts";
import { witnessesOf } from "../../../adapters/monitors/prometheus/preset-query.ts";
import { readCustom } from "../../../adapters/monitors/prometheus/prometheus-monitor.ts";
import type { Config } from "../../../config/config.ts";
import type { TargetConfig } from "../../../config/targets.ts";
import type { Traffic } from "../../../core/observation.ts";
import { hasPolicy } from "../../../core/settings.ts";
import { look, type Seen } from "../seen.ts";

export interface Series {
  /** What is missing, in the words that the daemon would log. */
  readonly gaps: readonly string[];
  /** The `job` and `instance` of the pages that the load is read from, where a preset names the series. */
  readonly sources: readonly Point["labels"][];
}

export interface TargetSeries {
  readonly name: string;
  readonly series: Seen<Series>;
}

async function inPrometheus(ask: Ask, target: MonitoredTarget, { window, platform }: Config): Promise<Series> {
  const queries = target.metrics.queries ?? {};
  const custom = await Promise.all(
    Object.entries(queries).map(([name, promql]) => readCustom(ask, name as keyof Traffic, expand(promql, window))),
  );
  const gaps = custom.flatMap(({ notice }) => notice ?? []);
  if (queries.rate !== undefined) return { gaps, sources: [] };
  const candidates = candidatesOf(target, platform?.type === "openfaas" ? platform.namespace : undefined);
  for (const selection of candidates) {
    const promql = `count by (job, instance) (${witnessesOf(selection).join(" or ")})`;
    const { points } = await ask({ promql, title: "the check's query" });
    if (points.length > 0) return { gaps, sources: points.map(({ labels }) => labels) };
  }
  return { gaps: [absence(candidates, "Prometheus").text, ...gaps], sources: [] };
}

export function gatherSeries(
  config: Config,
  monitor: MonitorSettings,
  targets: readonly TargetConfig[],
  wait: number,
): Promise<TargetSeries[]> {
  // Never closed: closing would save a history into the daemon's state directory.
  const pages = monitor.type === "scrape" ? monitorFor(config, monitor) : null;
  const read = async (target: MonitoredTarget, signal: AbortSignal): Promise<Series> =>
    pages
      ? { gaps: (await pages.read(target, signal)).notices, sources: [] }
      : inPrometheus((query) => askServer(monitor, query, signal), target, config);
  return Promise.all(
    targets.filter(hasPolicy).map(async (target) => ({
      name: target.name,
      series: await look("the monitor", wait, (signal) => read(target, signal)),
    })),
  );
}
