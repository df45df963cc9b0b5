// What a backtest must know of the peers: how often their originals look, and what there is to tune.
import type { PolicyName, PolicyTarget } from "../../core/settings.ts";
import { capacityOf, type Plant } from "./plant.ts";

/** Seconds. A policy that is not listed is one of ours. `fixed` has nothing to decide. */
export const PEER_INTERVALS: Readonly<Partial<Record<PolicyName, number>>> = {
  hpa: 15,
  // It decides every 2 s, but reads its metric every second. Half the readings would make it panic more often.
  kpa: 1,
  "openfaas-alert": 5,
  fixed: 3600,
};

export function isPeer(policy: PolicyName): boolean {
  return policy in PEER_INTERVALS;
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
const MOST_OVERLOAD = 1.25;

/** Null for a policy that has none. */
export function dialOf(target: PolicyTarget, plant: Plant, peakRate: number): Dial | null {
  const { policy, hpa, kpa, openfaasAlert, slo } = target;
  // By Little's law, a replica that has this many in flight makes every request late.
  const inFlight = Math.max(plant.concurrency, capacityOf(plant) * slo.latency);
  const tops = { cpu: 1, rate: MOST_OVERLOAD * capacityOf(plant), backlog: inFlight, concurrency: inFlight };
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
