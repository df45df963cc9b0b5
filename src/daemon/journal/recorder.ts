// Turns steps into batches. A replay must know all that goes into a step, so whatever else changed is stored before it.

import type { Decision } from "../../core/decision.ts";
import type { Knowledge } from "../../core/knowledge.ts";
import type { Observation } from "../../core/observation.ts";
import { hasPolicy, type Settings } from "../../core/settings.ts";
import type { TargetState } from "../../core/state.ts";
import { knowledgePart, type Part, type Piece, packBatch, recordsPart } from "./format.ts";
import {
  type DecisionRecord,
  type EventRecord,
  encode,
  type JournalRecord,
  publicObservation,
  publicSettings,
  rounded,
} from "./records.ts";

/** Characters. Twice gzip's window, so waiting for more would cost memory and hardly save space. */
const PART_LENGTH = 64 * 1024;

/** What waits in memory to be written in one go. It is compressed as it grows. */
export class Batch {
  readonly opensSegment: boolean;
  /** Compressed, and without the knowledge. */
  recordBytes = 0;
  readonly #parts: Part[] = [];
  readonly #period = { from: Infinity, to: -Infinity };
  #lines: string[] = [];
  #length = 0;

  constructor({ opensSegment }: { readonly opensSegment: boolean }) {
    this.opensSegment = opensSegment;
  }

  add(record: JournalRecord): void {
    const line = encode(record);
    this.#lines.push(line);
    this.#length += line.length;
    this.#period.from = Math.min(this.#period.from, record.time);
    this.#period.to = Math.max(this.#period.to, record.time);
    if (this.#length >= PART_LENGTH) this.compress();
  }

  addKnowledge(piece: Piece): void {
    this.compress();
    this.#parts.push(knowledgePart(piece));
  }

  parts(): Part[] {
    return this.#lines.length > 0 ? [...this.#parts, recordsPart(this.#lines)] : [...this.#parts];
  }

  pack(): Buffer[] {
    return packBatch(this.parts(), this.#period);
  }

  compress(): void {
    if (this.#lines.length === 0) return;
    const part = recordsPart(this.#lines);
    this.#parts.push(part);
    this.recordBytes += part.zipped.length;
    this.#lines = [];
    this.#length = 0;
  }
}

/** A config is replaced and never edited, so this spares comparing every target's keys in every step. */
function isSame(before: Settings, now: Settings): boolean {
  const keys = Object.keys(now) as (keyof Settings)[];
  return (
    keys.length === Object.keys(before).length &&
    keys.every((key) => key === "targets" || before[key] === now[key]) &&
    before.targets.length === now.targets.length &&
    before.targets.every((target, index) => target === now.targets[index])
  );
}

export class Recorder {
  readonly #release: string;
  readonly #batches: Batch[] = [];
  #takenBytes = 0;
  #settings: Settings | null = null;
  #served = new Map<string, DecisionRecord["served"]>();
  /** The targets that a replay will have. */
  readonly #known = new Map<string, TargetState>();
  readonly #amended = new Set<string>();

  constructor(release: string) {
    this.#release = release;
  }

  /** Oldest first. */
  get batches(): readonly Batch[] {
    return this.#batches;
  }

  /** The compressed records of the segment that is open. */
  get segmentBytes(): number {
    return this.#takenBytes + (this.#batches.at(-1)?.recordBytes ?? 0);
  }

  take(): Batch[] {
    this.#batches.at(-1)?.compress();
    this.#takenBytes = this.segmentBytes;
    return this.#batches.splice(0);
  }

  openSegment({ targets: _, ...shared }: Knowledge, time: number): void {
    const batch = new Batch({ opensSegment: true });
    this.#batches.push(batch);
    batch.add({ kind: "snapshot", time, release: this.#release });
    batch.addKnowledge({ shared });
    this.#takenBytes = 0;
    this.#known.clear();
    this.#settings = null;
  }

  amend(name: string): void {
    this.#amended.add(name);
  }

  event(record: EventRecord): void {
    this.#batch().add(record);
  }

  beforeStep(settings: Settings, { targets }: Knowledge, time: number): void {
    const batch = this.#batch();
    for (const name of this.#known.keys()) {
      if (!targets.has(name) && this.#known.delete(name)) batch.addKnowledge({ name, known: null });
    }
    for (const [name, known] of targets) {
      if (this.#known.get(name) !== known || this.#amended.has(name)) batch.addKnowledge({ name, known });
    }
    this.#amended.clear();
    const before = this.#settings;
    this.#settings = settings;
    if (before && (isSame(before, settings) || encode(publicSettings(before)) === encode(publicSettings(settings))))
      return;
    this.#served = new Map(
      settings.targets.filter(hasPolicy).map(({ name, routing, concurrency }) => [name, { routing, concurrency }]),
    );
    batch.add({ kind: "settings", time, settings: publicSettings(settings) });
  }

  afterStep(knowledge: Knowledge, { targets: seen, ...cluster }: Observation, { time, targets }: Decision): void {
    const batch = this.#batch();
    batch.add({ kind: "step", ...cluster });
    for (const [target, decision] of targets) {
      const read = seen.get(target);
      const observation = read ? publicObservation(read) : null;
      batch.add({
        kind: "decision",
        time,
        target,
        observation,
        served: this.#served.get(target),
        replica: rounded(knowledge.targets.get(target)?.learned.model.replica ?? undefined),
        decision: rounded(decision),
      });
    }
    for (const [name, known] of knowledge.targets) this.#known.set(name, known);
  }

  #batch(): Batch {
    const batch = this.#batches.at(-1) ?? new Batch({ opensSegment: false });
    if (this.#batches.length === 0) this.#batches.push(batch);
    return batch;
  }
}
