import { countOf, quote } from "../../../util/format.ts";
import type { Facts } from "../facts.ts";
import { finding, given, type Outcome, ok, reached, skipped } from "../outcome.ts";

/** faas-swarm does not negotiate. This is the one version that Engines 25 to 29 all accept. */
const COMMON_API = "1.44";
const PROVIDER_DEFAULT_API = "1.39";

const isBelow = (version: string, other: string): boolean => version.localeCompare(other, "en", { numeric: true }) < 0;

export function dockerAnswers({ docker: { engine, swarm } }: Facts): Outcome[] {
  return reached(engine, () =>
    reached(swarm, ({ nodes }) => [ok(`it manages a swarm of ${countOf(nodes.length, "node")}`)]),
  );
}

export function apiVersion({ docker: { engine, swarm }, config }: Facts): Outcome[] {
  return given(engine, ({ oldest, newest }) => {
    const provider = swarm.value?.services.find(({ image }) => image.includes("faas-swarm"));
    if (config.platform.type === "swarm" || (swarm.value && !provider))
      return [ok(`fuzzyscale speaks the engine's own version, ${quote(newest)}`)];
    if (!provider) return [skipped({ needs: "the swarm's services" })];
    const accepts = (version: string): boolean => !isBelow(newest, version) && !isBelow(version, oldest ?? version);
    const spoken = provider.apiVersion ?? PROVIDER_DEFAULT_API;
    const speaker = `the provider ${provider.name}`;
    if (accepts(spoken)) return [ok(`the engine accepts API ${spoken}, which ${speaker} speaks`)];
    const fix = accepts(COMMON_API)
      ? `set DOCKER_API_VERSION=${COMMON_API} on the provider`
      : isBelow(newest, COMMON_API)
        ? `upgrade to Docker Engine 25 or later, or set DOCKER_API_VERSION=${newest} on the provider`
        : `set "min-api-version": "${COMMON_API}" in the engine's daemon.json, and DOCKER_API_VERSION=${COMMON_API} on the provider`;
    const range = oldest ? `${oldest} to ${newest}` : `up to ${newest}`;
    return [finding(`${speaker} speaks API ${quote(spoken)} and cannot start: the engine accepts ${range}`, fix)];
  });
}

export function managerAddress({ docker, host }: Facts): Outcome[] {
  return given(docker.engine, ({ advertised, hostname }) => {
    if (advertised === null) return [skipped({ needs: "an engine that is part of a swarm" })];
    // The engine does not tell which addresses its node has now.
    if (host.inContainer || host.name !== hostname) {
      return [skipped({ needs: "doctor to run on the manager itself, outside a container" })];
    }
    if (host.addresses.includes(advertised)) return [ok(`the swarm advertises ${advertised}, which this node has`)];
    return [
      finding(
        `the swarm advertises ${advertised}, which this node does not have, so the other nodes look for it in vain`,
        `give the node ${advertised} again, as a static address or a DHCP reservation, or form the swarm anew`,
      ),
    ];
  });
}
