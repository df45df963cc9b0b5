// What the dashboard draws: each target's last rounds and its last day. It takes 36 KB a target.
import * as z from "zod";
import { guardReason } from "../../core/reason.ts";
import { HttpError } from "../../util/http-server.ts";
import { isChange } from "../journal/records.ts";
import type { Round, TargetStatus } from "../status.ts";

export type Row<Name extends string> = Readonly<Record<Name, number | null>>;
/** Oldest first. */
export type Columns<Name extends string> = Record<Name, (number | null)[]> & { time: number[] };

/** Five digits are more than a chart shows, and half the text of a float's seventeen. */
const shortened = (value: number): number => (Number.isInteger(value) ? value : Number(value.toPrecision(5)));

export class RingTable<Name extends string> {
  readonly #names: readonly Name[];
  readonly #times: Float64Array;
  /** NaN is unknown. */
  readonly #values: Float32Array;
  #first = 0;
  #length = 0;

  constructor(names: readonly Name[], capacity: number) {
    this.#names = names;
    this.#times = new Float64Array(capacity);
    this.#values = new Float32Array(capacity * names.length);
  }

  /** Times ascend, so this replaces any row that is not older: the same bucket, or those before the clock was set back. */
  put(time: number, row: Row<Name>): void {
    while (this.#length > 0 && this.#timeAt(this.#length - 1) >= time) this.#length--;
    if (this.#length === this.#times.length) this.#first = this.#slotOf(1);
    else this.#length++;
    const slot = this.#slotOf(this.#length - 1);
    this.#times[slot] = time;
    this.#names.forEach((name, column) => {
      this.#values[slot * this.#names.length + column] = row[name] ?? Number.NaN;
    });
  }

  /** The time of the last row, or 0. */
  get end(): number {
    return this.#length > 0 ? this.#timeAt(this.#length - 1) : 0;
  }

  /** Takes back what `last` gave. A column that is missing is unknown. */
  restore(columns: Readonly<Record<string, readonly (number | null)[]>>): void {
    for (const [row, time] of (columns.time ?? []).entries()) {
      const values = this.#names.map((name) => [name, columns[name]?.[row] ?? null]);
      if (time !== null) this.put(time, Object.fromEntries(values));
    }
  }

