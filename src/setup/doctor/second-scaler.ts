// Whether something besides the daemon scales a target.
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { hasPolicy } from "../../core/settings.ts";
import { countOf, quote } from "../../util/format.ts";
import { type FullConfig, finding, type Outcome, ok, orOk, type Probe, skipped, skipUnless } from "./check.ts";
import type { DaemonFacts } from "./daemon.ts";
import type { DockerFacts } from "./docker.ts";
import type { PrometheusFacts } from "./monitor.ts";
import type { GatewayFacts, TargetFacts } from "./platform.ts";

interface Facts {
  readonly config: FullConfig;
  readonly gateway: Probe<GatewayFacts>;
  readonly targets: TargetFacts;
  readonly docker: DockerFacts;
  readonly prometheus: PrometheusFacts;
  readonly daemon: Probe<DaemonFacts>;
}

const STOCK_RULE = "APIHighInvocationRate";
const LOAD_SERIES = /gateway_function_invocation|fuzzyscale_router_(arrivals|calls)_total/;

/** Whether a series with this label passes every matcher in the query. Prometheus prints them all in one form. */
function admits(query: string, label: string, value: string): boolean {
  const matchers = query.matchAll(new RegExp(`\\b${label}(=~|!~|!=|=)("(?:\\\\.|[^"\\\\])*")`, "g"));
  return Array.from(matchers).every(([, operator = "", literal = ""]) => {
    try {
      const operand: string = JSON.parse(literal);
      const matches = operator.endsWith("~") ? new RegExp(`^(?:${operand})$`).test(value) : operand === value;
      return matches !== operator.startsWith("!");
    } catch {
      // Go's patterns have forms that ours lack. One that we cannot read is not taken to exclude anything.
      return true;
    }
  });
}

/** The gateway scales on any alert that names a function. One on failures alone is taken to be for people. */
function isAboutLoad(query: string): boolean {
  return LOAD_SERIES.test(query) && admits(query, "code", "200") && admits(query, "outcome", "ok");
}

function alertRules({ prometheus, targets, config: { platform } }: Facts): Outcome[] {
  const suffix = platform.namespace ? `.${platform.namespace}` : "";
  return skipUnless(prometheus.alerting, ({ rules, alertmanagers }) => {
    if (targets.all.length === 0) return [skipped({ needs: "a target" })];
    const route = alertmanagers > 0 ? "through Alertmanager" : "as soon as an Alertmanager is added";
    const findings = rules
      .filter(({ name, query }) => name === STOCK_RULE || (alertmanagers > 0 && isAboutLoad(query)))
      .flatMap(({ name, query }) => {
        const hit = targets.all.map((one) => one.name).filter((one) => admits(query, "function_name", one + suffix));
        if (hit.length === 0) return [];
        return finding(
          `the alert rule ${quote(name)} can make the gateway scale ${hit.join(", ")} ${route}`,
          "remove the rule from Prometheus, or exclude these functions in its function_name matcher",
        );
      });
    return orOk(findings, "no alert rule in Prometheus scales a target");
  });
}

function scaleFromZero({ docker, targets, gateway }: Facts): Outcome[] {
  // The gateway's own waking then does only what the router would have done.
  if (gateway.value?.info.providerName?.startsWith("fuzzyscale-")) return [ok("the router wakes what is at zero")];
  const scaledToZero = targets.all.filter((one) => hasPolicy(one) && one.scaleToZero).map(({ name }) => name);
  return skipUnless(docker.swarm, ({ services }) => {
    if (scaledToZero.length > 0) {
      if (services.some(({ scalesFromZero }) => scalesFromZero)) return [ok("the gateway wakes what scales to zero")];
      const message = `calls to ${scaledToZero.join(", ")} fail while at zero, until the daemon has seen them and started a replica`;
      return [finding(message, "set scale_from_zero=true on the gateway, or leave out `scaleToZero`")];
    }
    const findings = services
      .filter(({ scalesFromZero }) => scalesFromZero)
      .map(({ name }) =>
        finding(
          `${name} has scale_from_zero=true: it raises a function that was scaled to 0, and fails calls while the provider is down`,
          `set scale_from_zero=false on ${name}`,
        ),
      );
    return orOk(findings, "no service has scale_from_zero on");
  });
}

export function overriddenWrites({ daemon }: Pick<Facts, "daemon">): Outcome[] {
  return skipUnless(daemon, ({ overridden }) => {
    const findings = overridden.map(({ target, writes }) =>
      finding(
        `something overrode ${countOf(writes, "replica count")} that the daemon set for ${quote(target)}`,
        "stop whatever else scales it, then restart the daemon to clear the count",
      ),
    );
    return orOk(findings, "none of the daemon's writes was overridden");
  });
}

export function secondScaler(facts: Facts): Outcome[] {
  const ofGateway = capabilitiesOf(facts.config.platform).gateway
    ? [...alertRules(facts), ...scaleFromZero(facts)]
    : [];
  return [...ofGateway, ...overriddenWrites(facts)];
}
