// A target's steady late share and latency, as smooth functions of load and replicas. A choice between n and n + 1
// replicas rests on a small difference, which the noise between neighbouring runs of the net would swamp. So a few cells
// far apart are simulated well, and joined on a logarithmic scale, where the share is nearly a straight line.
import type { Routing } from "../target.ts";
import { corrected } from "./correction.ts";
import { type Queueing, waitingOf } from "./queueing.ts";
import { type Correction, capacityOf, type Replica, unloadedLatencyOf } from "./service-model.ts";
import { lookUp, type OperatingPoint, type Steady, type Table } from "./table.ts";

const UTILISATIONS = [0.02, 0.14, 0.31, 0.5, 0.65, 0.77, 0.86, 0.92, 0.95];
/** Nearer to saturation, a steady state takes longer to come about than replicas take to start. */
export const TOP_UTILISATION = 0.95;
const COUNTS = [1, 2, 4, 8, 16, 32, 128, 1024];
const POINTS = 38;
/** Less than a run of the net can tell from none. */
const MIN_SHARE = 1e-6;
const MAX_ROWS = 256;
/** In service times. An objective that leaves less is reckoned with as if it left this much. */
const MIN_PATIENCE = 0.01;

/** As much of the net's curves as has been asked for. It is kept without the table, which all targets share. */
export interface CurveCache {
  readonly queueing: Queueing;
  /** The objective, less the overhead, in service times. */
  readonly patience: number;
  /** The cells that were read. What was read of them stands, though they are refined later. */
  readonly used: OperatingPoint[];
  readonly knots: Steady[];
  readonly rows: Map<number, Float32Array>;
  /** Seconds since they were begun. */
  age: number;
}

/** Seconds after which curves are drawn again, and the drift in their terms that does so at once. */
const LIFETIME = 120;
const DRIFT = 1.05;

/** `kept` if it still serves for this replica, or else an empty cache. */
export function curveCacheFor(
  kept: CurveCache | null,
  replica: Replica,
  routing: Routing,
  objective: number,
): CurveCache {
  const { concurrency, variability, refuses, serviceTime, overhead } = replica;
  const patience = Math.max(MIN_PATIENCE, (objective - overhead) / serviceTime);
  const was = kept?.queueing;
  const isSame =
    was?.routing === routing &&
    was.concurrency === concurrency &&
    was.variability === variability &&
    was.refuses === refuses;
  if (kept && isSame && kept.age < LIFETIME && Math.abs(Math.log(patience / kept.patience)) < Math.log(DRIFT))
    return kept;
  const queueing = { routing, concurrency, variability, refuses };
  return { queueing, patience, used: [], knots: [], rows: new Map(), age: 0 };
}

const between = (from: number, to: number, part: number): number => from * (to / from) ** part;

export class Curves {
  readonly replica: Replica;
  readonly correction: Correction;
  /** The requests a second that keep one replica busy. */
  readonly capacity: number;
  readonly #table: Table;
  readonly #cache: CurveCache;
  #last: { readonly replicas: number; readonly row: Float32Array } | null = null;

  constructor(table: Table, cache: CurveCache, replica: Replica, correction: Correction) {
    this.replica = replica;
    this.correction = correction;
    this.capacity = capacityOf(replica);
    this.#table = table;
    this.#cache = cache;
  }

  get queueing(): Queueing {
    return this.#cache.queueing;
  }

  /** The share that is late with no waiting at all, which no count removes. */
  get idleShare(): number {
    return this.lateShare(0, 1);
  }

