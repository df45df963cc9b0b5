// What is worth knowing, but need not be a mistake in the set-up. A burst makes a target late, and a fault may be
// nearly over, so a script that reads doctor's exit code must not fail on these.
import { type TargetConfig, unitWarning } from "../../config/targets.ts";
import type { TargetStatus } from "../../daemon/status.ts";
import { isLate } from "../../daemon/status-words.ts";
import { countOf, formatDuration, formatShare } from "../../util/format.ts";
import type { Facts } from "./facts.ts";

export interface Remark {
  /** Scripts read these names: see docs/operations.md. */
  readonly kind: "late" | "fault" | "unit";
  readonly message: string;
}

function lateness(name: string, target: TargetStatus): string[] {
  const { slo, replicas: range } = target.settings;
  if (!slo || !isLate(target)) return [];
  const { lateShare, meanLatency } = target.decision.traffic ?? {};
  const figures = [
    typeof lateShare === "number" && `${formatShare(lateShare)} of its calls are late`,
    typeof meanLatency === "number" && `a call takes ${formatDuration(meanLatency)} on average`,
  ].filter(Boolean);
  const advice =
    (target.replicas ?? 0) >= range.max
      ? `it is at its replicas.max of ${countOf(range.max, "replica")}`
      : "`explain` says what the daemon does about it";
  return [`${name} is missing its objective of ${formatDuration(slo.latency)}: ${figures.join(", and ")}; ${advice}`];
}

export function remarksOn(daemon: Facts["daemon"], targets: readonly TargetConfig[]): Remark[] {
  const status = daemon.value?.status;
  const as = (kind: Remark["kind"], messages: readonly string[]): Remark[] =>
    messages.map((message) => ({ kind, message }));
  return [
    ...as(
      "late",
      Object.entries(status?.targets ?? {}).flatMap(([name, target]) => lateness(name, target)),
    ),
    ...as("fault", status?.faults ?? []),
    ...as(
      "unit",
      targets.flatMap((target) => unitWarning(target) ?? []),
    ),
  ];
}