  /** The rows that are at most `seconds` older than the last. */
  last(seconds: number): Columns<Name> {
    const from = this.#timeAt(this.#length - 1) - seconds;
    const rows = Array.from({ length: this.#length }, (_, row) => row).filter((row) => this.#timeAt(row) >= from);
    const columns = this.#names.map((name, column) => [name, rows.map((row) => this.#valueAt(row, column))]);
    return { time: rows.map((row) => this.#timeAt(row)), ...Object.fromEntries(columns) };
  }

  #slotOf(row: number): number {
    return (this.#first + row) % this.#times.length;
  }

  #timeAt(row: number): number {
    return this.#times[this.#slotOf(row)] ?? 0;
  }

  #valueAt(row: number, column: number): number | null {
    const value = this.#values[this.#slotOf(row) * this.#names.length + column] ?? Number.NaN;
    return Number.isFinite(value) ? shortened(value) : null;
  }
}

const FIGURES = [
  "rate",
  // The band is for `forecastLead` seconds after its row.
  "forecastLow",
  "forecastHigh",
  "forecastLead",
  "replicas",
  "ready",
  "decided",
  "meanLatency",
  "lateShare",
  "budgetLeft",
  // These two cover the same requests, those of a prediction that ran out at this row.
  "predictedLatency",
  "measuredLatency",
] as const;
export type Figure = (typeof FIGURES)[number];

export interface ListedDecision {
  readonly time: number;
  readonly previous: number | null;
  readonly replicas: number;
  readonly guards: readonly string[];
  /** Where the count stayed, that of the guards alone. */
  readonly reason: string;
}

export interface HistoryReply {
  readonly target: string;
  /** The seconds from one row to the next, where none is missing. */
  readonly step: number;
  readonly series: Columns<Figure>;
  /** Newest first. */
  readonly decisions: readonly ListedDecision[];
}

const savedColumns = z.record(z.string(), z.array(z.number().nullable()));

export const savedCharts = z.object({
  recent: savedColumns,
  day: savedColumns,
  decisions: z.array(
    z.object({
      time: z.number(),
      previous: z.number().nullable(),
      replicas: z.number(),
      guards: z.array(z.string()).readonly(),
      reason: z.string(),
    }),
  ),
});
type SavedCharts = z.infer<typeof savedCharts>;

export type Span = "recent" | "day";

const RECENT_ROUNDS = 360;
const DAY = 86400;
const BUCKET = 300;
const MAX_DECISIONS = 50;
/** These apply to most steps down, or all night, and would crowd the rest out of the list. */
const ROUTINE: ReadonlySet<string> = new Set(["warming-up", "recent-need", "hysteresis", "minimum"]);

function rowOf({ decision, replicas, ready, budgetLeft, checked }: TargetStatus): Row<Figure> {
  const { proposal, traffic, arrivals } = decision;
  const { forecast } = proposal;
  const check = checked.find(({ kind }) => kind === "change") ?? checked.at(-1);
  return {
    rate: arrivals ?? traffic?.rate ?? null,
    forecastLow: forecast?.low ?? null,
    forecastHigh: forecast?.high ?? null,
    forecastLead: forecast?.lead ?? null,
    replicas,
    ready,
    decided: decision.previous === null ? null : decision.replicas,
    meanLatency: traffic?.meanLatency ?? null,
    lateShare: traffic?.lateShare ?? null,
    budgetLeft,
    predictedLatency: check?.predicted.meanLatency ?? null,
    measuredLatency: check?.measured.meanLatency ?? null,
  };
}

class TargetHistory {
  readonly recent = new RingTable(FIGURES, RECENT_ROUNDS);
  readonly day = new RingTable(FIGURES, DAY / BUCKET);
  readonly decisions: ListedDecision[] = [];
  /** The five minutes that are being averaged: their number, and the time of their first round. */
  readonly #bucket = { index: Number.NaN, time: 0, sums: new Map<Figure, { total: number; count: number }>() };
  /** What has come since it was last saved. */
  unsaved: "nothing" | "idle" | "requests" = "nothing";
  #last: TargetStatus["decision"] | null = null;

  record(time: number, status: TargetStatus): void {
    // A target whose read is slow shows its last status again.
    if (status.decision === this.#last) return;
    const row = rowOf(status);
    this.recent.put(time, row);
    this.#average(time, row);
    this.#list(time, status);
    this.#last = status.decision;
    this.unsaved = row.rate || this.unsaved === "requests" ? "requests" : "idle";
  }

  /** False for what was restored, until its target is found again. */
  get isLive(): boolean {
    return this.#last !== null;
  }

  #average(time: number, row: Row<Figure>): void {
    const bucket = this.#bucket;
    const index = Math.floor(time / BUCKET);
    if (index !== bucket.index || time < bucket.time) Object.assign(bucket, { index, time, sums: new Map() });
    const means = { ...row };
    for (const figure of FIGURES) {
      const sum = bucket.sums.get(figure) ?? { total: 0, count: 0 };
      bucket.sums.set(figure, sum);
      sum.total += row[figure] ?? 0;
      sum.count += row[figure] === null ? 0 : 1;
      means[figure] = sum.count > 0 ? sum.total / sum.count : null;
    }
    this.day.put(bucket.time, means);
  }

  /** A change of the count is listed once, though a dry run decides it again in each round, and so is a new guard. */
  #list(time: number, status: TargetStatus): void {
    const { decision } = status;
    const { previous, replicas } = decision;
    const guards = decision.guards.map(({ code }) => code);
    const isRepeated = replicas === this.#last?.replicas && previous === this.#last.previous;
    const isNewChange = isChange(decision) && !isRepeated;
    const hasNewGuard = guards.some((code) => !ROUTINE.has(code) && !this.decisions[0]?.guards.includes(code));
    if (!isNewChange && !hasNewGuard) return;
    const reason = previous === replicas ? decision.guards.map(guardReason).join("; ") : status.reason;
    if (this.decisions.unshift({ time, previous, replicas, guards, reason }) > MAX_DECISIONS) this.decisions.pop();
  }
}

export class History {
  readonly #interval: number;
  readonly #targets = new Map<string, TargetHistory>();

  constructor(interval: number) {
    this.#interval = interval;
  }

  noteRound({ time, targets }: Round): void {
    for (const [name, { isLive, recent }] of this.#targets)
      if (!Object.hasOwn(targets, name) && (isLive || time - recent.end > DAY)) this.#targets.delete(name);
    for (const [name, status] of Object.entries(targets)) {
      const history = this.#targets.get(name) ?? new TargetHistory();
      this.#targets.set(name, history);
      history.record(time, status);
    }
  }

  has(name: string): boolean {
    return this.#targets.has(name);
  }

  /** The targets whose charts have changed since `take`. */
  unsaved({ evenIfIdle }: { readonly evenIfIdle: boolean }): string[] {
    const isDue = ({ unsaved }: TargetHistory): boolean => unsaved === "requests" || (evenIfIdle && unsaved === "idle");
    return [...this.#targets].flatMap(([name, history]) => (isDue(history) ? name : []));
  }

  take(name: string): SavedCharts {
    const history = this.#targets.get(name) ?? new TargetHistory();
    history.unsaved = "nothing";
    return { recent: history.recent.last(Infinity), day: history.day.last(Infinity), decisions: history.decisions };
  }

  restore(name: string, saved: SavedCharts): void {
    const history = new TargetHistory();
    history.recent.restore(saved.recent);
    history.day.restore(saved.day);
    history.decisions.push(...saved.decisions.slice(0, MAX_DECISIONS));
    this.#targets.set(name, history);
  }

  /** GET /targets/NAME/history?span=recent|day */
  of(target: string, query: URLSearchParams): HistoryReply {
    const span = query.get("span") ?? "recent";
    if (span !== "recent" && span !== "day") throw new HttpError(400, "span: expected recent or day");
    const { decisions, [span]: series } = this.#targets.get(target) ?? new TargetHistory();
    const step = span === "day" ? BUCKET : this.#interval;
    // Rounds may come late, but what lies further back than this is from before the clock jumped.
    return { target, step, series: series.last(span === "day" ? DAY : 2 * RECENT_ROUNDS * step), decisions };
  }
}
