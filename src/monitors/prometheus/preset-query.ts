import { formatDuration } from "../../support/format.ts";
import { type Assessment, assess, isPresent, UNKNOWN } from "../assess.ts";
import type { Selection } from "../presets.ts";
import { type Sample, total } from "../sample.ts";
import type { Ask, Point } from "./client.ts";
import { duration, samplesAhead, selector } from "./promql.ts";

/** Scrapes tell how well Prometheus covered the window. The other parts are named after their metric. */
type Part = "rate" | "latest" | "level" | "new" | "scrapes";

export const CLOCK_SET_BACK =
  "Prometheus holds samples from its own future, so the load is unknown; correct its clock, and restart it if it goes on refusing samples";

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
    ...(listing ? [arrivals, completions] : []).map((metric) => {
      const series = selector(metric, selection);
      return tagged("new", metric, `sum(${series}) unless sum(${series} offset ${range})`);
    }),
    tagged("scrapes", "resets", `sum(resets(${selector(arrivals, selection)}[${range}]))`),
    tagged("scrapes", "ahead", samplesAhead(window)),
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

/** rate() misses the step from no series to the first calls, which may be all that a sleeping function gets. */
function ratesOf(points: readonly Point[], window: number): Sample[] {
  const born = samplesOf(points, "new").map((sample) => ({ ...sample, value: sample.value / window }));
  return [...born, ...samplesOf(points, "rate").filter(({ name }) => total(born, name) === null)];
}

/** Whether the window was scraped from end to end, with no restart in it. One scrape more or less is jitter. */
function isUnbroken(scrapes: readonly Sample[]): boolean {
  const count = (name: string): number => total(scrapes, name) ?? 0;
  const before = count("inPreviousWindow");
  return before > 0 && count("wasUp") > 0 && count("inWindow") >= before - 1 && count("resets") === 0;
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
  if (total(scrapes, "ahead")) return { traffic: UNKNOWN, notices: [{ about: "rate", text: CLOCK_SET_BACK }] };
  // The latest value may be five minutes old, so being present is not enough.
  if (isPresent(selection.preset, levels) && (total(scrapes, "inWindow") ?? 0) < 2) {
    const text = sparseScrapeNotice(selection, window);
    return { traffic: UNKNOWN, notices: total(scrapes, "wasUp") ? [{ about: "rate", text }] : [] };
  }
  const { traffic, notices } = assess(selection, objective, { rates: ratesOf(points, window), levels }, "Prometheus");
  if (isUnbroken(scrapes)) return { traffic, notices };
  // rate() divides by the whole window, so just after an outage 60 a second reads as 20. Ratios are unharmed.
  const mended = (metric: string, overWindow: number | null): number | null => {
    const latest = total(samplesOf(points, "latest"), metric);
    // A function that was never called has no series to take a rate of.
    if (latest === null) return overWindow === 0 ? 0 : null;
    // If the restart lies between the last two scrapes, both read low.
    if (total(scrapes, "resets") && latest < (overWindow ?? 0)) return null;
    return Math.max(latest, overWindow ?? 0);
  };
  const { arrivals, completions } = selection.preset;
  const [rate, throughput] = [mended(arrivals, traffic.rate), mended(completions, traffic.throughput)];
  return { traffic: { ...traffic, rate, throughput }, notices };
}
