// A target's last hours as observations, from which its model learns what a replica can do.
import type { TargetObservation } from "../../../core/observation.ts";
import { type Assessment, assess, UNKNOWN } from "../assess.ts";
import type { MonitoredTarget, TimeRange, Value } from "../monitor.ts";
import { REPLICA_GAUGES, type Selection } from "../presets.ts";
import { parseNumber } from "../sample.ts";
import { type Client, duration, expand, type Series, selector, selectorOfAll } from "./client.ts";
import { checkedValue, queriesOf, severalSeries, titleOf, usesPreset, withCustom } from "./custom-queries.ts";
import { Pages, scrapesByPage } from "./pages.ts";

/** Seconds that each observation covers. */
const SPAN = 60;
/** Seconds. The gateway counts replicas that are still starting, and a backlog outlasts the count that caused it. */
const SETTLING = 60;
/** Seconds by which the scrapes at the ends of a span may lie further apart than that, or closer. */
const MAX_SKEW = 3;

const TITLE = "the query for the past traffic";

type AskRange = (promql: string, title?: string) => Promise<readonly Series[]>;

/** The count, where one gauge has had it and no other all through a span and the settling before it. */
function readyQuery(selections: readonly Selection[]): string {
  const range = duration(SPAN + SETTLING);
  const earlier: string[] = [];
  return selections
    .map((selection) => {
      const gauge = selector(REPLICA_GAUGES.get(selection.preset) ?? "", selection);
      const steady = `min(min_over_time(${gauge}[${range}])) == max(max_over_time(${gauge}[${range}]))`;
      const query = [`${steady} and count(${gauge}) and count(${gauge} offset ${range})`, ...earlier].join(" unless ");
      earlier.push(`count(count_over_time(${gauge}[${range}]))`);
      return `(${query})`;
    })
    .join(" or ");
}

const byTime = (series: Series | undefined): Map<number, number> =>
  new Map(series?.values.map(([time, text]) => [time, parseNumber(text)]));

/** The counters at the end of each span go through the same checks as scrapes do. */
async function presetSpans(
  ask: AskRange,
  target: MonitoredTarget,
  selection: Selection,
): Promise<Map<number, Assessment>> {
  // Without scrapes, Prometheus repeats the last values for five minutes.
  const scrapedAt = byTime((await ask(`max(timestamp(${selector(selection.preset.arrivals, selection)}))`))[0]);
  if (scrapedAt.size === 0) return new Map();
  const isWhole = (time: number): boolean =>
    Math.abs((scrapedAt.get(time) ?? Number.NaN) - (scrapedAt.get(time - SPAN) ?? Number.NaN) - SPAN) <= MAX_SKEW;
  const byPage = scrapesByPage(selection, await ask(selectorOfAll(selection)));
  const scrapes = [...byPage].flatMap(([page, all]) => all.map((scrape) => ({ page, scrape })));
  scrapes.sort((a, b) => a.scrape.time - b.scrape.time);
  const pages = new Pages(selection, SPAN);
  const spans = new Map<number, Assessment>();
  for (const [index, { page, scrape }] of scrapes.entries()) {
    pages.add(page, scrape);
    if (scrapes[index + 1]?.scrape.time === scrape.time) continue;
    const figures = pages.at(scrape.time)?.figures;
    if (figures?.rates && isWhole(scrape.time))
      spans.set(scrape.time, assess(target, selection, figures, "Prometheus"));
  }
  return spans;
}

export interface PastQuestion {
  readonly target: MonitoredTarget;
  /** Where its traffic may be, and where its replicas may be counted, each with the best first. */
  readonly candidates: readonly Selection[];
  readonly counting: readonly Selection[];
  readonly range: TimeRange;
}

/** Oldest first. It takes one range query for the replicas, two for each candidate, and one for each custom query. */
export async function pastTraffic(client: Client, question: PastQuestion): Promise<TargetObservation[]> {
  const { target, candidates, counting, range } = question;
  const [from, to] = [Math.ceil(range.from / SPAN) * SPAN, Math.floor(range.to / SPAN) * SPAN];
  if (to <= from) return [];
  const ask: AskRange = (promql, title = TITLE) => client.range({ promql, title, from, to, step: SPAN });

  const counts = [...byTime((await ask(readyQuery(counting)))[0])].filter(
    ([, ready]) => Number.isInteger(ready) && ready > 0,
  );
  if (counts.length === 0) return [];
  const presets: Map<number, Assessment>[] = [];
  for (const selection of usesPreset(target) ? candidates : []) presets.push(await presetSpans(ask, target, selection));
  const custom: [Value, Map<number, number>][] = [];
  for (const [name, promql] of queriesOf(target)) {
    const all = await ask(expand(promql, SPAN), titleOf(name));
    // A series whose labels changed over time comes as several that do not overlap.
    const values = new Map(all.flatMap((series) => [...byTime(series)]));
    if (values.size < all.reduce((sum, series) => sum + series.values.length, 0)) throw severalSeries(name);
    custom.push([name, values]);
  }

  return counts.flatMap(([time, ready]) => {
    const preset = presets.find((spans) => spans.has(time))?.get(time) ?? { traffic: UNKNOWN, notices: [] };
    const own = custom.map(([name, values]) => checkedValue(name, values.get(time)));
    const { notices: _, slowCalls: __, counters: ___, ...traffic } = withCustom(preset, own, SPAN);
    return traffic.rate === null ? [] : [{ ...traffic, ready }];
  });
}
