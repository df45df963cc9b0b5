// The Docker engine and its swarm.

import { existsSync } from "node:fs";
import { hostname, networkInterfaces } from "node:os";
import * as z from "zod";
import type { EngineSettings } from "../../adapters/platforms/platform.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { Engine } from "../../adapters/platforms/swarm/engine.ts";
import { countOf, quote } from "../../util/format.ts";
import {
  type FullConfig,
  finding,
  type Outcome,
  ok,
  type Probe,
  probe,
  requireAnswer,
  skipped,
  skipUnless,
} from "./check.ts";
import { type ClockReading, readClock } from "./clock.ts";

/** The machine on which doctor runs. */
export interface HostFacts {
  readonly name: string;
  readonly addresses: readonly string[];
  /** A container has addresses of its own, even when it bears its node's name. */
  readonly inContainer: boolean;
}

export function thisHost(): HostFacts {
  return {
    name: hostname(),
    addresses: Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address)),
    inContainer: existsSync("/.dockerenv") || existsSync("/run/.containerenv"),
  };
}

const versionSchema = z.object({ ApiVersion: z.string(), MinAPIVersion: z.string().optional() });
const timeSchema = z.object({ SystemTime: z.iso.datetime({ offset: true }) });
const infoSchema = z.object({
  Name: z.string().optional(),
  MemoryLimit: z.boolean().optional(),
  Swarm: z.object({ NodeAddr: z.string().optional() }).optional(),
});
const nodesSchema = z.array(
  z.object({
    ID: z.string(),
    // A node whose join did not finish has no host name.
    Description: z.object({ Hostname: z.string().optional() }).optional(),
    Status: z.object({ State: z.string() }),
  }),
);
const containerSchema = z.object({ Image: z.string().default(""), Env: z.array(z.string()).nullish() });
const servicesSchema = z.array(
  z.object({
    Spec: z.object({
      Name: z.string(),
      TaskTemplate: z.object({ ContainerSpec: containerSchema.optional() }).optional(),
    }),
  }),
);

export interface EngineFacts {
  /** The API versions that it accepts. */
  readonly newest: string;
  readonly oldest: string | null;
  readonly hostname: string | null;
  /** The address that it gives the other nodes. */
  readonly advertised: string | null;
  readonly memoryCgroup: boolean | null;
  readonly clock: ClockReading;
}

/** Of a service's environment, which may hold secrets, only what the checks read is kept. */
export interface SwarmService {
  readonly name: string;
  readonly image: string;
  readonly apiVersion: string | null;
  readonly scalesFromZero: boolean;
}

export interface SwarmFacts {
  readonly nodes: readonly { readonly name: string; readonly state: string }[];
  readonly services: readonly SwarmService[];
}

/** The engine answers for itself even when the swarm is broken, which is when its address matters most. */
export interface DockerFacts {
  readonly engine: Probe<EngineFacts>;
  readonly swarm: Probe<SwarmFacts>;
}

async function readEngine(engine: Engine, signal: AbortSignal): Promise<EngineFacts> {
  const version = await engine.get("/version", undefined, versionSchema, signal);
  const info = await engine.get("/info", undefined, infoSchema, signal);
  const clock = await readClock(
    async () => Date.parse((await engine.get("/info", undefined, timeSchema, signal)).SystemTime) / 1000,
  );
  return {
    newest: version.ApiVersion,
    oldest: version.MinAPIVersion ?? null,
    hostname: info.Name ?? null,
    advertised: info.Swarm?.NodeAddr || null,
    memoryCgroup: info.MemoryLimit ?? null,
    clock,
  };
}

function serviceOf({ Spec }: z.infer<typeof servicesSchema>[number]): SwarmService {
  const container = Spec.TaskTemplate?.ContainerSpec;
  const variable = (name: string): string | null =>
    container?.Env?.findLast((line) => line.startsWith(`${name}=`))?.slice(name.length + 1) || null;
  return {
    name: Spec.Name,
    image: container?.Image ?? "",
    apiVersion: variable("DOCKER_API_VERSION"),
    scalesFromZero: variable("scale_from_zero") === "true",
  };
}

async function readSwarm(engine: Engine, signal: AbortSignal): Promise<SwarmFacts> {
  const nodes = await engine.get("/nodes", undefined, nodesSchema, signal);
  const services = await engine.get("/services", undefined, servicesSchema, signal);
  return {
    nodes: nodes.map(({ ID, Description, Status }) => ({ name: Description?.Hostname ?? ID, state: Status.State })),
    services: services.map(serviceOf),
  };
}

/** A socket proxy that allows only what the daemon needs is no fault. */
function unlessProxied<T>(result: Probe<T>): Probe<T> {
  const isRefused = "needs" in result && result.fault?.includes("refuses the request");
  return isRefused ? { needs: "--docker-socket, or a socket proxy that allows info and nodes" } : result;
}

export async function gatherDocker(settings: EngineSettings | undefined, wait: number): Promise<DockerFacts> {
  if (!settings) return { engine: { needs: "--docker-socket" }, swarm: { needs: "--docker-socket" } };
  const client = new Engine(settings);
  const [engine, swarm] = await Promise.all([
    probe("Docker", wait, (signal) => readEngine(client, signal)),
    probe("a swarm manager", wait, (signal) => readSwarm(client, signal)),
  ]);
  return { engine: unlessProxied(engine), swarm: unlessProxied(swarm) };
}

interface Facts {
  readonly config: FullConfig;
  readonly host: HostFacts;
  readonly docker: DockerFacts;
}

/** faas-swarm does not negotiate. This is the one version that Engines 25 to 29 all accept. */
const COMMON_API = "1.44";
const PROVIDER_DEFAULT_API = "1.39";

const isBelow = (version: string, other: string): boolean => version.localeCompare(other, "en", { numeric: true }) < 0;

export function dockerAnswers({ docker: { engine, swarm } }: Facts): Outcome[] {
  return requireAnswer(engine, () =>
    requireAnswer(swarm, ({ nodes }) => [ok(`it manages a swarm of ${countOf(nodes.length, "node")}`)]),
  );
}

export function apiVersion({ docker: { engine, swarm }, config }: Facts): Outcome[] {
  return skipUnless(engine, ({ oldest, newest }) => {
    const provider = swarm.value?.services.find(({ image }) => image.includes("faas-swarm"));
    if (capabilitiesOf(config.platform).engine || (swarm.value && !provider))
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
  return skipUnless(docker.engine, ({ advertised, hostname }) => {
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
