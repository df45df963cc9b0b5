// All of doctor's I/O. What comes of it is plain data, which the checks judge.
import type { Config } from "../config/config.ts";
import type { Broker } from "../mqtt/broker.ts";
import type { GatewaySettings } from "../platforms/platform.ts";
import { type BrokerFacts, gatherBroker } from "./gather/broker.ts";
import { type DaemonAddress, type DaemonFacts, gatherDaemon } from "./gather/daemon.ts";
import { type DockerFacts, gatherDocker } from "./gather/docker.ts";
import type { HostFacts } from "./gather/host.ts";
import { type GatewayFacts, gatherGateway, gatherTargets, type TargetFacts } from "./gather/platform.ts";
import { gatherPrometheus, type PrometheusFacts } from "./gather/prometheus.ts";
import { gatherSeries, type TargetSeries } from "./gather/series.ts";
import type { Seen } from "./seen.ts";

export interface SetUp extends DaemonAddress {
  readonly config: Config & Required<Pick<Config, "monitor" | "platform">>;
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

export interface Facts extends Pick<SetUp, "config" | "host"> {
  readonly gateway: Seen<GatewayFacts>;
  readonly callersGateway?: Seen<GatewayFacts>;
  readonly targets: TargetFacts;
  readonly series: readonly TargetSeries[];
  readonly docker: DockerFacts;
  readonly prometheus: PrometheusFacts;
  readonly broker: BrokerFacts;
  readonly daemon: Seen<DaemonFacts>;
}

export async function gather({ config, host, wait, listen = wait, ...named }: SetUp): Promise<Facts> {
  const { monitor, platform } = config;
  const configured = platform.type === "swarm" ? platform : undefined;
  const engine = named.dockerSocket === undefined ? configured : { type: "swarm" as const, socket: named.dockerSocket };
  const found = gatherTargets(config, (configured && engine) ?? platform, wait);
  const [gateway, targets, series, docker, prometheus, broker, daemon] = await Promise.all([
    gatherGateway(platform, wait),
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
