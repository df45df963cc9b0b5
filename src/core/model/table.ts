// Steady-state waiting by replica count and utilisation, filled in by the net as it is asked for. Times here are in
// service times, so one table serves every target.

import { compile } from "../../qpn/engine/compile.ts";
import { Simulation } from "../../qpn/engine/simulation.ts";
import { countAbove } from "../../qpn/histogram.ts";
import { since } from "../../qpn/measures.ts";
import { RandomStream } from "../../util/random.ts";
import type { Routing } from "../target.ts";
import { clusterNet } from "./cluster-net.ts";
import { nearest, rungOf, shapesOf, waitingFactor } from "./variability.ts";

export interface OperatingPoint {
  readonly routing: Routing;
  readonly concurrency: number;
  readonly replicas: number;
  /** Above `MAX_UTILISATION` there is no steady state worth the name, and that value is used. */
  readonly utilisation: number;
  readonly variability: number;
}

export interface Steady {
  readonly waiting: number;
  /** The share of requests that take longer than `time`. */
  shareOver(time: number): number;
}

/** Sums over all runs of one cell. */
interface Cell {
  readonly at: OperatingPoint;
  runs: number;
  requests: number;
  seconds: number;
  serviceSeconds: number;
  waitingSeconds: number;
  /** How many requests took longer than each of `MARKS`. */
  readonly over: Float32Array;
}

export interface Table {
  readonly cells: Map<string, Cell>;
  /** Requests that may be simulated to refine cells. Each step earns a few, so refining takes a fixed share of time. */
  credit: number;
  /** The same for the few cells on which decisions rest, which are refined first and fast. */
  urgentCredit: number;
}

export const MAX_UTILISATION = 0.97;
const MIN_UTILISATION = 0.02;
/** Cells are 22 % apart in utilisation ÷ (1 − utilisation), to which waiting is nearly proportional. */
const ODDS_STEP = 0.2;
/** Beyond 32, a cell is scaled to the count. */
const REPLICA_GRID = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32];
const MAX_CONCURRENCY = 32;
/** So many servers on one queue hardly wait at any utilisation in the table. */
const MAX_POOL = 1000;
const MAX_CELLS = 2000;

const RUN_REQUESTS = 8000;
const WARM_UP_REQUESTS = 1000;
const MAX_RUNS = 12;
const CREDIT_PER_STEP = 20;
const URGENT_CREDIT_PER_SECOND = 500;

const MARKS_PER_DOUBLING = 8;
/** From a quarter of a service time to a thousand. One lies just above 1, where constant service has its edge. */
const MARKS = Array.from(
  { length: 12 * MARKS_PER_DOUBLING + 1 },
  (_, index) => 0.255 * 2 ** (index / MARKS_PER_DOUBLING),
);

export function emptyTable(): Table {
  return { cells: new Map(), credit: 0, urgentCredit: 0 };
}

export const oddsOf = (utilisation: number): number => utilisation / (1 - utilisation);

/** A cell's runs depend on nothing but the cell, so every daemon fills in the same table. */
function run(cell: Cell): void {
  const { routing, concurrency, replicas, utilisation, variability } = cell.at;
  const { arrivals, service } = shapesOf(variability);
  const rate = utilisation * replicas * concurrency;
  const net = clusterNet({
    routing,
    concurrency,
    rate,
    arrivals,
    service: { ...service, mean: 1 },
    serving: replicas,
    starting: [],
    draining: 0,
  });
  const simulation = new Simulation(compile(net), new RandomStream(Math.round(1e6 * rate), cell.runs++));
  simulation.advance(Infinity, WARM_UP_REQUESTS + 5 * Math.round(rate));
  simulation.clearHistograms();
  const warm = simulation.totals();
  simulation.advance(Infinity, simulation.departures + RUN_REQUESTS);
  const { stays, seconds, serviceSeconds, tokenSeconds } = since(warm, simulation.totals());
  cell.requests += stays;
  cell.seconds += seconds;
  cell.serviceSeconds += serviceSeconds;
  cell.waitingSeconds += Math.max(0, tokenSeconds - serviceSeconds);
  for (const [index, mark] of MARKS.entries())
    cell.over[index] = (cell.over[index] ?? 0) + countAbove(simulation.histogram(), mark);
}

