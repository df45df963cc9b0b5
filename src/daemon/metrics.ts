// The daemon's own metrics. Their names are released: see docs/reference.md.

import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Context } from "./context.ts";
import { WRITE_RESULTS, type WriteResult } from "./executor.ts";
import type { Health, Round, TargetStatus } from "./status.ts";

type Reader = (status: TargetStatus, target: string, context: Context) => number | null | undefined;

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
  ["refused_ratio", "Share of completions that were refused.", ({ decision }) => decision.traffic?.refusedShare],
  ["failed_ratio", "Share of completions that failed otherwise.", ({ decision }) => decision.traffic?.failedShare],
  ["fuzzy_shift_deviations", "Shift of the fuzzy sets; negative is left.", ({ decision }) => decision.proposal.shift],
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
  ["replica_concurrency", "The requests that the model's replica works on at once.", ({ model }) => model?.concurrency],
  [
    "replica_request_rate",
    "The requests per second that keep the model's replica busy.",
    ({ model }) => model?.capacity,
  ],
  ["replica_low_request_rate", "The lower end of its 80 % band.", ({ model }) => model?.capacityRange.low],
  ["replica_high_request_rate", "The upper end, once a limit has shown.", ({ model }) => model?.capacityRange.high],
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
    ({ decision }) => decision.proposal.budget?.daily,
  ],
  ["price_replica_seconds", "What one late request is worth.", ({ decision }) => decision.proposal.price],
  [
    "forecast_request_rate",
    "Arrivals per second, one start-up time ahead.",
    ({ decision }) => decision.proposal.forecast?.rate,
  ],
  [
    "forecast_low_request_rate",
    "The lower end of the forecast's 90 % band.",
    ({ decision }) => decision.proposal.forecast?.low,
  ],
  [
    "forecast_high_request_rate",
    "The upper end of the forecast's 90 % band.",
    ({ decision }) => decision.proposal.forecast?.high,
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

export interface DaemonMetrics {
  readonly registry: Registry;
  noteRound(round: Round): void;
  countWrite(target: string, result: WriteResult): void;
}

/** The daemon's own metrics. A value that is unknown has no series. */
export function createMetrics(context: Context, health: Pick<Health, "round" | "hasReloadFailed">): DaemonMetrics {
  const registry = new Registry();
  const registers = [registry];
  for (const [name, help, read] of TARGET_GAUGES) {
    new Gauge({
      name: `fuzzyscale_${name}`,
      help,
      labelNames: ["target"],
      registers,
      collect() {
        this.reset();
        for (const [target, status] of Object.entries(health.round?.targets ?? {})) {
          const value = read(status, target, context);
          if (typeof value === "number") this.set({ target }, value);
        }
      },
    });
  }
  new Gauge({
    name: "fuzzyscale_obstacle",
    help: "1 for what keeps the objective from being held.",
    labelNames: ["target", "obstacle"],
    registers,
    collect() {
      this.reset();
      for (const [target, { decision }] of Object.entries(health.round?.targets ?? {})) {
        const { proposal } = decision;
        if (proposal.obstacle) this.set({ target, obstacle: proposal.obstacle }, 1);
      }
    },
  });
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });
  gauge("fuzzyscale_faults", "Faults and notices that /status lists now.", () => context.faults.current().length);
  gauge("fuzzyscale_reload_failed", "1 if the last reload was refused.", () => Number(health.hasReloadFailed));
  gauge("fuzzyscale_dry_run", "1 if the daemon only decides, and scales nothing.", () => Number(context.dryRun));
  gauge("process_resident_memory_bytes", "Resident memory of the daemon.", () => process.memoryUsage.rss());
  const steps = new Counter({ name: "fuzzyscale_steps_total", help: "Turns of the control loop.", registers });
  const writes = new Counter({
    name: "fuzzyscale_scalings_total",
    help: "Scale requests by result.",
    labelNames: ["target", "result"],
    registers,
  });
  const guarded = new Counter({
    name: "fuzzyscale_guard_steps_total",
    help: "Steps in which a guard changed the proposal.",
    labelNames: ["target", "guard"],
    registers,
  });
  const errors = (name: string, help: string, buckets: number[]): Histogram =>
    new Histogram({ name, help, buckets, labelNames: ["target", "kind"], registers });
  const latencyError = errors(
    "fuzzyscale_prediction_latency_error_ratio",
    "Distance of predicted from measured mean latency, as a share of the measured.",
    [0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 1],
  );
  const lateError = errors(
    "fuzzyscale_prediction_late_error_ratio",
    "Distance of the predicted from the measured late share.",
    [0.001, 0.005, 0.01, 0.05, 0.25],
  );

  let counted: string[] = [];
  const guardsSeen = new Set<string>();
  function forget(target: string): void {
    for (const guard of guardsSeen) guarded.remove({ target, guard });
    for (const result of WRITE_RESULTS) writes.remove({ target, result });
    for (const kind of ["steady", "change"])
      for (const errors of [latencyError, lateError]) errors.remove({ target, kind });
  }

  function noteRound({ targets }: Round): void {
    steps.inc();
    counted.filter((target) => !Object.hasOwn(targets, target)).forEach(forget);
    counted = Object.keys(targets);
    for (const [target, { checked, decision }] of Object.entries(targets)) {
      for (const guard of new Set(decision.guards.map(({ code }) => code))) {
        guardsSeen.add(guard);
        guarded.inc({ target, guard });
      }
      for (const { kind, predicted, measured } of checked) {
        latencyError.observe({ target, kind }, Math.abs(predicted.meanLatency / measured.meanLatency - 1));
        if (measured.lateShare !== null)
          lateError.observe({ target, kind }, Math.abs(predicted.lateShare - measured.lateShare));
      }
    }
  }
  return { registry, noteRound, countWrite: (target, result) => writes.inc({ target, result }) };
}
