// Which proxy stands before a Swarm service, and under which name.
import { PROXIES, PROXY_NAMES, type ProxyName, serviceInLabels } from "../../adapters/monitors/proxies.ts";
import type { Labelled } from "../../adapters/platforms/platform.ts";

/** What a target's `metrics` would say. */
export interface ProxyRoute {
  readonly preset: ProxyName;
  readonly service: string;
}

export interface FoundProxy {
  readonly preset: ProxyName;
  /** The Swarm service that runs it. */
  readonly name: string;
}

export function proxiesAmong(services: readonly Labelled[]): FoundProxy[] {
  return services.flatMap(({ name, image = "" }) =>
    PROXY_NAMES.filter((preset) => PROXIES[preset].proxy.image.test(image)).map((preset) => ({ preset, name })),
  );
}

/** The routes that its labels state. */
export function statedRoutes({ labels }: Labelled): ProxyRoute[] {
  return PROXY_NAMES.flatMap((preset) => {
    const service = serviceInLabels(preset, labels);
    return service ? { preset, service } : [];
  });
}

/** Those, and the ones that a proxy's own file may have: by the service's name, with its stack's or without. */
export function possibleRoutes(one: Labelled): ProxyRoute[] {
  const stack = one.labels["com.docker.stack.namespace"];
  const names = [one.name, ...(stack && one.name.startsWith(`${stack}_`) ? [one.name.slice(stack.length + 1)] : [])];
  const guessed = names.flatMap((name): ProxyRoute[] => [
    { preset: "traefik", service: name },
    { preset: "traefik", service: `${name}@file` },
    { preset: "haproxy", service: name },
  ]);
  return [...statedRoutes(one), ...guessed];
}