function cellFor({ cells }: Table, wanted: OperatingPoint): Cell {
  const odds = Math.round(
    Math.log(oddsOf(Math.min(MAX_UTILISATION, Math.max(MIN_UTILISATION, wanted.utilisation)))) / ODDS_STEP,
  );
  const variability = rungOf(wanted.variability);
  const concurrency = Math.min(MAX_CONCURRENCY, wanted.concurrency);
  // Poisson arrivals split at random are Poisson still, so then each replica is a queue of its own.
  const replicas = wanted.routing === "random" && variability >= 1 ? 1 : nearest(REPLICA_GRID, wanted.replicas);
  const key = `${wanted.routing} ${concurrency} ${replicas} ${variability} ${odds}`;
  let cell = cells.get(key);
  if (!cell) {
    const at = {
      routing: wanted.routing,
      concurrency,
      replicas,
      variability,
      utilisation: 1 / (1 + Math.exp(-odds * ODDS_STEP)),
    };
    cell = {
      at,
      runs: 0,
      requests: 0,
      seconds: 0,
      serviceSeconds: 0,
      waitingSeconds: 0,
      over: new Float32Array(MARKS.length),
    };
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

/** The mean wait in M/M/c, but for a factor that does not depend on c. */
function pooledWait(servers: number, utilisation: number): number {
  let blocked = 1;
  for (let n = 1; n <= servers; n++) blocked /= blocked + n / (servers * utilisation);
  return blocked / (1 - utilisation * (1 - blocked)) / servers;
}

/** Servers that share a queue wait less the more they are, without limit, so a cell must be scaled to their number. */
function byPooling(wanted: OperatingPoint, cell: OperatingPoint): number {
  const poolOf = ({ routing, replicas, concurrency }: OperatingPoint): number =>
    Math.min(MAX_POOL, routing === "shared-queue" ? replicas * concurrency : concurrency);
  if (poolOf(wanted) === poolOf(cell)) return 1;
  const simulated = pooledWait(poolOf(cell), cell.utilisation);
  return simulated > 1e-9 ? pooledWait(poolOf(wanted), cell.utilisation) / simulated : 1;
}

export function lookUp(table: Table, wanted: OperatingPoint): Steady {
  const cell = cellFor(table, wanted);
  const { routing, replicas, concurrency, variability } = cell.at;
  // Scaling from the utilisation that the runs really had bridges the grid, and takes out much of their noise too.
  const realised = Math.min(0.99, cell.serviceSeconds / cell.seconds / (replicas * concurrency));
  const byLoad = oddsOf(Math.min(MAX_UTILISATION, wanted.utilisation)) / oddsOf(realised);
  const byVariability =
    waitingFactor(wanted.variability, routing, wanted.replicas) / waitingFactor(variability, routing, replicas);
  const simulated = cell.waitingSeconds / cell.serviceSeconds;
  const waiting = simulated * byLoad * byVariability * byPooling(wanted, cell.at);
  return { waiting, shareOver: (time) => shareOver(cell, (time * (1 + simulated)) / (1 + waiting)) };
}

/** Gives a cell another run. False if it has had all that it gets. */
export function sharpen(table: Table, wanted: OperatingPoint): boolean {
  const cell = cellFor(table, wanted);
  if (cell.runs >= MAX_RUNS) return false;
  run(cell);
  return true;
}

/** Earns a step's credit and, once there is enough, spends it on another run of the cell that is in use. */
export function refine(table: Table, wanted: OperatingPoint): void {
  table.credit = Math.min(RUN_REQUESTS, table.credit + CREDIT_PER_STEP);
  if (table.credit >= RUN_REQUESTS && sharpen(table, wanted)) table.credit = 0;
}

/** The same for a set of cells, of which the roughest goes first. */
export function refineAll(table: Table, wanted: readonly OperatingPoint[], seconds: number): void {
  table.urgentCredit += seconds * URGENT_CREDIT_PER_SECOND;
  if (table.urgentCredit < RUN_REQUESTS) return;
  table.urgentCredit = 0;
  const [roughest] = wanted.map((operating) => cellFor(table, operating)).sort((a, b) => a.runs - b.runs);
  if (roughest && roughest.runs < MAX_RUNS) run(roughest);
}
