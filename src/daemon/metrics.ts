import { Counter, Gauge, Registry } from "prom-client";
import type { WriteResult } from "./executor.ts";
import type { Round, TargetStatus } from "./status.ts";

type Reader = (status: TargetStatus) => number | null | undefined;

const TARGET_GAUGES: readonly (readonly [name: string, help: string, read: Reader])[] = [
  [
    "replicas_desired",
    "Replicas that the last step decided on.",
    ({ decision, replicas }) => (replicas === null ? null : decision.replicas),
  ],
  ["replicas_requested", "Replicas that the platform has been asked for.", ({ replicas }) => replicas],
  ["replicas_ready", "Replicas that are serving.", ({ ready }) => ready],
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
    "history_seconds",
    "History on which the sets are calibrated.",
    ({ calibration }) => calibration && calibration.samples * calibration.step,
  ],
];

export interface DaemonMetrics {
  readonly registry: Registry;
  countStep(): void;
  countWrite(target: string, result: WriteResult): void;
}

/** The daemon's own metrics. A value that is unknown has no series. */
export function createMetrics(lastRound: () => Round | null, countFaults: () => number): DaemonMetrics {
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
        for (const [target, status] of Object.entries(lastRound()?.targets ?? {})) {
          const value = read(status);
          if (typeof value === "number") this.set({ target }, value);
        }
      },
    });
  }
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });
  gauge("fuzzyscale_faults", "Faults and notices that /status lists now.", countFaults);
  gauge("process_resident_memory_bytes", "Resident memory of the daemon.", () => process.memoryUsage.rss());
  const steps = new Counter({ name: "fuzzyscale_steps_total", help: "Turns of the control loop.", registers });
  const writes = new Counter({
    name: "fuzzyscale_scalings_total",
    help: "Scale requests by result.",
    labelNames: ["target", "result"],
    registers,
  });
  return { registry, countStep: () => steps.inc(), countWrite: (target, result) => writes.inc({ target, result }) };
}
