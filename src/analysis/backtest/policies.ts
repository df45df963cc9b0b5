// The policies of a backtest, by the names that `--policy` takes: a policy's own, or POLICY:METRIC. Of a peer, it must
// also know how often the original decides, and what there is to tune.
import { HPA_METRICS } from "../../core/policies/peers/hpa.ts";
import { KPA_METRICS } from "../../core/policies/peers/kpa.ts";
import { USUAL_UTILISATION } from "../../core/policies/peers/peer.ts";
import { POLICY_NAMES, type PolicyName, type PolicyTarget } from "../../core/settings.ts";
import { InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import { capacityOf, type Service } from "./commanded-net.ts";

const METRICS: Readonly<Partial<Record<PolicyName, readonly string[]>>> = { hpa: HPA_METRICS, kpa: KPA_METRICS };

export const POLICY_CHOICES: readonly string[] = POLICY_NAMES.flatMap(
  (policy) => METRICS[policy]?.map((metric) => `${policy}:${metric}`) ?? policy,
);

export function nameOf({ policy, hpa, kpa }: PolicyTarget): string {
  if (policy === "hpa") return `hpa:${hpa.metric}`;
  return policy === "kpa" ? `kpa:${kpa.metric}` : policy;
}

function usualTarget(metric: string, service: Service): number {
  if (metric === "cpu") return USUAL_UTILISATION.cpu;
  const full = metric === "rate" ? capacityOf(service) : service.concurrency;
  return Number((USUAL_UTILISATION.other * full).toPrecision(3));
}

/** `target` for replicas that serve so many at once: a KPA target that was the default for its own number follows. */
export function withKpaTargetFor(target: PolicyTarget, concurrency: number): PolicyTarget {
  const { kpa } = target;
  const isDefault = kpa.metric === "concurrency" && kpa.target === USUAL_UTILISATION.other * target.concurrency;
  return isDefault ? { ...target, kpa: { ...kpa, target: USUAL_UTILISATION.other * concurrency } } : target;
}

/** `base` under the named policy. A peer keeps the target that `base` has for it, unless that is for another metric. */
export function underPolicy(name: string, base: PolicyTarget, service: Service): PolicyTarget {
  const [given, metric] = name.split(":");
  const policy = POLICY_NAMES.find((known) => known === given);
  if (!policy || (metric !== undefined && !POLICY_CHOICES.includes(name)))
    throw new InputError(
      `--policy: unknown policy ${quote(name)}; choose from ${POLICY_CHOICES.join(", ")}${didYouMean(name, POLICY_CHOICES)}`,
    );
  const target = { ...base, policy };
  if (metric === undefined || nameOf(target) === name) return target;
  const usual = usualTarget(metric, service);
  const hpaMetric = policy === "hpa" && HPA_METRICS.find((known) => known === metric);
  if (hpaMetric) return { ...target, hpa: { ...base.hpa, metric: hpaMetric, target: usual } };
  return { ...target, kpa: { metric: KPA_METRICS.find((known) => known === metric) ?? "rate", target: usual } };
}

export function withMinimum(target: PolicyTarget, min: number): PolicyTarget {
  return { ...target, replicas: { ...target.replicas, min } };
}

interface Peer {
  /** The seconds between its original's decisions. */
  readonly interval: number;
  /** It would never remove replicas that it had not asked for, so it must not start with more. */
  readonly startsAtMinimum?: true;
}

/** No scaling: what every other policy is measured against. */
export const BASELINE = "fixed";

/** A policy that is not listed runs as in the daemon. */
const PEERS: Readonly<Partial<Record<PolicyName, Peer>>> = {
  hpa: { interval: 15 },
  // It decides every 2 s, but reads its metric every second. Half the readings would make it panic more often.
  kpa: { interval: 1 },
  "openfaas-alert": { interval: 5, startsAtMinimum: true },
  [BASELINE]: { interval: 3600, startsAtMinimum: true },
};

export function peerOf({ policy }: PolicyTarget): Peer | undefined {
  return PEERS[policy];
}

/** A peer's one main setting. A higher value asks for fewer replicas. */
export interface Dial {
  /** In a config. */
  readonly key: string;
  readonly value: number;
  /** The highest that is worth trying. */
  readonly top: number;
  turn(value: number): PolicyTarget;
}

/** A load target may lie above a replica's capacity: a peer rounds up, and waits before it scales down. */
const MAX_OVERLOAD = 1.25;

/** Null for a policy that has none. */
export function dialOf(target: PolicyTarget, service: Service, peakRate: number): Dial | null {
  const { policy, hpa, kpa, openfaasAlert, slo } = target;
  // By Little's law, a replica that has this many in flight makes every request late.
  const inFlight = Math.max(service.concurrency, capacityOf(service) * slo.latency);
  const tops = { cpu: 1, rate: MAX_OVERLOAD * capacityOf(service), backlog: inFlight, concurrency: inFlight };
  if (policy === "hpa") {
    const turn = (value: number): PolicyTarget => ({ ...target, hpa: { ...hpa, target: value } });
    return { key: "hpa.target", value: hpa.target, top: tops[hpa.metric], turn };
  }
  if (policy === "kpa") {
    const turn = (value: number): PolicyTarget => ({ ...target, kpa: { ...kpa, target: value } });
    return { key: "kpa.target", value: kpa.target, top: tops[kpa.metric], turn };
  }
  if (policy !== "openfaas-alert") return null;
  const turn = (threshold: number): PolicyTarget => ({ ...target, openfaasAlert: { ...openfaasAlert, threshold } });
  return { key: "openfaasAlert.threshold", value: openfaasAlert.threshold, top: peakRate, turn };
}
