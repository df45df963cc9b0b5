// How each target did in a period, as plain data. These keys are released: see docs/reference.md.
import type { Objective } from "../../core/settings.ts";
import { InputError } from "../../util/errors.ts";
import { noSuch } from "../../util/suggest.ts";
import type { Days, Period } from "./daily-totals.ts";
import { LIMITS } from "./limits.ts";
import { addDay, type Day, dateOf, lateOf, type Outcomes, type Totals } from "./totals.ts";

export interface Figures extends Outcomes {
  readonly late: number;
  /** The share of requests that were in time, and whether that meets the objective. Null if none was timed. */
  readonly attainment: number | null;
  readonly held: boolean | null;
  /** Whether the slow requests are an estimate. */
  readonly isEstimated: boolean;
  /** For which its replicas are known, and those of them whose requests are not. */
  readonly hours: number;
  readonly uncountedHours: number;
  /** In a dry run these three are of the counts that it would have set, and `actualReplicaHours` of those that ran. */
  readonly replicaHours: number;
  readonly peakReplicas: number;
  readonly replicaHoursAtPeak: number;
  readonly actualReplicaHours: number;
}

export interface ReportedSpell extends Outcomes {
  readonly from: number;
  readonly to: number;
  readonly late: number;
  /** Its worst round, for `explain --at`, and the reason for the decision then. */
  readonly at: number;
  readonly reason: string;
}

export interface TargetReport extends Figures {
  readonly slo: Objective | null;
  readonly hasSloChanged: boolean;
  /** The worst first. */
  readonly spells: readonly ReportedSpell[];
  readonly limits: readonly { readonly code: string; readonly text: string; seconds: number; late: number }[];
  readonly days: readonly (Figures & { readonly date: string })[];
}

export interface Report extends Period {
  readonly dryRun: boolean;
  readonly targets: Readonly<Record<string, TargetReport>>;
  readonly gaps: readonly string[];
}

/** As a command's flags and a route's query have it. */
export interface ReportQuery {
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly days?: string | undefined;
  readonly target?: string | undefined;
}

const WEEK = "7";

/** When the day begins, in seconds since 1970. */
function dateIn(name: string, text: string): number {
  const time = Date.parse(text) / 1000;
  if (!(time >= 0) || dateOf(time) !== text) throw new InputError(`${name}: expected a date such as 2026-12-25`);
  return time;
}

/** By default the last seven days, today included. Messages put `prefix` before a key. */
export function periodOf({ from, to, days }: ReportQuery, now: number, prefix = ""): Period {
  if (!/^[1-9]\d{0,3}$/.test(days ?? WEEK)) throw new InputError(`${prefix}days: expected a whole number, 1 to 9999`);
  if (from && to && days) throw new InputError(`give two of ${prefix}from, ${prefix}to and ${prefix}days at most`);
  const length = 86400 * (Number(days ?? WEEK) - 1);
  const first = from === undefined ? null : dateIn(`${prefix}from`, from);
  const last = first !== null && days ? first + length : dateIn(`${prefix}to`, to ?? dateOf(now));
  const period = { from: dateOf(first ?? last - length), to: dateOf(last) };
  if (period.from > period.to) throw new InputError(`${prefix}from: ${period.from} lies after ${period.to}`);
  return period;
}

/** A share of the requests that is too small to mention. */
const FEW = 0.01;

function wholeOutcomes(counted: Outcomes): Outcomes & { readonly late: number } {
  const requests = Math.round(counted.requests);
  const [refused, failed] = [Math.round(counted.refused), Math.round(counted.failed)];
  const slow = Math.max(0, Math.min(Math.round(counted.slow), requests - refused - failed));
  return { requests, late: slow + refused + failed, slow, refused, failed };
}

function figuresOf(totals: Totals, dryRun: boolean): Figures {
  const outcomes = wholeOutcomes(totals);
  const isTimed = outcomes.requests > 0 && totals.untimed < totals.requests / 2;
  const peakReplicas = dryRun ? totals.decidedPeak : totals.peak;
  const hours = totals.seconds / 3600;
  return {
    ...outcomes,
    attainment: isTimed ? 1 - outcomes.late / outcomes.requests : null,
    held: isTimed ? outcomes.late <= totals.allowed * (1 + 1e-9) : null,
    isEstimated: totals.estimated + totals.untimed > FEW * totals.requests,
    hours,
    uncountedHours: Math.max(0, hours - totals.countedSeconds / 3600),
    replicaHours: (dryRun ? totals.decidedSeconds : totals.replicaSeconds) / 3600,
    peakReplicas,
    replicaHoursAtPeak: peakReplicas * hours,
    actualReplicaHours: totals.replicaSeconds / 3600,
  };
}

function targetReportOf(name: string, totals: Totals, days: readonly [string, Day][], dryRun: boolean): TargetReport {
  const { slo, hasSloChanged } = totals;
  const spells = totals.spells
    .filter((spell) => lateOf(spell) >= Math.max(1, (1 - (slo?.attainment ?? 1)) * spell.requests))
    .map(({ from, to, worst, ...counted }) => ({
      from,
      to,
      ...wholeOutcomes(counted),
      at: worst.time,
      reason: worst.reason,
    }));
  const limits = Object.entries(totals.limits)
    .map(([code, { seconds, late }]) => ({ code, text: LIMITS[code] ?? code, seconds, late: Math.round(late) }))
    .filter(({ seconds, late }) => late > 0 || seconds > Math.max(60, FEW * totals.seconds))
    .sort((a, b) => b.late - a.late || b.seconds - a.seconds);
  const daily = days.flatMap(([date, day]) => {
    const own = day.get(name);
    return own ? [{ date, ...figuresOf(own, dryRun) }] : [];
  });
  return { slo, hasSloChanged, ...figuresOf(totals, dryRun), spells, limits, days: daily };
}

export function reportOf(period: Period, { days, gaps }: Days, dryRun: boolean, only?: string): Report {
  const inOrder = [...days].sort(([a], [b]) => a.localeCompare(b));
  const sums = inOrder.reduce((sum: Day, [, day]) => addDay(sum, day), new Map());
  if (only !== undefined && sums.size > 0 && !sums.has(only))
    throw new InputError(`from ${period.from} to ${period.to}: ${noSuch("target", only, [...sums.keys()])}`);
  const chosen = [...sums].filter(([name]) => name === (only ?? name));
  const targets = chosen.map(([name, totals]) => [name, targetReportOf(name, totals, inOrder, dryRun)]);
  return { ...period, dryRun, targets: Object.fromEntries(targets), gaps };
}
