import { formatDuration } from "../../../util/format.ts";
import { type Assessment, absence, assess, isPresent, UNKNOWN } from "../assess.ts";
import type { Candidates, Selection } from "../presets.ts";
import { type Sample, total } from "../sample.ts";
import type { Ask, Point, Query } from "./client.ts";
import { duration, samplesAhead, selector } from "./client.ts";

/**
 * Scrapes tell how well Prometheus covered the window, and a candidate how many samples of another page it has there.
 * The other parts are named after their metric.
 */
type Part = "rate" | "latest" | "level" | "new" | "scrapes" | "steady" | "growth" | "candidate";

export const CLOCK_SET_BACK =
  "Prometheus holds samples from its own future, so the load is unknown; correct its clock, and restart it if it goes on refusing samples";

/** Seconds for which Prometheus takes a series' last sample for its present value. */
const LOOKBACK = 300;

/** The series that show that a page has the target. */
export function presenceSeries(selection: Selection): string[] {
  const { listing, arrivals } = selection.preset;
  return (listing ? [listing, arrivals] : [arrivals]).map((metric) => selector(metric, selection));
}

/** The gauge's value, if every scrape of the window had it and it never changed. */
function steadyValue(metric: string, selection: Selection, range: string): string {
  const over = (outer: string, inner: string, name: string): string =>
    `${outer}(${inner}_over_time(${selector(name, selection)}[${range}]))`;
  const isWhole = `${over("sum", "count", metric)} == ${over("sum", "count", selection.preset.arrivals)}`;
  return `${over("min", "min", metric)} == ${over("max", "max", metric)} and ${isWhole}`;
}

/** The samples that a page has of the target in the window. It has no value if the last scrape lacked the target. */
function sampleCount(selection: Selection, range: string): string {
  return presenceSeries(selection)
    .map((series) => `(max(count_over_time(${series}[${range}])) or vector(0)) and count(${series})`)
    .join(" or ");
}

/** Everything that a reading needs, as one query. Two labels tell the parts of the answer apart. */
function presetQuery(selection: Selection, candidates: Candidates, window: number): Query {
  const range = duration(window);
  const tagged = (part: Part, name: string, promql: string): string =>
    `label_replace(label_replace(${promql}, "part", "${part}", "", ""), "name", "${name}", "", "")`;
  const { listing, arrivals, completions, lateness } = selection.preset;
  const scrapes = (name: string, measure: (series: string) => string): string =>
    tagged("scrapes", name, presenceSeries(selection).map(measure).join(" or "));
  // A series is new only if a scrape at the window's start lacked it. After an outage, its whole past would pass for new.
  const firstCalls = (metric: string, listed: string): string => {
    const series = selector(metric, selection);
    const wasScraped = `count(${listed} offset ${range}) and count(count_over_time(${listed}[${range}] offset ${range}))`;
    return tagged("new", metric, `(sum(${series}) unless sum(${series} offset ${range})) and ${wasScraped}`);
  };
  const older = [
    ...selection.counters.map((metric) =>
      tagged("rate", metric, `sum by (code, outcome, le) (rate(${selector(metric, selection)}[${range}]))`),
    ),
    ...[arrivals, completions].map((metric) =>
      tagged("latest", metric, `sum(irate(${selector(metric, selection)}[${range}]))`),
    ),
    ...selection.levels.map((metric) => tagged("level", metric, `sum(${selector(metric, selection)})`)),
    ...(listing ? [arrivals, completions].map((metric) => firstCalls(metric, selector(listing, selection))) : []),
    ...(lateness ? [tagged("steady", lateness.objective, steadyValue(lateness.objective, selection, range))] : []),
    // Unlike rate(), delta() stretches a counter that starts from zero as far as any other, so the ratio is exact.
    ...(lateness ? [lateness.late, completions] : []).map((metric) =>
      tagged("growth", metric, `sum(delta(${selector(metric, selection)}[${range}]))`),
    ),
    ...(candidates.length > 1
      ? candidates.map((one) => tagged("candidate", one.preset.arrivals, sampleCount(one, range)))
      : []),
    tagged("scrapes", "resets", `sum(resets(${selector(arrivals, selection)}[${range}]))`),
    scrapes("inWindow", (series) => `max(count_over_time(${series}[${range}]))`),
    scrapes("inPreviousWindow", (series) => `max(count_over_time(${series}[${range}] offset ${range}))`),
    scrapes("wasUp", (series) => `count(${series} offset ${range})`),
  ].join(" or ");
  return {
    promql: `${older} or ${tagged("scrapes", "ahead", samplesAhead(window))}`,
    older,
    title: "the preset's query",
  };
}

function samplesOf(points: readonly Point[], part: Part): Sample[] {
  return points
    .filter(({ labels, value }) => labels.part === part && Number.isFinite(value))
    .map(({ labels, value }) => ({ name: labels.name ?? "", labels, value }));
}

/** rate() misses the step from no series to the first calls, which may be all that a sleeping function gets. */
function ratesOf(points: readonly Point[], window: number): Sample[] {
  const firstCalls = samplesOf(points, "new").map((sample) => ({ ...sample, value: sample.value / window }));
  return [...firstCalls, ...samplesOf(points, "rate").filter(({ name }) => total(firstCalls, name) === null)];
}

/** Whether the window was scraped from end to end, with no restart in it. One scrape more or less is jitter. */
function isUnbroken(scrapes: readonly Sample[]): boolean {
  const count = (name: string): number => total(scrapes, name) ?? 0;
  const before = count("inPreviousWindow");
  return before > 0 && count("wasUp") > 0 && count("inWindow") >= before - 1 && count("resets") === 0;
}

