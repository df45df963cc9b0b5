// Gathers the facts about a deployment, and runs every check on them.

import type { Broker } from "../../adapters/mqtt/broker.ts";
import type { GatewaySettings } from "../../adapters/platforms/platform.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { anonymousAccess, type BrokerFacts, brokerAcl, brokerLogin, gatherBroker } from "./broker.ts";
import { type FullConfig, type Outcome, type Probe, skipped } from "./check.ts";
import { clockSkew } from "./clock.ts";
import { type DaemonAddress, type DaemonFacts, daemonRuns, gatherDaemon } from "./daemon.ts";
import { apiVersion, type DockerFacts, dockerAnswers, gatherDocker, type HostFacts, managerAddress } from "./docker.ts";
import {
  gatherPrometheus,
  gatherSeries,
  missingSeries,
  type PrometheusFacts,
  prometheusAnswers,
  retention,
  scrapeInterval,
  type TargetSeries,
} from "./monitor.ts";
import { capacityKnown, memoryCgroup, silentAgents, underVoltage } from "./nodes.ts";
import {
  type GatewayFacts,
  gatewayLogin,
  gatherGateway,
  gatherTargets,
  replicaClamp,
  type TargetFacts,
  targetsExist,
} from "./platform.ts";
import { overriddenWrites, secondScaler } from "./second-scaler.ts";

export interface Deployment extends DaemonAddress {
  readonly config: FullConfig;
  readonly host: HostFacts;
  /** The gateway that callers use, where the daemon goes to the provider behind it. */
  readonly callersGateway?: GatewaySettings;
  readonly broker?: Broker;
  readonly dockerSocket?: string;
  /** The seconds to wait for each answer. */
  readonly wait: number;
  /** The seconds to listen for the agents' reports, if not as many. */
  readonly listen?: number;
}

/** Each check names the part of these that it reads. */
export interface Facts extends Pick<Deployment, "config" | "host"> {
  readonly gateway: Probe<GatewayFacts>;
  readonly callersGateway?: Probe<GatewayFacts>;
  readonly targets: TargetFacts;
  readonly series: readonly TargetSeries[];
  readonly docker: DockerFacts;
  readonly prometheus: PrometheusFacts;
  readonly broker: BrokerFacts;
  readonly daemon: Probe<DaemonFacts>;
}

export async function gatherFacts({ config, host, wait, listen = wait, ...named }: Deployment): Promise<Facts> {
  const { monitor, platform } = config;
  const { gateway: api, engine: configured } = capabilitiesOf(platform);
  // --docker-socket overrides the config's engine.
  const engine = named.dockerSocket === undefined ? configured : { socket: named.dockerSocket, url: undefined };
  const found = gatherTargets(config, configured ? { ...platform, ...engine } : platform, wait);
  const [gateway, targets, series, docker, prometheus, broker, daemon] = await Promise.all([
    gatherGateway(api, wait),
    found,
    config.discovery
      ? found.then(({ all }) => gatherSeries(config, monitor, all, wait))
      : gatherSeries(config, monitor, config.targets, wait),
    gatherDocker(engine, wait),
    gatherPrometheus(monitor, wait),
    gatherBroker(named.broker, wait, listen),
    gatherDaemon(named, wait),
  ]);
  // Afterwards, since over SSH the others take all the sessions that sshd allows.
  const callersGateway = named.callersGateway && (await gatherGateway(named.callersGateway, wait));
  return { config, host, gateway, callersGateway, targets, series, docker, prometheus, broker, daemon };
}

export type Result = { readonly check: string } & Outcome;

/** Scripts read these names: see docs/operations.md. */
const CHECKS: Readonly<Record<string, (facts: Facts) => Outcome[]>> = {
  "gateway-login": gatewayLogin,
  "replica-clamp": replicaClamp,
  docker: dockerAnswers,
  "docker-api": apiVersion,
  "manager-address": managerAddress,
  targets: targetsExist,
  capacity: capacityKnown,
  daemon: daemonRuns,
  "second-scaler": secondScaler,
  prometheus: prometheusAnswers,
  retention,
  "scrape-interval": scrapeInterval,
  series: missingSeries,
  "broker-login": brokerLogin,
  "broker-anonymous": anonymousAccess,
  "broker-acl": brokerAcl,
  agents: silentAgents,
  "under-voltage": underVoltage,
  "memory-cgroup": memoryCgroup,
  "clock-skew": clockSkew,
};

/** One result or more for every check. */
export function runChecks(facts: Facts): Result[] {
  return Object.entries(CHECKS).flatMap(([check, run]) => run(facts).map((outcome) => ({ check, ...outcome })));
}

/** The same checks, of which only those that ask the daemon alone can run. */
export function runChecksWithoutConfig(facts: Pick<Facts, "daemon">): Result[] {
  const unchecked = skipped({ needs: "--config" });
  const outcomes: Readonly<Record<string, Outcome[]>> = {
    daemon: daemonRuns(facts),
    "second-scaler": [unchecked, ...overriddenWrites(facts)],
  };
  return Object.keys(CHECKS).flatMap((check) => (outcomes[check] ?? [unchecked]).map((one) => ({ check, ...one })));
}
