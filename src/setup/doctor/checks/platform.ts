import { CLAMP, isClampingRelease } from "../../../adapters/platforms/openfaas/gateway.ts";
import { hasPolicy } from "../../../core/settings.ts";
import { countOf, quote } from "../../../util/format.ts";
import type { Facts } from "../facts.ts";
import { finding, findingOf, given, type Outcome, ok, orOk, reached, skipped } from "../outcome.ts";

function loginAt(gateway: Facts["gateway"], platform: Facts["config"]["platform"]): Outcome[] {
  return reached(gateway, ({ info, ignoresLogin }) => {
    const findings: Outcome[] = [];
    if (ignoresLogin) {
      const message = "the gateway asks for no login, so whoever reaches it can deploy and scale functions";
      findings.push(finding(message, "set basic_auth=true on the gateway"));
    }
    if (info.kind === "gateway" && !info.providerAnswers) {
      findings.push(finding("the gateway gets no answer from its provider", "check that the provider runs"));
    }
    const hasLogin = platform.type === "openfaas" && platform.password;
    return orOk(findings, `the ${info.kind} ${hasLogin ? "accepts the login" : "answers, and asks for no login"}`);
  });
}

export function gatewayLogin({ gateway, callersGateway, config: { platform } }: Facts): Outcome[] {
  return [gateway, callersGateway].flatMap((one) => (one ? loginAt(one, platform) : []));
}

export function targetsExist({ targets, gateway, docker, config }: Facts): Outcome[] {
  const platform = config.platform.type === "openfaas" ? gateway : docker.swarm;
  // A fault that the platform's own check has named is not named again.
  if ("needs" in platform && targets.faults.length === 1 && targets.faults[0] === platform.fault)
    return [skipped(platform)];
  return orOk(targets.faults.map(findingOf), `the platform has ${countOf(targets.all.length, "target")}`);
}

export function replicaClamp({ gateway, targets }: Facts): Outcome[] {
  return given(gateway, ({ info }) => {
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

export function daemonRuns({ daemon }: Pick<Facts, "daemon">): Outcome[] {
  return reached(daemon, ({ healthy, status }) => {
    if (!healthy) return [finding("the daemon's loop has stalled", "see its log, and restart it")];
    return [ok(`it is running and deciding on time${status?.dryRun ? ", but as a dry run it scales nothing" : ""}`)];
  });
}
