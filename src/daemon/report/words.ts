// A report in sentences and tables, which the terminal and the page share.
import { countOf, formatDuration, formatNumber, formatShare } from "../../util/format.ts";
import type { Figures, Report, ReportedSpell, TargetReport } from "./report.ts";
import type { Outcomes } from "./totals.ts";

/** Rounded down, with the digits that it takes to show the late ones: 99.996 % is not 100 %. */
function attainmentText({ attainment, isEstimated }: Figures): string {
  if (attainment === null) return "-";
  const scale = 10 ** Math.min(6, Math.max(2, Math.ceil(-Math.log10(100 * (1 - attainment)))));
  return `${isEstimated ? "~" : ""}${Math.floor(100 * attainment * scale + 1e-6) / scale} %`;
}

const hoursText = (hours: number): string => formatDuration(3600 * hours);
const timeText = (time: number): string => new Date(1000 * time).toISOString().slice(0, 19).replace("T", " ");

function savingText(used: number, against: number): string {
  return against > 0 ? formatShare(Math.round(100 * (1 - used / against)) / 100) : "-";
}

function causesText({ slow, refused, failed }: Outcomes): string {
  const causes = Object.entries({ slow, refused, failed }).filter(([, count]) => count > 0);
  return causes.map(([cause, count]) => `${count} ${cause}`).join(", ");
}

export function titleOf({ from, to }: Report): string {
  return `fuzzyscale report, ${from === to ? from : `${from} to ${to}`} (UTC)`;
}

type Cost = Pick<Figures, "replicaHours" | "replicaHoursAtPeak" | "actualReplicaHours">;

function costText(cost: Cost, dryRun: boolean, peak: string): string {
  const { replicaHours, replicaHoursAtPeak, actualReplicaHours } = cost;
  const used = `${formatNumber(replicaHours)} replica-hours`;
  const saving = savingText(replicaHours, replicaHoursAtPeak);
  return [
    dryRun ? `would have used ${used}, where ${formatNumber(actualReplicaHours)} ran` : `used ${used}`,
    ...(replicaHoursAtPeak > 0
      ? [`${saving} less than the ${formatNumber(replicaHoursAtPeak)} of running ${peak} throughout`]
      : []),
  ].join(dryRun ? ", and " : ", ");
}

/** What was held and what was saved, of all targets together. */
export function summaryOf({ targets, dryRun, gaps }: Report): string[] {
  const all = Object.entries(targets);
  if (all.length === 0) return ["Nothing is recorded for this period.", ...gaps];
  const sum = (key: keyof Cost): number => all.reduce((total, [, target]) => total + target[key], 0);
  const cost = {
    replicaHours: sum("replicaHours"),
    replicaHoursAtPeak: sum("replicaHoursAtPeak"),
    actualReplicaHours: sum("actualReplicaHours"),
  };
  const judged = all.filter(([, { held }]) => held !== null);
  const missed = judged.filter(([, { held }]) => !held).map(([name]) => name);
  const held = `${judged.length - missed.length} of ${countOf(judged.length, "objective")} held`;
  return [
    `${judged.length === 0 ? "No request was timed" : held}${missed.length > 0 ? `; ${missed.join(", ")} missed` : ""}.`,
    `The targets ${costText(cost, dryRun, "each at its peak")}.`,
    ...(dryRun
      ? ["This is a dry run: the requests met the replicas that ran, and not those that it would have set."]
      : []),
    ...gaps,
  ];
}

const COLUMNS = ["IN TIME", "SAVED", "REPLICA-HOURS", "PEAK", "REQUESTS", "SLOW", "REFUSED", "FAILED"];

function cellsOf(figures: Figures): string[] {
  const { replicaHours, replicaHoursAtPeak, peakReplicas, requests, slow, refused, failed } = figures;
  const cost = [savingText(replicaHours, replicaHoursAtPeak), formatNumber(replicaHours), `${peakReplicas}`];
  return [attainmentText(figures), ...cost, ...[requests, slow, refused, failed].map(String)];
}

export function targetTable({ targets }: Report): string[][] {
  return [["TARGET", ...COLUMNS], ...Object.entries(targets).map(([name, target]) => [name, ...cellsOf(target)])];
}

export function dayTable({ days }: TargetReport): string[][] {
  return [["DAY", ...COLUMNS], ...days.map((day) => [day.date, ...cellsOf(day)])];
}

/** Hours. The first window after a start goes uncounted, and is not worth a word. */
const MAX_UNCOUNTED = 1 / 120;

function objectiveText(target: TargetReport): string[] {
  const { slo, hasSloChanged, held, requests, late, isEstimated, uncountedHours } = target;
  if (!slo) return [];
  const objective = `its objective of ${formatNumber(100 * slo.attainment)} % within ${formatDuration(slo.latency)}`;
  const causes = late > 0 ? ` (${causesText(target)})` : "";
  if (held === null)
    return [`Nothing says whether it held ${objective}: of ${requests} requests${causes}, too few were timed.`];
  return [
    `It ${held ? "held" : "missed"} ${objective}: ${late} of ${countOf(requests, "request")} were late${causes}.`,
    ...(isEstimated ? ["The slow ones are an estimate, as the monitor does not count them at the objective."] : []),
    ...(uncountedHours > MAX_UNCOUNTED
      ? [`The requests of ${hoursText(uncountedHours)} are unknown, and left out.`]
      : []),
    ...(hasSloChanged ? ["The objective changed in this period. Each request is held to that of its time."] : []),
  ];
}

export function targetText(target: TargetReport, dryRun: boolean): string {
  const cost = costText(target, dryRun, `its peak of ${target.peakReplicas}`);
  return [...objectiveText(target), `In the ${hoursText(target.hours)} that are covered, it ${cost}.`].join(" ");
}

export function limitLines({ limits, late: all }: TargetReport): string[] {
  const rest = limits.reduce((left, { late }) => left - late, all);
  return [
    ...limits.map(
      ({ text, seconds, late }) =>
        `${text} for ${formatDuration(Math.ceil(seconds))}${late > 0 ? `, with ${late} late` : ""}`,
    ),
    ...(rest > 0 ? [`nothing limited it when ${limits.length > 0 ? "the other " : ""}${rest} were late`] : []),
  ];
}

export function spellText(spell: ReportedSpell): string {
  const { from, to, late, requests } = spell;
  return `${timeText(from)}, for ${formatDuration(Math.ceil(to - from))}: ${late} of ${requests} late (${causesText(spell)})`;
}
