// The policies of a backtest, by the names that `--policy` takes: a policy's own, or POLICY:METRIC.

import { HPA_METRICS } from "../../core/policies/peers/hpa.ts";
import { KPA_METRICS } from "../../core/policies/peers/kpa.ts";
import { USUAL_UTILISATION } from "../../core/policies/peers/peer.ts";
import { POLICY_NAMES, type PolicyName, type PolicyTarget } from "../../core/settings.ts";
import { InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import { capacityOf, type Plant } from "./plant.ts";

const METRICS: Readonly<Partial<Record<PolicyName, readonly string[]>>> = { hpa: HPA_METRICS, kpa: KPA_METRICS };

export const CONTENDER_NAMES: readonly string[] = POLICY_NAMES.flatMap(
  (policy) => METRICS[policy]?.map((metric) => `${policy}:${metric}`) ?? policy,
);

export function nameOf({ policy, hpa, kpa }: PolicyTarget): string {
  if (policy === "hpa") return `hpa:${hpa.metric}`;
  return policy === "kpa" ? `kpa:${kpa.metric}` : policy;
}

function usualTarget(metric: string, plant: Plant): number {
  if (metric === "cpu") return USUAL_UTILISATION.cpu;
  const full = metric === "rate" ? capacityOf(plant) : plant.concurrency;
  return Number((USUAL_UTILISATION.other * full).toPrecision(3));
}

/** `target` on replicas that serve so many at once. A KPA target that was the default for the old number follows. */
export function withConcurrency(target: PolicyTarget, concurrency: number): PolicyTarget {
  const { kpa } = target;
  const isDefault = kpa.metric === "concurrency" && kpa.target === USUAL_UTILISATION.other * target.concurrency;
  return { ...target, concurrency, kpa: isDefault ? { ...kpa, target: USUAL_UTILISATION.other * concurrency } : kpa };
}

/** `base` under the named policy. A peer keeps the target that `base` has for it, unless that is for another metric. */
export function contenderNamed(name: string, base: PolicyTarget, plant: Plant): PolicyTarget {
  const [given, metric] = name.split(":");
  const policy = POLICY_NAMES.find((known) => known === given);
  if (!policy || (metric !== undefined && !CONTENDER_NAMES.includes(name)))
    throw new InputError(
      `--policy: there is no ${quote(name)}; there is ${CONTENDER_NAMES.join(", ")}${didYouMean(name, CONTENDER_NAMES)}`,
    );
  const target = { ...base, policy };
  if (metric === undefined || nameOf(target) === name) return target;
  const usual = usualTarget(metric, plant);
  const hpaMetric = policy === "hpa" && HPA_METRICS.find((known) => known === metric);
  if (hpaMetric) return { ...target, hpa: { ...base.hpa, metric: hpaMetric, target: usual } };
  return { ...target, kpa: { metric: KPA_METRICS.find((known) => known === metric) ?? "rate", target: usual } };
}

export function withMinimum(target: PolicyTarget, min: number): PolicyTarget {
  return { ...target, replicas: { ...target.replicas, min } };
}
