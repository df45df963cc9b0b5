// Looks at a gateway or a swarm. It only reads, and what comes of it is plain data.

import type { MonitorSettings } from "../../adapters/monitors/monitor.ts";
import { Gateway, isClampingRelease } from "../../adapters/platforms/openfaas/gateway.ts";
import type { Labelled, Platform, PlatformSettings } from "../../adapters/platforms/platform.ts";
import { capabilitiesOf, createPlatform } from "../../adapters/platforms/platforms.ts";
import { MAX_TARGETS } from "../../config/targets.ts";
import { functionName } from "../../config/values.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { Unreachable } from "../../util/http-client.ts";
import { hasValue, probe } from "../doctor/check.ts";
import { type Ports, type Search, STOCK_PORTS, searchMonitor } from "./monitor-search.ts";
import {
  type Callee,
  type FunctionMetrics,
  type Functions,
  metricsOf,
  openSource,
  type SeriesSource,
} from "./objective.ts";
import { type FoundProxy, type ProxyRoute, possibleRoutes, proxiesAmong, statedRoutes } from "./proxies.ts";

export interface Site {
  readonly platform: PlatformSettings;
  readonly monitor?: MonitorSettings;
  readonly proxies?: readonly FoundProxy[];
}

export interface Workload extends Labelled {
  readonly replicas: number;
  readonly metrics: FunctionMetrics | null;
  /** What its labels state for a proxy that runs in the swarm. */
  readonly route?: ProxyRoute | undefined;
}

export type Found = Workload | (Labelled & { readonly fault: string });

export interface Survey extends Site, Pick<Search, "tried"> {
  /** By name. */
  readonly found: readonly Found[];
  /** Whether the gateway is of a release that clamps the replica count. */
  readonly clamps: boolean;
}

/** Seconds for each answer. */
export const WAIT = 15;
/** A gateway on a Pi also has its callers to serve. */
const CONCURRENCY = 4;

const LIST_NEEDS_PROMETHEUS =
  "the gateway answers, but not with its list of functions, as happens while it cannot reach its own Prometheus; start that, or check the gateway's faas_prometheus_host and faas_prometheus_port";

async function findSource({ platform, monitor }: Site, functions: Functions, ports: Ports): Promise<Search> {
  if (!monitor) return searchMonitor(platform, functions, ports);
  const source = await withDeadline(WAIT, undefined, (signal) => openSource(monitor, functions, signal));
  return { monitor, source, tried: [] };
}

async function examine(
  one: Labelled & Callee,
  platform: Platform,
  source?: SeriesSource,
  namespace?: string,
): Promise<Found> {
  const { name, routes } = one;
  if (!functionName.safeParse(name).success) return { ...one, fault: "a target cannot have this name" };
  const status = await probe("the platform", WAIT, (signal) => platform.status(name, signal));
  if (!hasValue(status)) return { ...one, fault: status.fault ?? status.needs };
  const metrics =
    source && withDeadline(WAIT, undefined, (signal) => metricsOf(source, { name, routes, namespace }, signal));
  return { ...one, replicas: status.value.replicas, metrics: (await metrics) ?? null };
}

export async function survey(site: Site, ports = STOCK_PORTS): Promise<Survey> {
  const platform = await createPlatform(site.platform);
  const { gateway } = capabilitiesOf(site.platform);
  const info = gateway && (await withDeadline(WAIT, undefined, (signal) => new Gateway(gateway).info(signal)));
  const listed = await withDeadline(WAIT, undefined, (signal) => platform.labelled(signal)).catch((error: unknown) => {
    if (!(error instanceof Unreachable) || info?.kind !== "gateway") throw error;
    throw new Failure(LIST_NEEDS_PROMETHEUS);
  });
  if (listed.length > MAX_TARGETS)
    throw new Failure(`${listed.length} functions are more than the ${MAX_TARGETS} of one daemon; label the targets`);
  listed.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));

  // Asked for none, a gateway lists the functions of its default namespace, and names that in their metrics.
  const namespace =
    site.platform.namespace ?? listed.find((one) => functionName.safeParse(one.namespace).success)?.namespace;
  const settings = namespace === undefined ? site.platform : { ...site.platform, namespace };

  const proxies = gateway ? [] : proxiesAmong(listed);
  const all = listed.map((one) => ({
    ...one,
    routes: gateway ? [] : possibleRoutes(one),
    route: statedRoutes(one).find(({ preset }) => proxies.some((proxy) => proxy.preset === preset)),
  }));
  const { monitor, source, tried } = await findSource(site, { all, namespace }, ports);
  const found: Found[] = [];
  for (let from = 0; from < listed.length; from += CONCURRENCY) {
    const some = all.slice(from, from + CONCURRENCY);
    found.push(...(await Promise.all(some.map((one) => examine(one, platform, source, namespace)))));
  }
  const release = info && info.kind === "gateway" ? info.release : null;
  return { platform: settings, monitor, tried, proxies, found, clamps: release !== null && isClampingRelease(release) };
}
