// The gateway, and the targets on the platform.

import { CLAMP, Gateway, type GatewayInfo, isClampingRelease } from "../../adapters/platforms/openfaas/gateway.ts";
import type { GatewaySettings, Platform, PlatformSettings } from "../../adapters/platforms/platform.ts";
import { capabilitiesOf, createPlatform } from "../../adapters/platforms/platforms.ts";
import type { Config } from "../../config/config.ts";
import { isTarget, targetOfLabels } from "../../config/labels.ts";
import type { TargetConfig } from "../../config/targets.ts";
import { hasPolicy, type Reservation } from "../../core/settings.ts";
import { countOf, quote } from "../../util/format.ts";
import {
  type FullConfig,
  finding,
  findingOf,
  hasValue,
  type Outcome,
  ok,
  orOk,
  type Probe,
  probe,
  requireAnswer,
  skipped,
  skipUnless,
} from "./check.ts";
import type { Remark } from "./daemon.ts";
import type { DockerFacts } from "./docker.ts";

export interface GatewayFacts {
  readonly info: GatewayInfo;
  /** Whether the config has a password that the gateway does not ask for. */
  readonly ignoresLogin: boolean;
  readonly takesAsyncCalls?: boolean;
}

export interface TargetFacts {
  /** The config's, and those that labels describe. */
  readonly all: readonly TargetConfig[];
  /** What the daemon would meet in finding them and in reading their replica counts. */
  readonly faults: readonly string[];
  /** What the platform sets aside for a replica of each of the config's targets. */
  readonly reservations: ReadonlyMap<string, Reservation | undefined>;
  /** Whether the provider says of one of them that it queues async calls itself. */
  readonly queuesAsync?: boolean;
}

export async function gatherGateway(settings: GatewaySettings | undefined, wait: number): Promise<Probe<GatewayFacts>> {
  if (!settings) return { needs: "`platform.type: openfaas`" };
  const info = (login: GatewaySettings): Promise<Probe<GatewayInfo>> =>
    probe("the gateway", wait, (signal) => new Gateway(login).info(signal));
  const [ours, anonymous, async] = await Promise.all([
    info(settings),
    settings.password && info({ ...settings, password: undefined }),
    probe("the gateway", wait, (signal) => new Gateway(settings).takesAsyncCalls(signal)),
  ]);
  if (!hasValue(ours)) return ours;
  const ignoresLogin = anonymous !== undefined && hasValue(anonymous);
  return { value: { info: ours.value, ignoresLogin, takesAsyncCalls: async.value } };
}

async function discover(platform: Platform, config: Config, wait: number): Promise<Omit<TargetFacts, "reservations">> {
  const { discovery, targets } = config;
  if (!discovery) return { all: [], faults: [] };
  const listed = await probe("the platform", wait, (signal) => platform.labelled(signal));
  if (!hasValue(listed)) return { all: [], faults: [listed.fault ?? []].flat() };
  const described = listed.value
    .filter((one) => isTarget(one) && !targets.some(({ name }) => name === one.name))
    .map((one) => targetOfLabels(one, discovery.maxReplicas, config.defaults));
  return {
    all: described.filter((one) => typeof one !== "string"),
    faults: described.filter((one) => typeof one === "string").map((problem) => `${problem}; correct the labels`),
  };
}

export async function gatherTargets(config: Config, settings: PlatformSettings, wait: number): Promise<TargetFacts> {
  const platform = await createPlatform(settings);
  const [discovered, statuses] = await Promise.all([
    discover(platform, config, wait),
    Promise.all(
      config.targets.map(({ name }) => probe("the platform", wait, (signal) => platform.status(name, signal))),
    ),
  ]);
  const [labelled] = discovered.all;
  const sample =
    labelled && statuses.length === 0
      ? [await probe("the platform", wait, (signal) => platform.status(labelled.name, signal))]
      : statuses;
  const faults = statuses.flatMap((status) => (hasValue(status) ? (status.value.notices ?? []) : (status.fault ?? [])));
  return {
    all: [...config.targets, ...discovered.all],
    faults: [...new Set([...faults, ...discovered.faults])],
    reservations: new Map(config.targets.map(({ name }, index) => [name, statuses[index]?.value?.reservation])),
    queuesAsync: sample.some((status) => status.value?.queuesAsync),
  };
}

