import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { GuardCode } from "../core/decision.ts";
import type { Context } from "./context.ts";
import { WRITE_RESULTS, type WriteResult } from "./executor.ts";
import type { Round } from "./status.ts";
import { TARGET_GAUGES } from "./target-gauges.ts";
import type { Vitals } from "./vitals.ts";

export interface DaemonMetrics {
  readonly registry: Registry;
  noteRound(round: Round): void;
  countWrite(target: string, result: WriteResult): void;
}

/** The daemon's own metrics. A value that is unknown has no series. */
export function createMetrics(context: Context, vitals: Pick<Vitals, "round" | "hasReloadFailed">): DaemonMetrics {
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
        for (const [target, status] of Object.entries(vitals.round?.targets ?? {})) {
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
      for (const [target, { decision }] of Object.entries(vitals.round?.targets ?? {})) {
        const { proposal } = decision;
        if (proposal.kind === "predictive" && proposal.obstacle) this.set({ target, obstacle: proposal.obstacle }, 1);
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
  gauge("fuzzyscale_reload_failed", "1 if the last reload was refused.", () => Number(vitals.hasReloadFailed));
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
  const guardsSeen = new Set<GuardCode>();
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
