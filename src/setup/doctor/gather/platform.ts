import { Gateway, type GatewayInfo } from "../../../adapters/platforms/openfaas/gateway.ts";
import type { GatewaySettings, Platform, SwarmSettings } from "../../../adapters/platforms/platform.ts";
import { Swarm } from "../../../adapters/platforms/swarm/swarm.ts";
import type { Config } from "../../../config/config.ts";
import { isTarget, targetOfLabels } from "../../../config/labels.ts";
import type { TargetConfig } from "../../../config/targets.ts";
import type { Reservation } from "../../../core/settings.ts";
import { isSeen, look, type Seen } from "../seen.ts";

export interface GatewayFacts {
  readonly info: GatewayInfo;
  /** Whether the config has a password that the gateway does not ask for. */
  readonly ignoresLogin: boolean;
}

export interface TargetFacts {
  /** The config's, and those that labels describe. */
  readonly all: readonly TargetConfig[];
  /** What the daemon would meet in finding them and in reading their replica counts. */
  readonly faults: readonly string[];
  /** What the platform sets aside for a replica of each of the config's targets. */
  readonly reservations: ReadonlyMap<string, Reservation | undefined>;
}

export async function gatherGateway(settings: Config["platform"], wait: number): Promise<Seen<GatewayFacts>> {
  if (settings?.type !== "openfaas") return { needs: "`platform.type: openfaas`" };
  const info = (login: GatewaySettings): Promise<Seen<GatewayInfo>> =>
    look("the gateway", wait, (signal) => new Gateway(login).info(signal));
  const [ours, anonymous] = await Promise.all([
    info(settings),
    settings.password && info({ ...settings, password: undefined }),
  ]);
  if (!isSeen(ours)) return ours;
  return { value: { info: ours.value, ignoresLogin: anonymous !== undefined && isSeen(anonymous) } };
}

async function discover(platform: Platform, config: Config, wait: number): Promise<Omit<TargetFacts, "reservations">> {
  const { discovery, targets } = config;
  if (!discovery) return { all: [], faults: [] };
  const listed = await look("the platform", wait, (signal) => platform.labelled(signal));
  if (!isSeen(listed)) return { all: [], faults: [listed.fault ?? []].flat() };
  const described = listed.value
    .filter((one) => isTarget(one) && !targets.some(({ name }) => name === one.name))
    .map((one) => targetOfLabels(one, discovery.maxReplicas));
  return {
    all: described.filter((one) => typeof one !== "string"),
    faults: described.filter((one) => typeof one === "string").map((problem) => `${problem}; correct the labels`),
  };
}

export async function gatherTargets(
  config: Config,
  settings: GatewaySettings | SwarmSettings,
  wait: number,
): Promise<TargetFacts> {
  const platform = settings.type === "swarm" ? new Swarm(settings) : new Gateway(settings);
  const [discovered, statuses] = await Promise.all([
    discover(platform, config, wait),
    Promise.all(
      config.targets.map(({ name }) => look("the platform", wait, (signal) => platform.status(name, signal))),
    ),
  ]);
  const faults = statuses.flatMap((status) => (isSeen(status) ? (status.value.notices ?? []) : (status.fault ?? [])));
  return {
    all: [...config.targets, ...discovered.all],
    faults: [...new Set([...faults, ...discovered.faults])],
    reservations: new Map(config.targets.map(({ name }, index) => [name, statuses[index]?.value?.reservation])),
  };
}
