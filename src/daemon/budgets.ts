// The error budget that the operator is shown, under any policy.
import type { Learned } from "../core/knowledge.ts";
import type { TargetObservation } from "../core/observation.ts";
import { type Budget, initialBudget, spend } from "../core/policies/predictive/price.ts";
import type { PolicyTarget } from "../core/settings.ts";

/** `predictive` keeps a budget of its own. For the other policies the same account is kept here, from the start. */
export class Budgets {
  readonly #kept = new Map<string, Budget>();

  /** The late requests that the objective still allows, negative if overspent. Null until lateness is measured. */
  record(target: PolicyTarget, learned: Learned, seen: TargetObservation | undefined, elapsed: number): number | null {
    if (target.policy === "predictive") return learned.budget.seconds > 0 ? learned.budget.balance : null;
    const requests = (seen?.throughput ?? seen?.rate ?? 0) * elapsed;
    // Idle time counts too, since the balance is bounded by days of the mean load.
    const lateShare = seen?.lateShare ?? (seen?.rate === 0 && this.#kept.has(target.name) ? 0 : null);
    if (lateShare !== null && elapsed > 0) {
      const budget = this.#kept.get(target.name) ?? initialBudget();
      const spending = { requests, late: lateShare * requests, elapsed, isInformative: false, awaitsWarmStart: false };
      spend(budget, 1 - target.slo.attainment, spending);
      this.#kept.set(target.name, budget);
    }
    return this.#kept.get(target.name)?.balance ?? null;
  }

  forget(name: string): void {
    this.#kept.delete(name);
  }
}
