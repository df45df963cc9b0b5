import type { Net } from "./net.ts";
import type { Runner, Snapshot } from "./runner.ts";
import { plus, since, type Totals } from "./totals.ts";

/** Few and long, so that neighbouring batches are nearly independent. */
export const BATCHES = 10;
/** Further replications share these parts in turn, so that memory does not grow with their number. */
const MOST_PARTS = 50;

export function pairwise(a: Snapshot, b: Snapshot, combine: typeof plus): Snapshot {
  return {
    whole: combine(a.whole, b.whole),
    places: a.places.map((totals, place) => combine(totals, b.places[place] ?? totals)),
  };
}

export function joined(snapshots: readonly Snapshot[]): Snapshot {
  return snapshots.reduce((a, b) => pairwise(a, b, plus));
}

export function totalsOf(snapshots: readonly Snapshot[], place: number): Totals[] {
  return snapshots.flatMap(({ places }) => places[place] ?? []);
}

function addAt(sums: Snapshot[], index: number, snapshot: Snapshot): void {
  const sum = sums[index];
  sums[index] = sum ? pairwise(sum, snapshot, plus) : snapshot;
}

function addedTo(sum: Float64Array | undefined, counts: Float64Array): Float64Array {
  if (!sum) return counts;
  for (let bucket = 0; bucket < sum.length; bucket++) sum[bucket] = (sum[bucket] ?? 0) + (counts[bucket] ?? 0);
  return sum;
}

/** What the replications have measured, summed as each one ends. */
export class Evidence {
  replications = 0;
  /** From the start of each replication to its end, warm-up included. */
  readonly #overall: Snapshot[] = [];
  readonly #byReplication: Snapshot[] = [];
  /** The time after the warm-up, in order, for trends. */
  readonly batches: Snapshot[] = [];
  /** The whole net's, then each place's. */
  histograms: readonly Float64Array[] = [];

  /** `marks` are the snapshots at the end of the warm-up and of each batch. */
  add({ places }: Net, { simulation }: Runner, marks: readonly Snapshot[]): void {
    const part = this.replications++ % MOST_PARTS;
    const batches = marks.slice(1).map((mark, index) => pairwise(marks[index] ?? mark, mark, since));
    for (const [index, batch] of batches.entries()) addAt(this.batches, index, batch);
    addAt(this.#byReplication, part, joined(batches));
    addAt(this.#overall, 0, joined(marks.slice(-1)));
    this.histograms = [undefined, ...places.map(({ name }) => name)].map((place, index) =>
      addedTo(this.histograms[index], simulation.histogram(place)),
    );
  }

  /** The time after the warm-up, in parts that are independent or nearly so, from which intervals are made. */
  get parts(): readonly Snapshot[] {
    return this.replications === 1 ? this.batches : this.#byReplication;
  }

  get overall(): Snapshot {
    return joined(this.#overall);
  }
}
