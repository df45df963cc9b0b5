import { formatDuration } from "../../support/format.ts";
import { type Assessment, assess, isPresent, UNKNOWN } from "../assess.ts";
import type { Selection } from "../presets.ts";
import { type Sample, total } from "../sample.ts";
import type { Ask, Point } from "./client.ts";
import { duration, selector } from "./promql.ts";

/** Rates, latest rates and levels are named after their metric. Scrapes tell how well Prometheus covered the window. */
type Part = "rate" | "latest" | "level" | "scrapes";

/** Everything that a reading needs, as one query. Two labels tell the parts of the answer apart. */
function presetQuery(selection: Selection, window: number): string {
  const range = duration(window);
  const tagged = (part: Part, name: string, promql: string): string =>
    `label_replace(label_replace(${promql}, "part", "${part}", "", ""), "name", "${name}", "", "")`;
  const { listing, arrivals, completions } = selection.preset;
  const witnesses = (listing ? [listing, arrivals] : [arrivals]).map((metric) => selector(metric, selection));
  const scrapes = (name: string, measure: (series: string) => string): string =>
    tagged("scrapes", name, witnesses.map(measure).join(" or "));
  return [
    ...selection.counters.map((metric) =>
      tagged("rate", metric, `sum by (code, le) (rate(${selector(metric, selection)}[${range}]))`),
    ),
    ...[arrivals, completions].map((metric) =>
      tagged("latest", metric, `sum(irate(${selector(metric, selection)}[${range}]))`),
    ),
    ...selection.levels.map((metric) => tagged("level", metric, `sum(${selector(metric, selection)})`)),
    scrapes("inWindow", (series) => `max(count_over_time(${series}[${range}]))`),
    scrapes("inPreviousWindow", (series) => `max(count_over_time(${series}[${range}] offset ${range}))`),
    scrapes("wasUp", (series) => `count(${series} offset ${range})`),
  ].join(" or ");
}

function samplesOf(points: readonly Point[], part: Part): Sample[] {
  return points
    .filter(({ labels, value }) => labels.part === part && Number.isFinite(value))
    .map(({ labels, value }) => ({ name: labels.name ?? "", labels, value }));
}

/** Whether scrapes ran when the window began and through all of it. Where its edges fall can cost one sample. */
function isUnbroken(scrapes: readonly Sample[]): boolean {
  const before = total(scrapes, "inPreviousWindow");
  return Boolean(before && total(scrapes, "wasUp") && (total(scrapes, "inWindow") ?? 0) >= before - 1);
}

/** The arrival rate as `readPreset` finds it: zero while the function is listed but has never been called. */
export function arrivalRateQuery(selection: Selection, window: number): string {
  const { listing, arrivals } = selection.preset;
  const range = duration(window);
  const rate = `sum(rate(${selector(arrivals, selection)}[${range}]))`;
  if (!listing) return rate;
  return `${rate} or (0 * count(count_over_time(${selector(listing, selection)}[${range}]) > 1) unless count(${selector(arrivals, selection)}))`;
}

export function sparseScrapeNotice({ preset }: Selection, window: number): string {
  return `Prometheus has fewer than two samples of ${preset.page} in the window of ${formatDuration(window)}, so the load is unknown; set its scrape_interval to ${duration(window / 4)} or less, or lengthen window, and check that its clock is steady`;
}

export async function readPreset(
  ask: Ask,
  selection: Selection,
  objective: number,
  window: number,
): Promise<Assessment> {
  const { points } = await ask({ promql: presetQuery(selection, window), title: "the preset's query" });
  const levels = samplesOf(points, "level");
  const scrapes = samplesOf(points, "scrapes");
  // The latest value may be five minutes old, so being present is not enough.
  if (isPresent(selection.preset, levels) && (total(scrapes, "inWindow") ?? 0) < 2) {
    const text = sparseScrapeNotice(selection, window);
    return { traffic: UNKNOWN, notices: total(scrapes, "wasUp") ? [{ about: "rate", text }] : [] };
  }
  const { traffic, notices } = assess(selection, objective, { rates: samplesOf(points, "rate"), levels }, "Prometheus");
  if (isUnbroken(scrapes)) return { traffic, notices };
  // rate() divides by the whole window, so just after an outage 60 a second reads as 20. Ratios are unharmed.
  const mended = (metric: string, overWindow: number | null): number | null => {
    const latest = total(samplesOf(points, "latest"), metric);
    return latest === null ? null : Math.max(latest, overWindow ?? 0);
  };
  const { arrivals, completions } = selection.preset;
  const [rate, throughput] = [mended(arrivals, traffic.rate), mended(completions, traffic.throughput)];
  return { traffic: { ...traffic, rate, throughput }, notices };
}
