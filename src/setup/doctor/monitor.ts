// The monitor: how Prometheus is set up, and whether each target's series are there.

import * as z from "zod";
import { absence } from "../../adapters/monitors/assess.ts";
import { monitorFor } from "../../adapters/monitors/create-monitor.ts";
import type { Monitor, MonitoredTarget, MonitorSettings } from "../../adapters/monitors/monitor.ts";
import { NODE_SERIES, type NodeHealth, nodesIn } from "../../adapters/monitors/node-health.ts";
import { candidatesOf } from "../../adapters/monitors/presets.ts";
import {
  ask,
  type Client,
  clientOf,
  duration,
  expand,
  type Point,
  presenceSeries,
  sampleOf,
} from "../../adapters/monitors/prometheus/client.ts";
import { queriesOf, readCustom, usesPreset } from "../../adapters/monitors/prometheus/custom-queries.ts";
import { PresetReader } from "../../adapters/monitors/prometheus/preset-reader.ts";
import { timeAt } from "../../adapters/monitors/prometheus/prometheus-monitor.ts";
import type { Config } from "../../config/config.ts";
import type { TargetConfig } from "../../config/targets.ts";
import { hasPolicy } from "../../core/settings.ts";
import { Failure } from "../../util/errors.ts";
import { formatDuration, quote } from "../../util/format.ts";
import { type Endpoint, exchange } from "../../util/http-client.ts";
import { parseDuration } from "../../util/time.ts";
import {
  type FullConfig,
  finding,
  findingOf,
  hasValue,
  type Outcome,
  ok,
  orOk,
  type Probe,
  probe,
  requireAnswer,
  skipped,
  skipUnless,
} from "./check.ts";
import { type ClockReading, readClock } from "./clock.ts";

export interface ScrapedPage {
  readonly job: string;
  readonly instance: string;
  readonly interval: number | null;
}

export interface Alerting {
  readonly alertmanagers: number;
  readonly rules: readonly { readonly name: string; readonly query: string }[];
}

/** Servers that only speak the query API lack the other routes, so each part stands alone. */
export interface PrometheusFacts {
  readonly clock: Probe<ClockReading>;
  /** `time` is null where only `size` limits it. */
  readonly retention: Probe<{ readonly time: number | null; readonly size: string | null }>;
  readonly pages: Probe<readonly ScrapedPage[]>;
  readonly alerting: Probe<Alerting>;
  /** What the metrics function exports of the agents' reports. */
  readonly nodes: Probe<readonly NodeHealth[]>;
}

const runtimeSchema = z.object({ storageRetention: z.string() });
const targetsSchema = z.object({
  activeTargets: z.array(
    z.object({
      labels: z.object({ job: z.string().default(""), instance: z.string().default("") }),
      scrapeInterval: z.string().default(""),
    }),
  ),
});
const rulesSchema = z.object({
  groups: z.array(z.object({ rules: z.array(z.object({ type: z.string(), name: z.string(), query: z.string() })) })),
});
const alertmanagersSchema = z.object({ activeAlertmanagers: z.array(z.unknown()) });

/** Prometheus has a year, of 365 days. */
function secondsIn(text: string): number | null {
  return parseDuration(text.replace(/(\d+)y/, (_, years: string) => `${365 * Number(years)}d`));
}

async function get<T>(server: Endpoint, path: string, schema: z.ZodType<T>, signal: AbortSignal): Promise<T> {
  const { status, text } = await exchange("Prometheus", server, { path, signal });
  try {
    return schema.parse(JSON.parse(text).data);
  } catch {
    throw new Failure(`Prometheus does not serve ${path} (HTTP ${status})`);
  }
}

export async function gatherPrometheus(server: MonitorSettings | undefined, wait: number): Promise<PrometheusFacts> {
  if (server?.type !== "prometheus") {
    const none = { needs: "`monitor.type: prometheus`" };
    return { clock: none, retention: none, pages: none, alerting: none, nodes: none };
  }
  const part = <T>(work: (signal: AbortSignal) => Promise<T>, route = ""): Promise<Probe<T>> =>
    probe(`Prometheus${route && ` at ${route}`}`, wait, work);
  const route = <T, Fact>(path: string, schema: z.ZodType<T>, read: (data: T) => Fact): Promise<Probe<Fact>> =>
    part(async (signal) => read(await get(server, path, schema, signal)), path);
  const query = async (promql: string, signal: AbortSignal): Promise<readonly Point[]> =>
    (await ask(server, { promql, title: "the check's query" }, signal)).points;

  const [clock, retention, pages, alerting, nodes] = await Promise.all([
    part((signal) => readClock(async () => (await query("time()", signal))[0]?.value ?? Number.NaN)),
    route("/api/v1/status/runtimeinfo", runtimeSchema, ({ storageRetention }) => {
      // "15d", "2GiB" or "15d or 2GiB".
      const limits = storageRetention.split(" or ");
      return { time: secondsIn(limits[0] ?? ""), size: limits.find((limit) => limit.endsWith("B")) ?? null };
    }),
    route("/api/v1/targets", targetsSchema, ({ activeTargets }) =>
      activeTargets.map(({ labels, scrapeInterval }) => ({ ...labels, interval: secondsIn(scrapeInterval) })),
    ),
    part(async (signal): Promise<Alerting> => {
      const { groups } = await get(server, "/api/v1/rules", rulesSchema, signal);
      const { activeAlertmanagers } = await get(server, "/api/v1/alertmanagers", alertmanagersSchema, signal);
      const rules = groups.flatMap((group) => group.rules).filter(({ type }) => type === "alerting");
      return { alertmanagers: activeAlertmanagers.length, rules };
    }, "/api/v1/rules"),
    part(async (signal) => nodesIn((await query(NODE_SERIES, signal)).map(sampleOf))),
  ]);
  return { clock, retention, pages, alerting, nodes };
}