  /** As the net has it. A queue's goes no further than `TOP_UTILISATION`. */
  modelledShare(utilisation: number, replicas: number): number {
    if (this.#last?.replicas !== replicas) this.#last = { replicas, row: this.#rowOf(replicas) };
    const { row } = this.#last;
    const position = Math.min(1, utilisation / TOP_UTILISATION) * POINTS;
    const point = Math.floor(position);
    const next = Math.ceil(position);
    if ((row[point] ?? 0) < 0) row[point] = this.#shareAt(point, replicas);
    if ((row[next] ?? 0) < 0) row[next] = this.#shareAt(next, replicas);
    const below = row[point] ?? 0;
    const share = below + (position - point) * ((row[next] ?? 0) - below);
    if (utilisation <= TOP_UTILISATION || !this.replica.refuses) return share;
    // Replicas that refuse go on filling up as the load grows, and the rest is turned away.
    const idle = (1 - TOP_UTILISATION * (1 - share)) * (TOP_UTILISATION / utilisation);
    return 1 - (1 - idle) / utilisation;
  }

  /** The same, held to what was measured. */
  lateShare(utilisation: number, replicas: number): number {
    const share = corrected(this.correction, this.modelledShare(utilisation, replicas), utilisation);
    return this.replica.refuses ? Math.max(share, 1 - 1 / utilisation) : share;
  }

  /** The same in the long run, in which a queue's tail lengthens without limit as it nears saturation. */
  settledShare(utilisation: number, replicas: number): number {
    const share = this.lateShare(utilisation, replicas);
    if (utilisation <= TOP_UTILISATION || this.replica.refuses) return share;
    return share ** (Math.max(0, 1 - utilisation) / (1 - TOP_UTILISATION));
  }

  /** Of the requests that are served, below saturation. */
  meanLatency(utilisation: number, replicas: number): number {
    const count = Math.max(
      0,
      COUNTS.findLastIndex((one) => one <= replicas * Math.SQRT2),
    );
    const { waitingRatio } = this.#at(count, utilisation);
    const waiting = waitingRatio * waitingOf(this.queueing, replicas, utilisation);
    return unloadedLatencyOf(this.replica) + waiting * this.replica.serviceTime;
  }

  /** A count's late shares at even steps of utilisation. Each is negative until it is asked for. */
  #rowOf(replicas: number): Float32Array {
    const { rows } = this.#cache;
    let row = rows.get(replicas);
    if (!row) {
      if (rows.size >= MAX_ROWS) rows.clear();
      row = new Float32Array(POINTS + 1).fill(-1);
      rows.set(replicas, row);
    }
    return row;
  }

  #shareAt(point: number, count: number): number {
    const replicas = Math.min(count, COUNTS.at(-1) ?? 1);
    const above = COUNTS.findIndex((one) => one >= replicas);
    const below = Math.max(0, above - 1);
    const [fewer, more] = [COUNTS[below] ?? 1, COUNTS[above] ?? 1];
    const byCount = above === below ? 0 : (1 / fewer - 1 / replicas) / (1 / fewer - 1 / more);
    const utilisation = (point / POINTS) * TOP_UTILISATION;
    return between(this.#at(below, utilisation).lateShare, this.#at(above, utilisation).lateShare, byCount);
  }

  /** Between the knots of one of `COUNTS`. */
  #at(count: number, utilisation: number): Steady {
    const index = Math.max(
      0,
      UTILISATIONS.findLastIndex((knot) => knot < utilisation),
    );
    const [from, to] = [UTILISATIONS[index] ?? 0, UTILISATIONS[index + 1] ?? Infinity];
    const part = Math.max(0, (utilisation - from) / (to - from));
    const low = this.#knot(count, index);
    const high = part > 0 ? this.#knot(count, index + 1) : low;
    return {
      lateShare: between(low.lateShare, high.lateShare, part),
      waitingRatio: between(low.waitingRatio, high.waitingRatio, part),
    };
  }

  /** Whatever chance says, more load is never less late, and more replicas at one utilisation are never later. */
  #knot(count: number, index: number): Steady {
    const { knots, used, queueing, patience } = this.#cache;
    const known = knots[count * UTILISATIONS.length + index];
    if (known) return known;
    const least = index > 0 ? this.#knot(count, index - 1).lateShare : MIN_SHARE;
    const most = count > 0 ? this.#knot(count - 1, index).lateShare : 1;
    const utilisation = index === 0 && queueing.refuses ? 1e-4 : (UTILISATIONS[index] ?? 0);
    const operating = { ...queueing, replicas: COUNTS[count] ?? 1, utilisation };
    used.push(operating);
    const { lateShare, waitingRatio } = lookUp(this.#table, operating, patience);
    const knot = { lateShare: Math.max(least, Math.min(most, lateShare)), waitingRatio };
    knots[count * UTILISATIONS.length + index] = knot;
    return knot;
  }
}
