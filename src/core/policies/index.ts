// The one place that lists the policies. The config, the step, the reasons and the stored state all go by it.
import { fuzzy } from "./fuzzy/policy.ts";
import { fixed } from "./peers/fixed.ts";
import { hpa } from "./peers/hpa.ts";
import { kpa } from "./peers/kpa.ts";
import { openfaasAlert } from "./peers/openfaas-alert.ts";
import type { Policy } from "./policy.ts";
import { predictive } from "./predictive/policy.ts";

/** The first is the default. */
export const POLICIES = [predictive, fuzzy, hpa, kpa, openfaasAlert, fixed] as const;

/** The same, for code that treats them all alike. */
export const ALL_POLICIES: readonly Policy[] = POLICIES;

export function policyNamed(name: string): Policy {
  const policy = ALL_POLICIES.find((one) => one.name === name);
  if (!policy) throw new Error(`unknown policy "${name}"`);
  return policy;
}
