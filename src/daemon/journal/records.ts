// What the journal says, as lines of JSON. A release may add kinds and fields, and readers pass over those they lack.
import type { TargetDecision } from "../../core/decision.ts";
import type { Replica } from "../../core/model/service-model.ts";
import type { Observation, TargetObservation } from "../../core/observation.ts";
import type { PolicyTarget, Settings } from "../../core/settings.ts";

/** Opens a segment. Only the release that wrote a snapshot knows its shape. */
export interface SnapshotRecord {
  readonly kind: "snapshot";
  readonly time: number;
  readonly release: string;
}

/** Holds for the steps that follow. */
export interface SettingsRecord {
  readonly kind: "settings";
  readonly time: number;
  readonly settings: Settings;
}

/** What a step saw of the whole cluster. A decision for each of its targets follows. */
export interface StepRecord extends Omit<Observation, "targets"> {
  readonly kind: "step";
}

export interface DecisionRecord {
  readonly kind: "decision";
  readonly time: number;
  readonly target: string;
  readonly observation: TargetObservation | null;
  /** From the settings in force, which may lie days back in the journal. Only a target with a policy has it. */
  readonly served?: Pick<PolicyTarget, "routing" | "concurrency"> | undefined;
  /** What a replica was known to do. This and the decision are to `DIGITS` digits. */
  readonly replica?: Replica | undefined;
  readonly decision: TargetDecision;
}

/** Something that an operator did, such as a reload or a pin. */
export interface EventRecord {
  readonly kind: "event";
  readonly time: number;
  readonly event: string;
  /** Absent if it concerns them all. */
  readonly target?: string | undefined;
  readonly text: string;
}

export type JournalRecord = SnapshotRecord | SettingsRecord | StepRecord | DecisionRecord | EventRecord;

/** While the platform is away, the count is unknown and nothing is changed. */
export function isChange({ previous, replicas }: TargetDecision): boolean {
  return previous !== null && replicas !== previous;
}

/** An observation is kept exactly, since a replay starts from it. In a decision, more digits would only fill the card. */
const DIGITS = 6;

/** `toPrecision` is slow. Beyond 1e22 a power of ten is not exact, and so small a value means nothing. */
const SCALES = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

function round(value: number): number {
  if (Number.isInteger(value) || !Number.isFinite(value)) return value;
  const decimals = DIGITS - 1 - Math.floor(Math.log10(Math.abs(value)));
  const scale = SCALES[Math.min(SCALES.length - 1, decimals)] ?? 1;
  return Math.round(value * scale) / scale;
}

/** A copy whose fractions are rounded. */
export function rounded<Value>(value: Value): Value {
  if (typeof value === "number") return round(value) as Value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(rounded) as Value;
  const copy = { ...value };
  for (const key in copy) copy[key] = rounded(copy[key]);
  return copy;
}

/** Only what the step reads. The rest of a config has addresses and queries, in which a token may be hidden. */
export function publicSettings({ interval, window, capacity, replay, targets }: Settings): Settings {
  const stripped = targets.map((target) => ({ ...target, metrics: undefined }));
  return { interval, window, capacity, replay, targets: stripped } satisfies Record<keyof Settings, unknown>;
}

/** Only what the step reads. A monitor or a platform adds notices, which quote what a server said. */
export function publicObservation(seen: TargetObservation): TargetObservation {
  const { rate, throughput, meanLatency, lateShare, serviceTime, inFlight, backlog, queueWait, span } = seen;
  const { replicas, ready, limit, rollout, hazard, unplaced, reservation, paused, pinned, overrideLost } = seen;
  const traffic = { rate, throughput, meanLatency, lateShare, serviceTime, inFlight, backlog, queueWait, span };
  const { refusedShare, failedShare, servedLatency, histogram } = seen;
  const outcomes = { refusedShare, failedShare, servedLatency, histogram };
  const status = { replicas, ready, limit, rollout, hazard, unplaced, reservation, paused, pinned, overrideLost };
  return { ...traffic, ...outcomes, ...status } satisfies Record<keyof TargetObservation, unknown>;
}

/** JSON has no Infinity, which a setting such as `calmPeriod: never` needs. */
const TAG = "$number";

function tag(_key: string, value: unknown): unknown {
  return typeof value === "number" && !Number.isFinite(value) ? { [TAG]: String(value) } : value;
}

function untag(_key: string, value: unknown): unknown {
  return typeof value === "object" && value !== null && TAG in value ? Number(value[TAG]) : value;
}

function needsTag(value: unknown): boolean {
  if (typeof value === "number") return !Number.isFinite(value);
  return typeof value === "object" && value !== null && Object.values(value).some(needsTag);
}

/** A replacer is slow, and is seldom needed. */
export function encode(value: unknown): string {
  return JSON.stringify(value, needsTag(value) ? tag : undefined);
}

/** Seconds. No date lies further from 1970. */
const MAX_TIME = 8.64e12;

/** Whether it has what a listing reads. A replay answers for the rest. */
function isListable(record: JournalRecord): boolean {
  if (typeof record.time !== "number" || !(Math.abs(record.time) <= MAX_TIME)) return false;
  if (record.kind === "event") return typeof record.text === "string";
  if (record.kind !== "decision") return true;
  const { proposal, guards } = record.decision;
  return typeof proposal.kind === "string" && guards.every(({ code }) => typeof code === "string");
}

/** Null if the line is no record. gzip's checksum shows only that it is as it was written. */
export function decode(line: string): JournalRecord | null {
  try {
    const record: JournalRecord = JSON.parse(line, line.includes(TAG) ? untag : undefined);
    return isListable(record) ? record : null;
  } catch {
    return null;
  }
}
