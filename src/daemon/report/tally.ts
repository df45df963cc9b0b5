// Turns a target's rounds into totals. Requests are counted from the monitor's counters where it has them, so that those
// of a restart are not lost. Elsewhere they are its rates over the time that has passed.
import type { Counters } from "../../adapters/monitors/monitor.ts";
import type { Observed } from "../observer.ts";
import type { TargetStatus } from "../status.ts";
import { limitOf } from "./limits.ts";
import { addOutcomes, lateOf, NO_OUTCOMES, type Outcomes, type Spell, type Totals } from "./totals.ts";

/** Where counting stood at a target's last round. */
export interface Mark {
  readonly time: number;
  /** The last that can be compared with the next, and when they were read. */
  readonly counters: (Counters & { readonly time: number }) | null;
}

/** Seconds: a restart, or a power cut and the totals that it lost. Nothing is claimed of a longer absence. */
export const MAX_GAP = 1200;
/** Seconds in time that end a spell. */
const CALM = 60;

/** Null if the counters have been reset, or are others. */
function growthOf(before: Counters | null | undefined, now: Counters | undefined): Counters | null {
  if (!before || before.source !== now?.source) return null;
  const [ended, refused, failed] = [now.ended - before.ended, now.refused - before.refused, now.failed - before.failed];
  const slow = now.slow === null || before.slow === null ? null : Math.max(0, now.slow - before.slow);
  return Math.min(ended, refused, failed) < 0 ? null : { source: now.source, ended, refused, failed, slow };
}

type Counted = Outcomes & Pick<Totals, "estimated" | "untimed">;

/** The window's shares stand for `byRate` requests. */
function countedOf({ decision: { traffic } }: TargetStatus, growth: Counters | null, byRate: number): Counted {
  const [refusedShare, failedShare] = [traffic?.refusedShare ?? 0, traffic?.failedShare ?? 0];
  const requests = growth?.ended ?? byRate;
  const refused = growth?.refused ?? refusedShare * byRate;
  const failed = growth?.failed ?? failedShare * byRate;
  const lateShare = traffic?.lateShare ?? null;
  const isCounted = typeof growth?.slow === "number";
  return {
    requests,
    refused,
    failed,
    slow: growth?.slow ?? Math.max(0, (lateShare ?? 0) - refusedShare - failedShare) * byRate,
    estimated: isCounted || lateShare === null ? 0 : requests,
    untimed: isCounted || lateShare !== null ? 0 : requests,
  };
}

export class Tally {
  mark: Mark | null;
  /** After a restart or an outage of the monitor, the mark's counters wait for its first figures. */
  #isResuming = true;
  #spell: Spell | null = null;
  /** Since the spell's last late round. */
  #calm = NO_OUTCOMES;

  constructor(saved: Mark | null) {
    this.mark = saved;
  }

  /** The totals of the time since the last round. `interval` stands for a time that cannot be told. */
  count(time: number, interval: number, observed: Observed, status: TargetStatus): Totals {
    const { settings, decision } = status;
    const { traffic } = decision;
    const since = (earlier = Number.NaN): number | null =>
      time > earlier && time - earlier <= Math.max(MAX_GAP, 2 * interval) ? time - earlier : null;
    const seconds = since(this.mark?.time) ?? interval;
    const before = this.mark?.counters ?? null;
    const age = since(before?.time);
    const growth = age === null ? null : growthOf(before, observed.counters);
    // Where a monitor that answers has no figures, series may have come or gone, and their past would count as growth.
    this.#isResuming = !traffic && (this.#isResuming || observed.rate === undefined);
    const kept = this.#isResuming ? before : null;
    this.mark = { time, counters: observed.counters ? { ...observed.counters, time } : kept };

    // A rate says nothing of the time before its window.
    const reach = Math.max(2 * interval, observed.span ?? 0);
    const countedSeconds = (growth && age) ?? (traffic ? Math.min(seconds, reach) : 0);
    const isBridged = Math.max(seconds, countedSeconds) > reach;
    const rate = traffic?.throughput ?? traffic?.rate ?? 0;
    const counted = countedOf(status, growth, growth && isBridged ? growth.ended : rate * countedSeconds);
    const allowed = settings.slo ? (1 - settings.slo.attainment) * counted.requests : 0;
    const late = lateOf(counted);
    const limit = settings.slo && (isBridged ? "no-data" : limitOf(status, late > allowed));
    const replicas = status.replicas ?? 0;
    return {
      ...counted,
      slo: settings.slo,
      hasSloChanged: false,
      allowed,
      seconds,
      countedSeconds,
      replicaSeconds: replicas * seconds,
      peak: replicas,
      decidedSeconds: decision.replicas * seconds,
      decidedPeak: decision.replicas,
      limits: limit ? { [limit]: { seconds, late } } : {},
      spells: this.#follow(
        { from: time - Math.max(seconds, countedSeconds), to: time },
        counted,
        late > allowed,
        status.reason,
      ),
    };
  }

  /** The spell, if this round has added to it. */
  #follow({ from, to }: Pick<Spell, "from" | "to">, counted: Outcomes, isLate: boolean, reason: string): Spell[] {
    const open = this.#spell && Math.abs(from - this.#spell.to) < CALM ? this.#spell : null;
    const added = addOutcomes(open ? this.#calm : NO_OUTCOMES, counted);
    this.#calm = isLate ? NO_OUTCOMES : added;
    if (!isLate) return [];
    const late = lateOf(counted);
    const worst = open && open.worst.late >= late ? open.worst : { time: to, late, reason };
    this.#spell = { ...addOutcomes(open ?? NO_OUTCOMES, added), from: open?.from ?? from, to, worst };
    return [this.#spell];
  }
}
