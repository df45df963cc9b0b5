// Steady states by replica count and utilisation, filled in by the net as it is asked for. Times here are in service
// times, so one table serves every target.

import { compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { countAbove } from "../../qpn/histogram.ts";
import { since } from "../../qpn/measures.ts";
import { RandomStream } from "../../util/random.ts";
import { clusterNet, refusalsIn } from "./cluster-net.ts";
import { lossOf, type Queueing, shapesOf, waitingOf } from "./queueing.ts";

export interface OperatingPoint extends Queueing {
  readonly replicas: number;
  readonly utilisation: number;
}

export interface Steady {
  /** The mean wait, over what the closed form gives. */
  readonly waitingRatio: number;
  /** The share of requests that are refused, or take longer than the `patience` that was asked about. */
  readonly lateShare: number;
}

const SUMS = ["requests", "refused", "seconds", "serviceSeconds", "waitingSeconds"] as const;

interface Run extends Record<(typeof SUMS)[number], number> {
  /** How many requests took longer than each of `MARKS`. */
  readonly over: Float32Array | Float64Array;
}

/** Sums over all runs of one cell. */
interface Cell extends Run {
  readonly key: string;
  readonly at: OperatingPoint;
  runs: number;
}

export interface Table {
  readonly cells: Map<string, Cell>;
  /** Requests that may be simulated to refine cells. Each second earns some, so refining takes a fixed share of time. */
  credit: number;
  turn: number;
}

/** Beyond these, a cell is scaled by the closed forms. */
const MAX_REPLICAS = 32;
const MAX_CONCURRENCY = 32;
const MAX_CELLS = 2000;

const RUN_REQUESTS = 8000;
const WARM_UP_REQUESTS = 1000;
const MAX_RUNS = 12;
const CREDIT_PER_SECOND = 500;
/** In service times. A mean wait under this is noise, in the net as in the closed form. */
const NO_WAIT = 0.01;

const MARKS_PER_DOUBLING = 8;
/** From a quarter of a service time to a thousand. One lies just above 1, where constant service has its edge. */
const MARKS = Array.from(
  { length: 12 * MARKS_PER_DOUBLING + 1 },
  (_, index) => 0.255 * 2 ** (index / MARKS_PER_DOUBLING),
);

export function emptyTable(): Table {
  return { cells: new Map(), credit: 0, turn: 0 };
}

function simulate(at: OperatingPoint, index: number): Run {
  const { routing, concurrency, refuses, replicas, utilisation, variability } = at;
  const { arrivals, service } = shapesOf(variability);
  const rate = utilisation * replicas * concurrency;
  const net = clusterNet({
    routing,
    concurrency,
    refuses,
    rate,
    arrivals,
    service: { ...service, mean: 1 },
    serving: replicas,
    starting: [],
    draining: 0,
  });
  const simulation = new Simulation(compile(net), new RandomStream(Math.round(1e6 * rate), index));
  simulation.advance(Infinity, WARM_UP_REQUESTS + 5 * Math.round(rate));
  simulation.clearHistograms();
  const warm = simulation.totals();
  simulation.advance(Infinity, simulation.departures + RUN_REQUESTS);
  const { stays, seconds, serviceSeconds, tokenSeconds } = since(warm, simulation.totals());
  const histogram = simulation.histogram();
  return {
    requests: stays,
    refused: refuses ? refusalsIn(histogram) : 0,
    seconds,
    serviceSeconds,
    waitingSeconds: Math.max(0, tokenSeconds - serviceSeconds),
    over: Float64Array.from(MARKS, (mark) => countAbove(histogram, mark)),
  };
}

/**
 * A cell's runs depend on nothing but the cell, so every daemon fills in the same table. The tables of one process, such
 * as those of a backtest's replays, therefore share the first runs, about a megabyte of them.
 */
const sharedRuns = new Map<string, Run>();
const MAX_SHARED_RUNS = 1000;

function run(cell: Cell): void {
  const key = `${cell.key} ${cell.runs}`;
  const result = sharedRuns.get(key) ?? simulate(cell.at, cell.runs);
  if (sharedRuns.size < MAX_SHARED_RUNS) sharedRuns.set(key, result);
  cell.runs++;
  for (const sum of SUMS) cell[sum] += result[sum];
  for (const [index, count] of result.over.entries()) cell.over[index] = (cell.over[index] ?? 0) + count;
}

/** A mean wait in service times, and a refused share, that no run could tell from none. */
const UNSEEN = { wait: 1e-4, loss: 1e-6 } as const;
const IDLE = {
  routing: "random",
  concurrency: MAX_CONCURRENCY,
  refuses: false,
  replicas: 1,
  utilisation: 0.02,
} as const;

/** Wherever no request waits, only the service is left to simulate, so one cell will do for all those points. */
function unlessIdle(point: OperatingPoint): OperatingPoint {
  const { replicas, utilisation, variability } = point;
  const isIdle =
    waitingOf(point, replicas, utilisation) < UNSEEN.wait && lossOf(point, replicas, utilisation) < UNSEEN.loss;
  return isIdle ? { ...IDLE, variability } : point;
}

function cellFor({ cells }: Table, point: OperatingPoint): Cell {
  const wanted = unlessIdle(point);
  const { routing, variability, refuses, utilisation } = wanted;
  const concurrency = Math.min(MAX_CONCURRENCY, wanted.concurrency);
  // Poisson arrivals split at random are Poisson still, so then each replica is a queue of its own.
  const replicas = routing === "random" && variability >= 1 ? 1 : Math.min(MAX_REPLICAS, wanted.replicas);
  const key = `${routing} ${concurrency} ${variability} ${refuses} ${replicas} ${utilisation}`;
  let cell = cells.get(key);
  if (!cell) {
    const at = { routing, concurrency, variability, refuses, replicas, utilisation };
    const sums = { requests: 0, refused: 0, seconds: 0, serviceSeconds: 0, waitingSeconds: 0 };
    cell = { key, at, runs: 0, ...sums, over: new Float32Array(MARKS.length) };
    run(cell);
    const [oldest] = cells.size >= MAX_CELLS ? cells.keys() : [];
    if (oldest !== undefined) cells.delete(oldest);
    cells.set(key, cell);
  }
  return cell;
}

function shareOver({ over, requests }: Cell, time: number): number {
  const position = MARKS_PER_DOUBLING * Math.log2(Math.max(time, 1e-9) / (MARKS[0] ?? 1));
  if (position < 0) return 1 - (1 - (over[0] ?? 0) / requests) * 2 ** (position / MARKS_PER_DOUBLING);
  const below = over[Math.floor(position)] ?? 0;
  return Math.min(1, (below + (position % 1) * ((over[Math.floor(position) + 1] ?? 0) - below)) / requests);
}

/** `patience` is the objective in service times. */
export function lookUp(table: Table, wanted: OperatingPoint, patience: number): Steady {
  const cell = cellFor(table, wanted);
  const { at } = cell;
  if (at.refuses) {
    const scale = lossOf(wanted, wanted.replicas, at.utilisation) / lossOf(at, at.replicas, at.utilisation) || 0;
    return {
      waitingRatio: 1,
      lateShare: Math.min(1, (scale * cell.refused) / cell.requests + shareOver(cell, patience)),
    };
  }
  // Going by the utilisation that the runs really had takes out much of their noise.
  const realised = Math.min(0.99, cell.serviceSeconds / cell.seconds / (at.replicas * at.concurrency));
  const simulated = cell.waitingSeconds / cell.serviceSeconds;
  const waitingRatio = (simulated + NO_WAIT) / (waitingOf(at, at.replicas, realised) + NO_WAIT);
  const waiting = waitingRatio * waitingOf(wanted, wanted.replicas, wanted.utilisation);
  return { waitingRatio, lateShare: shareOver(cell, (patience * (1 + simulated)) / (1 + waiting)) };
}

/** Gives the roughest of these cells another run. False if each has had so many. */
export function sharpen(table: Table, wanted: readonly OperatingPoint[], runs = MAX_RUNS): boolean {
  const [roughest] = wanted.map((operating) => cellFor(table, operating)).sort((a, b) => a.runs - b.runs);
  if (!roughest || roughest.runs >= runs) return false;
  run(roughest);
  return true;
}

/** The same, once `seconds` have earned enough credit. The targets, each with the cells that it uses, take turns. */
export function refine(table: Table, seconds: number, inUse: () => (readonly OperatingPoint[])[]): void {
  table.credit += seconds * CREDIT_PER_SECOND;
  if (table.credit < RUN_REQUESTS) return;
  table.credit = 0;
  const wanted = inUse();
  sharpen(table, wanted[table.turn++ % wanted.length] ?? []);
}
