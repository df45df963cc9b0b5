import * as z from "zod";
import type { MonitorSettings } from "../../../adapters/monitors/monitor.ts";
import { ask, type Point } from "../../../adapters/monitors/prometheus/client.ts";
import { Failure } from "../../../util/errors.ts";
import { type Endpoint, exchange } from "../../../util/http-client.ts";
import { parseDuration } from "../../../util/time.ts";
import { look, type Seen } from "../seen.ts";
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
  readonly clock: Seen<ClockReading>;
  /** `time` is null where only `size` limits it. */
  readonly retention: Seen<{ readonly time: number | null; readonly size: string | null }>;
  readonly pages: Seen<readonly ScrapedPage[]>;
  readonly alerting: Seen<Alerting>;
  /** What the metrics function exports of the agents' reports. */
  readonly nodeSeries: Seen<readonly Point[]>;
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

const NODE_SERIES = '{__name__=~"node_(up|memory_bytes|memory_cgroup|throttle|throttle_since_boot)", node!=""}';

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

export async function gatherPrometheus(server: MonitorSettings, wait: number): Promise<PrometheusFacts> {
  const part = async <T>(work: (signal: AbortSignal) => Promise<T>, route = ""): Promise<Seen<T>> =>
    server.type === "prometheus"
      ? look(`Prometheus${route && ` at ${route}`}`, wait, work)
      : { needs: "`monitor.type: prometheus`" };
  const route = <T, Fact>(path: string, schema: z.ZodType<T>, read: (data: T) => Fact): Promise<Seen<Fact>> =>
    part(async (signal) => read(await get(server, path, schema, signal)), path);
  const query = async (promql: string, signal: AbortSignal): Promise<readonly Point[]> =>
    (await ask(server, { promql, title: "the check's query" }, signal)).points;

  const [clock, retention, pages, alerting, nodeSeries] = await Promise.all([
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
    part((signal) => query(NODE_SERIES, signal)),
  ]);
  return { clock, retention, pages, alerting, nodeSeries };
}
