// The presets of the proxies that stand before plain Swarm services, and what each calls a service.
import type { Labelled } from "../platforms/platform.ts";

export interface ProxyTerms {
  /** What its images are called. */
  readonly image: RegExp;
  /** Where its metrics usually are, and what turns them on. */
  readonly metricsAt: string;
  readonly setUp: string;
  /** The values of its label for one name in `metrics.service`. */
  valuesOf(service: string): string[];
  /** The names that a Swarm service's own labels give it at this proxy. */
  servicesOf(labels: Labelled["labels"]): string[];
}

/** `metrics.service` may list several, as a label of caddy-docker-proxy does. */
export const namesIn = (list: string): string[] => list.split(/[\s,]+/).filter(Boolean);

const traefik = {
  page: "Traefik's /metrics",
  functionLabel: "service",
  arrivals: "traefik_service_requests_total",
  completions: "traefik_service_requests_total",
  latency: "traefik_service_request_duration_seconds",
  inFlight: [],
  // A WebSocket or a stream of events would count as one very late call.
  only: { protocol: ["http", "grpc"] },
  proxy: {
    image: /(^|\/)traefik([:@]|$)/,
    metricsAt: "8080/metrics",
    setUp: "--metrics.prometheus=true",
    valuesOf(service) {
      // Version 3 calls the provider swarm, and version 2 docker.
      const normalised = service
        .split(/[^\p{L}\p{N}]+/u)
        .filter(Boolean)
        .join("-");
      const names = [...new Set([service, normalised])];
      return service.includes("@") ? [service] : names.flatMap((name) => [`${name}@swarm`, `${name}@docker`]);
    },
    servicesOf: (labels) =>
      Object.keys(labels).flatMap((key) => /^traefik\.http\.services\.([^.]+)\./i.exec(key)?.[1] ?? []),
  } satisfies ProxyTerms,
};

const caddy = {
  page: "Caddy's /metrics",
  functionLabel: "host",
  listing: "caddy_http_requests_in_flight",
  arrivals: "caddy_http_request_duration_seconds_count",
  completions: "caddy_http_request_duration_seconds_count",
  latency: "caddy_http_request_duration_seconds",
  inFlight: ["caddy_http_requests_in_flight"],
  // The handler that a Caddyfile makes of a site.
  only: { handler: ["subroute"] },
  proxy: {
    image: /(^|\/)caddy(-docker-proxy)?([:@]|$)/,
    metricsAt: "2019/metrics",
    setUp: "the global option `metrics { per_host }`",
    valuesOf: (host) => [host.toLowerCase()],
    servicesOf: (labels) =>
      Object.entries(labels)
        .flatMap(([key, sites]) => (/^caddy(_\d+)?$/.test(key) ? namesIn(sites) : []))
        .map((site) => site.replace(/^https?:\/\/|:(80|443)$/g, "")),
  } satisfies ProxyTerms,
};

const haproxy = {
  page: "HAProxy's /metrics",
  functionLabel: "proxy",
  listing: "haproxy_backend_current_sessions",
  arrivals: "haproxy_backend_sessions_total",
  completions: "haproxy_backend_http_responses_total",
  // No series of its own: `SlidingMean` makes it.
  latency: "haproxy_backend_latency_seconds",
  slidingMean: {
    // Its total time would include the time for which a kept connection was idle.
    parts: ["queue", "connect", "response"].map((part) => `haproxy_backend_${part}_time_average_seconds`),
    // TIME_STATS_SAMPLES in its source. Its manual says 1024.
    calls: 512,
  },
  inFlight: ["haproxy_backend_current_sessions"],
  proxy: {
    image: /(^|\/)haproxy(-(alpine|debian|ubuntu))?([:@]|$)/,
    metricsAt: "8405/metrics",
    setUp: "a frontend with `http-request use-service prometheus-exporter`",
    valuesOf: (backend) => [backend],
    servicesOf: (): string[] => [],
  } satisfies ProxyTerms,
};

export const PROXIES = { traefik, caddy, haproxy };
export type ProxyName = keyof typeof PROXIES;
export const PROXY_NAMES = Object.keys(PROXIES) as ProxyName[];

/** `metrics.service` as a Swarm service's labels state it for this preset, if they do. */
export function serviceInLabels(preset: string | undefined, labels: Labelled["labels"]): string | undefined {
  const name = PROXY_NAMES.find((one) => one === preset);
  return (name && [...new Set(PROXIES[name].proxy.servicesOf(labels))].join(",")) || undefined;
}
