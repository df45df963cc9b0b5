// The share of late requests as a smooth function of replicas and utilisation. A choice between n and n + 1 replicas
// rests on a small difference, which the noise between the table's neighbouring cells would swamp. So a few cells far
// apart are simulated well, and joined on a logarithmic scale, where the share is nearly a straight line.
import type { Routing } from "../target.ts";
import { lookUp, type OperatingPoint, refineAll, type Table } from "./table.ts";

export interface Queueing {
  readonly routing: Routing;
  readonly concurrency: number;
  readonly variability: number;
  /** The objective, in service times. */
  readonly patience: number;
}

const UTILISATIONS = [0, 0.31, 0.5, 0.65, 0.77, 0.86, 0.92, 0.95];
/** Nearer to saturation, a steady state takes longer to come about than replicas take to start. */
export const TOP_UTILISATION = 0.95;
const COUNTS = [1, 2, 4, 8, 16, 32, 128, 1024];
const POINTS = 38;
/** Less than a run of the net can tell from none. */
const MIN_SHARE = 1e-6;
const MAX_ROWS = 256;

function between(from: number, to: number, part: number): number {
  return from * (to / from) ** part;
}

/** As much of the curves as has been asked for. It is kept without the table, which all targets share. */
export interface CurveCache {
  readonly queueing: Queueing;
  /** The cells that were read. What was read of them stands, though they are refined later. */
  readonly used: OperatingPoint[];
  readonly knots: number[][];
  readonly rows: Map<number, Float32Array>;
}

export interface LateCurves extends CurveCache {
  readonly table: Table;
}

export function emptyCurveCache(queueing: Queueing): CurveCache {
  return { queueing, used: [], knots: [], rows: new Map() };
}

/** The share that is late through service alone. */
export function idleShareOf(curves: LateCurves): number {
  return knotsAt(curves, 0)[0] ?? 0;
}

/** The steady late share of so many replicas at each of a row of utilisations. `shareIn` reads it. */
export function rowOf(curves: LateCurves, replicas: number): Float32Array {
  let row = curves.rows.get(replicas);
  if (!row) {
    if (curves.rows.size >= MAX_ROWS) curves.rows.clear();
    row = buildRow(curves, Math.min(replicas, COUNTS.at(-1) ?? 1));
    curves.rows.set(replicas, row);
  }
  return row;
}

/** Spends what `seconds` earn on the cells behind these curves. Curves that are made later gain by it. */
export function refineCurves(curves: LateCurves, seconds: number): void {
  refineAll(curves.table, curves.used, seconds);
}

function buildRow(curves: LateCurves, replicas: number): Float32Array {
  const above = COUNTS.findIndex((count) => count >= replicas);
  const below = Math.max(0, above - 1);
  const [fewer, more] = [COUNTS[below] ?? 1, COUNTS[above] ?? 1];
  const byCount = above === below ? 0 : (1 / fewer - 1 / replicas) / (1 / fewer - 1 / more);
  const knots = knotsAt(curves, above).map((share, i) => between(knotsAt(curves, below)[i] ?? share, share, byCount));
  let knot = 0;
  return Float32Array.from({ length: POINTS + 1 }, (_, point) => {
    const utilisation = (point / POINTS) * TOP_UTILISATION;
    while (utilisation > (UTILISATIONS[knot + 1] ?? 1)) knot++;
    const [from, to] = [UTILISATIONS[knot] ?? 0, UTILISATIONS[knot + 1] ?? 1];
    return between(knots[knot] ?? 1, knots[knot + 1] ?? 1, (utilisation - from) / (to - from));
  });
}

/** Whatever chance says, more load is never less late, and more replicas at one utilisation are never later. */
function knotsAt(curves: LateCurves, index: number): number[] {
  const { routing, concurrency, variability, patience } = curves.queueing;
  if (curves.knots[index]) return curves.knots[index];
  const fewer = index > 0 ? knotsAt(curves, index - 1) : [];
  let share = fewer[0] ?? MIN_SHARE;
  curves.knots[index] = UTILISATIONS.map((utilisation, knot) => {
    if (knot === 0 && index > 0) return share;
    const operating = { routing, concurrency, variability, replicas: COUNTS[index] ?? 1, utilisation };
    curves.used.push(operating);
    share = Math.max(share, Math.min(fewer[knot] ?? 1, lookUp(curves.table, operating).shareOver(patience)));
    return share;
  });
  return curves.knots[index];
}

export function shareIn(row: Float32Array, utilisation: number): number {
  const position = Math.min(1, utilisation / TOP_UTILISATION) * POINTS;
  const point = Math.floor(position);
  const below = row[point] ?? 0;
  return below + (position - point) * ((row[point + 1] ?? below) - below);
}
