// The gauges that each target has. Their names are released: see docs/operations.md.
import type { PredictiveProposal } from "../core/policies/predictive/proposal.ts";
import type { Context } from "./context.ts";
import type { TargetStatus } from "./status.ts";

type Reader = (status: TargetStatus, target: string, context: Context) => number | null | undefined;

function predictive(read: (proposal: PredictiveProposal) => number): Reader {
  return ({ decision: { proposal } }) => (proposal.kind === "predictive" ? read(proposal) : null);
}

/** The background always wants more than is left, so it is never said to lack room. */
function lacksRoom({ decision: { proposal, guards } }: TargetStatus): number {
  return Number(
    proposal.kind !== "background" && guards.some(({ code }) => code === "cluster-full" || code === "unplaced"),
  );
}

export const TARGET_GAUGES: readonly (readonly [name: string, help: string, read: Reader])[] = [
  [
    "replicas_desired",
    "Replicas that the last step decided on.",
    ({ decision, replicas }) => (replicas === null ? null : decision.replicas),
  ],
  ["replicas_requested", "Replicas that the platform has been asked for.", ({ replicas }) => replicas],
  ["replicas_ready", "Replicas that are serving.", ({ ready }) => ready],
  ["replicas_minimum", "The target's replicas.min.", ({ settings }) => settings.replicas.min],
  ["replicas_maximum", "The target's replicas.max.", ({ settings }) => settings.replicas.max],
  ["objective_latency_seconds", "The target's slo.latency.", ({ settings }) => settings.slo?.latency],
  ["objective_attainment_ratio", "The target's slo.attainment.", ({ settings }) => settings.slo?.attainment],
  ["request_rate", "Arrivals per second over the window.", ({ decision }) => decision.traffic?.rate],
  ["latency_seconds", "Mean latency over the window.", ({ decision }) => decision.traffic?.meanLatency],
  [
    "late_ratio",
    "Share of completions that failed or were late, over the window.",
    ({ decision }) => decision.traffic?.lateShare,
  ],
  [
    "fuzzy_shift_deviations",
    "Shift of the fuzzy sets; negative is left.",
    ({ decision: { proposal } }) => (proposal.kind === "fuzzy" ? proposal.shift : null),
  ],
  [
    "predicted_latency_seconds",
    "Mean latency that the last decision predicts.",
    ({ decision }) => decision.predicted?.meanLatency,
  ],
  [
    "predicted_late_ratio",
    "Late share that the last decision predicts.",
    ({ decision }) => decision.predicted?.lateShare,
  ],
  ["service_time_seconds", "The model's service time.", ({ model }) => model?.serviceTime],
  ["startup_seconds", "The model's start-up time.", ({ model }) => model?.startup],
  [
    "history_seconds",
    "History on which the sets are calibrated.",
    ({ calibration }) => calibration && calibration.samples * calibration.step,
  ],
  ["error_budget_left_requests", "Late requests that the objective still allows.", ({ budgetLeft }) => budgetLeft],
  [
    "error_budget_daily_requests",
    "Late requests that the objective allows in a day.",
    predictive(({ budget }) => budget.daily),
  ],
  ["price_replica_seconds", "What one late request is worth.", predictive(({ price }) => price)],
  [
    "forecast_request_rate",
    "Arrivals per second, one start-up time ahead.",
    predictive(({ forecast }) => forecast.rate),
  ],
  [
    "forecast_low_request_rate",
    "The lower end of the forecast's 90 % band.",
    predictive(({ forecast }) => forecast.low),
  ],
  [
    "forecast_high_request_rate",
    "The upper end of the forecast's 90 % band.",
    predictive(({ forecast }) => forecast.high),
  ],
  ["cluster_full", "1 while the target gets fewer replicas than it wants, for lack of room.", lacksRoom],
  [
    "conflict",
    "1 while another writer keeps changing the count.",
    (_, target, { conflicts }) => Number(conflicts.get(target) !== null),
  ],
  [
    "paused",
    "1 while the target is paused.",
    (_, target, { overrides }) => Number(overrides.observe(target).paused ?? false),
  ],
  [
    "pinned_replicas",
    "The count at which the target is pinned.",
    (_, target, { overrides }) => overrides.observe(target).pinned,
  ],
];
