import type { JournalLimits } from "../../config/config.ts";
import type { Decision } from "../../core/decision.ts";
import type { Knowledge } from "../../core/knowledge.ts";
import type { Observation } from "../../core/observation.ts";
import type { Settings } from "../../core/settings.ts";
import { createMutex, pause } from "../../util/async.ts";
import { causeOf } from "../../util/errors.ts";
import type { Clock } from "../../util/time.ts";
import type { Part } from "./format.ts";
import { type Batch, Recorder } from "./recorder.ts";
import type { EventRecord } from "./records.ts";
import { type Around, type AroundQuery, gather, type Latest, searchBack } from "./search.ts";
import { SegmentWriter, segmentPaths } from "./segments.ts";

export interface JournalOptions {
  readonly directory: string;
  readonly release: string;
  readonly clock: Clock;
  /** Asked at each use, so that a reload takes effect. */
  limits(): JournalLimits;
  /** Told all that is wrong after each write: nothing, or one message. */
  report(...faults: string[]): void;
  /** Then only the last batches are kept, in memory. */
  readonly dryRun?: boolean;
}

/** The journal is dropped in about so many parts. More would spend more of it on snapshots. */
const SEGMENTS = 8;
/** Compressed records that are written without waiting for the next flush. 100 targets make this in 5 minutes. */
const BATCH_BYTES = 2 ** 20;
/** So many batches wait for a disk that hangs. */
const MAX_WAITING = 4;
/** Seconds. A failed write is not tried again sooner, since each try costs a snapshot. */
const FLUSH_PERIOD = 300;

/** A daemon's journal. No step waits for its disk, and none fails with it. */
export class Journal {
  readonly #options: JournalOptions;
  readonly #recorder: Recorder;
  readonly #writer: SegmentWriter;
  /** When the segment was opened. Null while a snapshot is owed. */
  #openedAt: number | null = null;
  /** In a dry run, the batches that would have been written last. */
  #unwritten: readonly Batch[] = [];
  /** A read that overlapped a write would see a batch twice, or not at all. */
  readonly #inTurn = createMutex();
  #flushing: Promise<void> | null = null;

  constructor(options: JournalOptions) {
    this.#options = options;
    this.#recorder = new Recorder(options.release);
    this.#writer = new SegmentWriter(options.directory);
  }

  /** Records what a step at `time` starts from, since the step then changes the knowledge in place. */
  beforeStep(settings: Settings, knowledge: Knowledge, time: number): void {
    if (this.#options.dryRun) return;
    if (this.#isSnapshotDue()) this.#openSegment(knowledge, time);
    this.#recorder.beforeStep(settings, knowledge, time);
  }

  afterStep(knowledge: Knowledge, observation: Observation, decision: Decision): void {
    this.#recorder.afterStep(knowledge, observation, decision);
    this.#boundMemory();
  }

  /** To be called when something other than the step has changed what is known of a target, as a calibration does. */
  amend(target: string): void {
    this.#recorder.amend(target);
  }

  /** Records what the operator did, such as a reload or a pin. */
  note(event: Omit<EventRecord, "kind" | "time">): void {
    this.#recorder.event({ kind: "event", time: this.#options.clock.wall(), ...event });
    this.#boundMemory();
  }

  /** Writes what has been recorded. It never rejects. */
  flush(): Promise<void> {
    this.#flushing ??= this.#inTurn(() => {
      this.#flushing = null;
      return this.#write();
    });
    return this.#flushing;
  }

  async keepFlushing(stopping: AbortSignal): Promise<void> {
    let isStopping: boolean;
    do {
      await pause(FLUSH_PERIOD, stopping);
      isStopping = stopping.aborted;
      await this.flush();
    } while (!isStopping);
  }

  /** As `recordsAround`, with what has not been written yet. */
  around(query: AroundQuery): Promise<Around> {
    return this.#read((paths, unwritten) => gather(paths, unwritten, query));
  }

  /** As `searchBack`, with what has not been written yet. */
  latest(target: string, time: number): Promise<Latest> {
    return this.#read((paths, unwritten) => searchBack(paths, unwritten, target, time));
  }

  #read<Result>(reader: (paths: readonly string[], unwritten: readonly Part[]) => Promise<Result>): Promise<Result> {
    const { directory, dryRun } = this.#options;
    return this.#inTurn(async () => {
      const unwritten = [...this.#unwritten, ...this.#recorder.batches].flatMap((batch) => batch.parts());
      // What is on disk in a dry run is another daemon's.
      return reader(dryRun ? [] : await segmentPaths(directory), unwritten);
    });
  }

  #isSnapshotDue(): boolean {
    const { size, age } = this.#options.limits();
    const openFor = this.#options.clock.monotonic() - (this.#openedAt ?? -Infinity);
    return openFor >= age / SEGMENTS || this.#recorder.segmentBytes >= size / SEGMENTS;
  }

  #openSegment(knowledge: Knowledge, time: number): void {
    this.#recorder.openSegment(knowledge, time);
    this.#openedAt = this.#options.clock.monotonic();
  }

  #boundMemory(): void {
    const waiting = this.#recorder.batches.reduce((sum, { recordBytes }) => sum + recordBytes, 0);
    if (waiting > MAX_WAITING * BATCH_BYTES) {
      this.#recorder.take();
      this.#lose("the disk does not keep up");
    } else if (waiting >= Math.min(BATCH_BYTES, this.#options.limits().size / SEGMENTS)) void this.flush();
  }

  async #write(): Promise<void> {
    const { limits, clock, report, dryRun } = this.#options;
    const batches = this.#recorder.take();
    if (dryRun) {
      this.#unwritten = batches;
      return;
    }
    for (const batch of batches) {
      if (batch.opensSegment) this.#writer.endSegment();
      try {
        await this.#writer.append(batch.pack(), limits(), clock.wall());
        report();
      } catch (error) {
        this.#lose(causeOf(error));
      }
    }
  }

  #lose(cause: string): void {
    const { directory, report } = this.#options;
    this.#openedAt = null;
    report(`${directory}: cannot write the journal: ${cause}; scaling goes on, but is not recorded`);
  }
}
