// Looks for a gateway's metrics where a stock stack has them, if no flag names them. No login is sent to any place.
import type { MonitorSettings } from "../../adapters/monitors/monitor.ts";
import type { PlatformSettings } from "../../adapters/platforms/platform.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { functionName } from "../../config/values.ts";
import { Failure } from "../../util/errors.ts";
import { countOf } from "../../util/format.ts";
import { shownUrl } from "../../util/url.ts";
import { hasValue, probe } from "../doctor/check.ts";
import { type Functions, metricsOf, openSource, type SeriesSource } from "./objective.ts";

export interface Ports {
  readonly gateway: number;
  readonly metrics: number;
  readonly prometheus: number;
}

export const STOCK_PORTS: Ports = { gateway: 8080, metrics: 8082, prometheus: 9090 };

export interface Search {
  readonly monitor?: MonitorSettings;
  readonly source?: SeriesSource;
  /** A sentence for each place, on what it had. */
  readonly tried: readonly string[];
}

/** Seconds for each place. A firewall may never answer. */
const WAIT = 10;
/** So many functions tell one stack's metrics from another's. */
const SAMPLE = 8;

/** Our provider has its metrics beside its API. */
export function pageBeside(platform: PlatformSettings): MonitorSettings | undefined {
  const { gateway } = capabilitiesOf(platform);
  return gateway && { type: "scrape", url: `${gateway.url.replace(/\/+$/, "")}/metrics` };
}

/**
 * Prometheus comes first, since it has the history. A gateway on another port is behind a proxy or a tunnel, and the
 * ports beside that one are somebody else's.
 */
export function neighboursOf(gatewayUrl: string, ports: Ports): MonitorSettings[] {
  const { hostname, port } = new URL(gatewayUrl);
  if (Number(port) !== ports.gateway) return [];
  return [
    { type: "prometheus", url: `http://${hostname}:${ports.prometheus}` },
    { type: "scrape", url: `http://${hostname}:${ports.metrics}/metrics` },
  ];
}

/** More than half will do: a function that was just deployed has no series yet, and one namesake proves nothing. */
async function openIfOwn(monitor: MonitorSettings, functions: Functions, signal: AbortSignal): Promise<SeriesSource> {
  const source = await openSource(monitor, functions, signal);
  const sample = functions.all.slice(0, SAMPLE);
  let known = 0;
  for (const one of sample)
    if (await metricsOf({ now: source.now }, { ...one, namespace: functions.namespace }, signal)) known++;
  if (sample.length === 0 || 2 * known > sample.length) return source;
  throw new Failure(`it has series for ${known || "none"} of the ${countOf(sample.length, "function")} looked for`);
}

/** The clients word a fault as "cause; fix". Their fix is for an address that the user gave. */
function briefly(fault: string, url: string): string {
  const [cause = fault] = fault.split("; ");
  const place = cause.indexOf(url);
  return place < 0 ? cause : cause.slice(place + url.length).replace(/^(:)? /, (_, colon) => (colon ? "" : "it "));
}

async function tryPlace(monitor: MonitorSettings, functions: Functions): Promise<Search> {
  const shown = shownUrl(monitor.url);
  const source = await probe(shown, WAIT, (signal) => openIfOwn(monitor, functions, signal));
  if (!hasValue(source)) return { tried: [`${shown}: ${briefly(source.fault ?? source.needs, shown)}`] };
  return { monitor, source: source.value, tried: [`${shown}: it has the gateway's metrics`] };
}

export async function searchMonitor(platform: PlatformSettings, listed: Functions, ports: Ports): Promise<Search> {
  const page = pageBeside(platform);
  if (!page) return { tried: [] };
  const functions = { ...listed, all: listed.all.filter(({ name }) => functionName.safeParse(name).success) };
  const own = await tryPlace(page, functions);
  if (own.monitor) return own;

  const others = `ports ${ports.metrics} and ${ports.prometheus}: not tried, as the gateway`;
  const neighbours = neighboursOf(page.url, ports);
  if (neighbours.length === 0) return { tried: [...own.tried, `${others} is not on its stock port ${ports.gateway}`] };
  if (functions.all.length === 0)
    return { tried: [...own.tried, `${others} has no function yet by which to know its metrics`] };
  const results = await Promise.all(neighbours.map((one) => tryPlace(one, functions)));
  return { ...results.find(({ monitor }) => monitor), tried: [own, ...results].flatMap(({ tried }) => tried) };
}