interface Facts {
  readonly config: FullConfig;
  readonly gateway: Probe<GatewayFacts>;
  readonly callersGateway?: Probe<GatewayFacts>;
  readonly targets: TargetFacts;
  readonly docker: DockerFacts;
}

function loginAt(gateway: Facts["gateway"], platform: Facts["config"]["platform"]): Outcome[] {
  return requireAnswer(gateway, ({ info, ignoresLogin }) => {
    const findings: Outcome[] = [];
    if (ignoresLogin) {
      const message = "the gateway asks for no login, so whoever reaches it can deploy and scale functions";
      findings.push(finding(message, "set basic_auth=true on the gateway"));
    }
    if (info.kind === "gateway" && !info.providerAnswers) {
      findings.push(finding("the gateway gets no answer from its provider", "check that the provider runs"));
    }
    return orOk(
      findings,
      `the ${info.kind} ${platform.password ? "accepts the login" : "answers, and asks for no login"}`,
    );
  });
}

export function gatewayLogin({ gateway, callersGateway, config: { platform } }: Facts): Outcome[] {
  return [gateway, callersGateway].flatMap((one) => (one ? loginAt(one, platform) : []));
}

const ASYNC_CHANNEL = "faas-request";

/** Whether anyone makes such calls cannot be told, since a gateway counts none before it has left the queue. */
export function unmeasuredAsyncCalls({ gateway, callersGateway = gateway, targets }: Facts): Remark[] {
  const { info, takesAsyncCalls } = callersGateway.value ?? {};
  const namesQueue = targets.all
    .filter(hasPolicy)
    .some(({ metrics: { queue } }) => queue?.type === "nats-streaming" && queue.channel === ASYNC_CHANNEL);
  if (info?.kind !== "gateway" || !takesAsyncCalls || targets.queuesAsync || namesQueue) return [];
  const message =
    "the gateway takes async calls, and their wait in its queue is not measured: a backlog shows neither as load nor as lateness; if you make such calls, name that queue under metrics.queue of a target";
  return [{ kind: "async", message }];
}

export function targetsExist({ targets, gateway, docker, config }: Facts): Outcome[] {
  const platform = capabilitiesOf(config.platform).gateway ? gateway : docker.swarm;
  // A fault that the platform's own check has named is not named again.
  if ("needs" in platform && targets.faults.length === 1 && targets.faults[0] === platform.fault)
    return [skipped(platform)];
  return orOk(targets.faults.map(findingOf), `the platform has ${countOf(targets.all.length, "target")}`);
}

export function replicaClamp({ gateway, targets }: Facts): Outcome[] {
  return skipUnless(gateway, ({ info }) => {
    if (info.kind === "provider") return [ok("no gateway stands between the daemon and the provider")];
    if (info.release === null) return [skipped({ needs: "a gateway that names its release" })];
    const release = `gateway ${quote(info.release)}`;
    if (!isClampingRelease(info.release)) return [ok(`${release} passes any count on`)];
    if (targets.all.length === 0) return [skipped({ needs: "a target" })];
    const clamp = `${release} keeps functions within ${CLAMP.min} to ${CLAMP.max} replicas`;
    const findings = targets.all
      .map((one) => (hasPolicy(one) && one.scaleToZero ? { ...one, replicas: { ...one.replicas, min: 0 } } : one))
      .filter(({ replicas }) => replicas.min < CLAMP.min || replicas.max > CLAMP.max)
      .map(({ name, replicas }) =>
        finding(
          `${clamp}, and ${name} needs ${replicas.min} to ${replicas.max}`,
          `run gateway 0.25.5, or keep the replicas of ${name} within that range`,
        ),
      );
    return orOk(findings, `${clamp}, and so do the targets`);
  });
}