/** Zero while the function is listed but has never been called. */
function arrivalRateOf(selection: Selection, window: number): string {
  const { listing, arrivals } = selection.preset;
  const range = duration(window);
  const rate = `sum(rate(${selector(arrivals, selection)}[${range}]))`;
  if (!listing) return rate;
  return `${rate} or (0 * count(count_over_time(${selector(listing, selection)}[${range}]) > 1) unless count(${selector(arrivals, selection)}))`;
}

/**
 * The arrival rate as `readPreset` finds it. The choice between the candidates is made for each moment, so a history
 * that the gateway began and the router continued is one history.
 */
export function arrivalRateQuery(candidates: Candidates, window: number): string {
  return candidates.map((selection) => arrivalRateOf(selection, window)).join(" or ");
}

export function sparseScrapeNotice({ preset }: Selection, window: number): string {
  return `Prometheus has fewer than two samples of ${preset.page} in the window of ${formatDuration(window)}, so the load is unknown; set its scrape_interval to ${duration(window / 4)} or less, or lengthen window, and check that its clock is steady`;
}

/** Three samples in one of the last windows show that the scrapes have stopped, and do not lie too far apart. */
async function whyFewSamples(ask: Ask, selection: Selection, window: number): Promise<string> {
  const lately = `[${duration(Math.ceil(LOOKBACK + 3 * window))}:${duration(Math.ceil(window / 2))}]`;
  const promql = presenceSeries(selection)
    .map((series) => `max(max_over_time(count_over_time(${series}[${duration(window)}])${lately}))`)
    .join(" or ");
  const { points } = await ask({ promql, title: "the query for the last scrapes" });
  if ((points[0]?.value ?? 0) < 3) return sparseScrapeNotice(selection, window);
  return `Prometheus has a gap in its samples of ${selection.preset.page}, as after a restart, so the load is unknown; if this lasts, check that the page is still scraped and that the server's clock is steady`;
}

/** The first candidate that gives a rate, or else the first that Prometheus has at all. */
function bestOf(candidates: Candidates, points: readonly Point[]): Selection | undefined {
  const counts = samplesOf(points, "candidate");
  const having = (min: number): Selection | undefined =>
    candidates.find(({ preset }) => (total(counts, preset.arrivals) ?? -1) >= min);
  return having(2) ?? having(0);
}

export interface PresetQuestion {
  readonly candidates: Candidates;
  /** The index of the one that is likely to be the best. A wrong guess costs a second request. */
  readonly likely: number;
  readonly objective: number;
  readonly window: number;
}

/** `chosen` is the index of the candidate that was read. */
export async function readPreset(ask: Ask, question: PresetQuestion): Promise<Assessment & { chosen: number }> {
  const { candidates, likely, window } = question;
  const guess = candidates[likely] ?? candidates[0];
  const first = await ask(presetQuery(guess, candidates, window));
  const selection = bestOf(candidates, first.points) ?? guess;
  const { points } = selection === guess ? first : await ask(presetQuery(selection, candidates, window));
  return { ...(await assessPoints(ask, selection, points, question)), chosen: candidates.indexOf(selection) };
}

async function assessPoints(
  ask: Ask,
  selection: Selection,
  points: readonly Point[],
  { candidates, objective, window }: PresetQuestion,
): Promise<Assessment> {
  const levels = samplesOf(points, "level");
  const scrapes = samplesOf(points, "scrapes");
  if (total(scrapes, "ahead")) return { traffic: UNKNOWN, notices: [{ about: "rate", text: CLOCK_SET_BACK }] };
  if (!isPresent(selection.preset, levels)) return { traffic: UNKNOWN, notices: [absence(candidates, "Prometheus")] };
  // The latest value may be five minutes old, so being present is not enough.
  if ((total(scrapes, "inWindow") ?? 0) < 2) {
    if (!total(scrapes, "wasUp")) return { traffic: UNKNOWN, notices: [] };
    return { traffic: UNKNOWN, notices: [{ about: "rate", text: await whyFewSamples(ask, selection, window) }] };
  }
  // A router that restarts counts nothing as late until it is told the objective again, maybe between two scrapes.
  const [steady] = total(scrapes, "resets") ? [] : samplesOf(points, "steady");
  const counted = steady && { objective: steady.value, growth: samplesOf(points, "growth") };
  const figures = { rates: ratesOf(points, window), levels, counted };
  const { traffic, notices } = assess(selection, objective, figures, "Prometheus");
  if (isUnbroken(scrapes)) return { traffic, notices };
  // rate() divides by the whole window, so just after an outage 60 a second reads as 20. Ratios are unharmed.
  const corrected = (metric: string, overWindow: number | null): number | null => {
    const latest = total(samplesOf(points, "latest"), metric);
    // A function that was never called has no series to take a rate of.
    if (latest === null) return overWindow === 0 ? 0 : null;
    // If the restart lies between the last two scrapes, both read low.
    if (total(scrapes, "resets") && latest < (overWindow ?? 0)) return null;
    return Math.max(latest, overWindow ?? 0);
  };
  const { arrivals, completions } = selection.preset;
  const [rate, throughput] = [corrected(arrivals, traffic.rate), corrected(completions, traffic.throughput)];
  return { traffic: { ...traffic, rate, throughput }, notices };
}
