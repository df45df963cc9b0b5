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
  readonly counters: Counters | null;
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

function countedOf({ decision: { traffic } }: TargetStatus, growth: Counters | null, seconds: number): Counted {
  const byRate = (traffic?.throughput ?? traffic?.rate ?? 0) * seconds;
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
  /** Until the monitor has its first figures, the mark is that of the daemon's last run. */
  #isResuming: boolean;
  #spell: Spell | null = null;
  /** Since the spell's last late round. */
  #calm = NO_OUTCOMES;

  constructor(saved: Mark | null) {
    this.mark = saved;
    this.#isResuming = saved !== null;
  }

  /** The totals of the time since the last round that was counted. `interval` stands for one that cannot be told. */
  count(time: number, interval: number, observed: Observed, status: TargetStatus): Totals | null {
    const { settings, decision } = status;
    const gap = time - (this.mark?.time ?? -Infinity);
    const mark = gap > 0 && gap <= Math.max(MAX_GAP, 2 * interval) ? this.mark : null;
    if (this.#isResuming && mark?.counters && !decision.traffic) return null;
    this.#isResuming = false;
    this.mark = { time, counters: observed.counters ?? null };
    const seconds = mark ? gap : interval;
    // A rate says nothing of the time before its window.
    const covered = Math.min(seconds, Math.max(2 * interval, observed.span ?? 0));
    const counted = countedOf(status, growthOf(mark?.counters, observed.counters), covered);
    const allowed = settings.slo ? (1 - settings.slo.attainment) * (counted.requests - counted.untimed) : 0;
    const late = lateOf(counted);
    const limit = settings.slo && limitOf(status, late > allowed);
    const replicas = status.replicas ?? 0;
    return {
      ...counted,
      slo: settings.slo,
      hasSloChanged: false,
      allowed,
      seconds,
      replicaSeconds: replicas * seconds,
      peak: replicas,
      decidedSeconds: decision.replicas * seconds,
      decidedPeak: decision.replicas,
      limits: limit ? { [limit]: { seconds, late } } : {},
      spells: this.#follow({ from: time - seconds, to: time }, counted, late > allowed, status.reason),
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