export interface SeriesFacts {
  /** What is missing or cannot be true, in the words that the daemon would log. */
  readonly gaps: readonly string[];
  /** The `job` and `instance` of the pages that the load is read from, where a preset names the series. */
  readonly sources: readonly Point["labels"][];
}

export interface TargetSeries {
  readonly name: string;
  readonly series: Probe<SeriesFacts>;
}

/** The series that are there and cannot be true. */
async function contradictionsOf(reader: PresetReader, client: Client, target: MonitoredTarget): Promise<string[]> {
  if (!usesPreset(target)) return [];
  const { notices } = await reader.read(target, { client, now: await timeAt(client) });
  return notices.filter(({ isContradiction }) => isContradiction).map(({ text }) => text);
}

async function inPrometheus(
  reader: PresetReader,
  client: Client,
  target: MonitoredTarget,
  { window, platform }: Config,
): Promise<SeriesFacts> {
  const custom = await Promise.all(
    queriesOf(target).map(([name, promql]) => readCustom(client.ask, name, expand(promql, window))),
  );
  const gaps = [...custom.flatMap(({ notice }) => notice ?? []), ...(await contradictionsOf(reader, client, target))];
  if (target.metrics.queries?.rate !== undefined) return { gaps, sources: [] };
  const candidates = candidatesOf(target, platform?.namespace);
  for (const selection of candidates) {
    const promql = `count by (job, instance) (${presenceSeries(selection).join(" or ")})`;
    const { points } = await client.ask({ promql, title: "the check's query" });
    if (points.length > 0) return { gaps, sources: points.map(({ labels }) => labels) };
  }
  return { gaps: [absence(candidates, "Prometheus").text, ...gaps], sources: [] };
}

/** Two processes that answer in turn show only from one scrape to the next. */
const SCRAPES = 5;

async function onPage(pages: Monitor, target: MonitoredTarget, wait: number): Promise<Probe<SeriesFacts>> {
  const gaps = new Set<string>();
  for (let scrape = 0; scrape < SCRAPES; scrape++) {
    const reading = await probe("the monitor", wait, (signal) => pages.read(target, signal));
    if (!hasValue(reading)) return reading;
    for (const notice of reading.value.notices) gaps.add(notice);
  }
  return { value: { gaps: [...gaps], sources: [] } };
}

export function gatherSeries(
  config: Config,
  monitor: MonitorSettings | undefined,
  targets: readonly TargetConfig[],
  wait: number,
): Promise<TargetSeries[]> {
  // Never closed: closing would save a history into the daemon's state directory.
  const pages = monitorFor(config, monitor);
  const reader = new PresetReader({ window: config.window, namespace: config.platform?.namespace });
  const read = (target: MonitoredTarget): Promise<Probe<SeriesFacts>> =>
    monitor?.type !== "prometheus" || target.metrics.queue
      ? onPage(pages, target, wait)
      : probe("the monitor", wait, (signal) => inPrometheus(reader, clientOf(monitor, signal), target, config));
  return Promise.all(
    targets.filter(hasPolicy).map(async (target) => ({ name: target.name, series: await read(target) })),
  );
}

interface Facts {
  readonly config: FullConfig;
  readonly prometheus: PrometheusFacts;
  readonly series: readonly TargetSeries[];
}

const DAY = 86400;
/** A rate takes two samples, and one scrape may be late or lost. */
const SCRAPES_PER_WINDOW = 3;

export function prometheusAnswers({ prometheus }: Facts): Outcome[] {
  return requireAnswer(prometheus.clock, () => [ok("it answers queries")]);
}

export function retention({ prometheus, config }: Facts): Outcome[] {
  const { history } = config.calibration;
  return skipUnless(prometheus.retention, ({ time, size }) => {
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
  return skipUnless(prometheus.pages, (pages) => {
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
  if (config.monitor?.type === "prometheus" && !hasValue(prometheus.clock)) return [skipped(prometheus.clock)];
  if (series.length === 0) return [skipped({ needs: "a target with a policy" })];
  const findings = series.flatMap(({ name, series: found }) =>
    (hasValue(found) ? found.value.gaps : [found.fault ?? []].flat()).map((gap) => findingOf(`${name}: ${gap}`)),
  );
  return orOk(findings, `the monitor has the load of ${series.map(({ name }) => name).join(", ")}`);
}
