// Reads the presets' samples as Prometheus holds them, for many targets in one query, and takes the rates here. So both
// monitors go through the same checks, and no server's own idea of rate() matters.
import { batched } from "../../../util/async.ts";
import { formatDuration } from "../../../util/format.ts";
import { type Assessment, absence, assess, isPresent, UNKNOWN } from "../assess.ts";
import type { MonitorContext, MonitoredTarget } from "../monitor.ts";
import { Namespaces } from "../namespaces.ts";
import { candidatesOf, isOwn, type Preset, type Selection, sourceKey } from "../presets.ts";
import { type Client, duration, presenceSeries, type Series, selectorOfAll } from "./client.ts";
import { Pages, scrapesByPage } from "./pages.ts";

/** A server, and the time by its clock. */
export interface Moment {
  readonly client: Client;
  readonly now: number;
}

interface Question extends Moment {
  readonly selection: Selection;
}

/** A reply of about half a megabyte. */
const TARGETS_PER_QUERY = 50;
/** A whole window, and the scrape before it. */
const WINDOWS_ASKED = 1.5;
/** Seconds for which Prometheus takes a series' last sample for its present value. */
const LOOKBACK = 300;
/** A page may have gone if its last scrape lies back so many of its steps. */
const OVERDUE = 2;

export function sparseScrapeNotice({ preset }: Selection, window: number): string {
  return `Prometheus has fewer than two samples of ${preset.page} in the window of ${formatDuration(window)}, so the load is unknown; set its scrape_interval to ${duration(window / 4)} or less, or lengthen window, and check that its clock is steady`;
}

function gapNotice({ preset }: Selection): string {
  return `Prometheus has a gap in its samples of ${preset.page}, as after a restart, so the load is unknown; if this lasts, check that the page is still scraped and that the server's clock is steady`;
}

type Questions = readonly [Question, ...Question[]];

/** One selection for all the questions, which are about one preset. */
function together([{ selection }, ...others]: Questions): Selection {
  const { filter } = selection;
  const more = others.flatMap((other) => other.selection.filter?.values ?? []);
  return { ...selection, filter: filter && { ...filter, values: [...new Set([...filter.values, ...more])] } };
}

function byFunction<Item extends Pick<Series, "labels">>(
  { filter }: Selection,
  items: readonly Item[],
): (own: Selection) => Item[] {
  const groups = new Map<string | undefined, Item[]>();
  for (const item of items) {
    const owner = filter ? item.labels[filter.label] : undefined;
    if (!groups.get(owner)?.push(item)) groups.set(owner, [item]);
  }
  return (own) => (own.filter?.values ?? [undefined]).flatMap((owner) => groups.get(owner) ?? []);
}

async function askForSamples(questions: Questions, window: number): Promise<(own: Selection) => Series[]> {
  const [{ client, now }, all] = [questions[0], together(questions)];
  const promql = `${selectorOfAll(all)}[${duration(WINDOWS_ASKED * window)}]`;
  return byFunction(all, await client.series({ promql, title: "the preset's query", time: now }));
}

/**
 * The most scrapes that one of the last windows had of a target: -1 if it came only in this one, and null if the last
 * scrape lacked it.
 */
async function askForScrapes(questions: Questions, window: number): Promise<(own: Selection) => number | null> {
  const [{ client, now }, all] = [questions[0], together(questions)];
  const range = duration(window);
  const lately = `[${duration(Math.ceil(LOOKBACK + 3 * window))}:${duration(Math.ceil(window / 2))}]`;
  const counts = presenceSeries(all).map((series) => {
    const most = `(max_over_time(count_over_time(${series}[${range}])${lately}) or 0 * ${series})`;
    return `max by (${all.filter?.label ?? ""}) ((${most} and ${series} and ${series} offset ${range}) or 0 * ${series} - 1)`;
  });
  const { points } = await client.ask({
    promql: counts.join(" or "),
    title: "the query for the last scrapes",
    time: now,
  });
  const pointsOf = byFunction(all, points);
  return (own) => (pointsOf(own).length === 0 ? null : Math.max(...pointsOf(own).map(({ value }) => value)));
}

/** Asks once for all the targets of a preset that are read together. */
function perPreset<Answer>(
  ask: (questions: Questions) => Promise<(own: Selection) => Answer>,
): (question: Question) => Promise<Answer> {
  const batches = new Map<Preset, (question: Question) => Promise<(own: Selection) => Answer>>();
  return async (question) => {
    const { selection } = question;
    const batch = batches.get(selection.preset) ?? batched(ask, TARGETS_PER_QUERY);
    batches.set(selection.preset, batch);
    return (await batch(question))(selection);
  };
}

/** The series with the names of their metrics, as `Namespaces` takes them. */
const withNames = (all: readonly Pick<Series, "labels">[]) =>
  all.map(({ labels }) => ({ name: labels.__name__ ?? "", labels }));

export class PresetReader {
  readonly namespaces = new Namespaces();
  readonly #context: Pick<MonitorContext, "window" | "namespace">;
  readonly #samplesOf: (question: Question) => Promise<Series[]>;
  readonly #scrapesOf: (question: Question) => Promise<number | null>;
  /** For each target and preset, the pages and the `sourceKey` of what they were filled with. */
  readonly #states = new Map<string, Map<Preset, { readonly key: string; readonly pages: Pages }>>();

  constructor(context: Pick<MonitorContext, "window" | "namespace">) {
    this.#context = context;
    this.#samplesOf = perPreset((questions) => askForSamples(questions, context.window));
    this.#scrapesOf = perPreset((questions) => askForScrapes(questions, context.window));
  }

  forget(name: string): void {
    this.#states.delete(name);
  }

  /** From the first candidate that gives a rate, or else from the first that Prometheus has at all. */
  async read(target: MonitoredTarget, moment: Moment): Promise<Assessment> {
    const { window, namespace } = this.#context;
    const candidates = candidatesOf(target, namespace);
    const tried: { selection: Selection; assessment?: Assessment }[] = [];
    for (const candidate of candidates) {
      const all = await this.#samplesOf({ ...moment, selection: candidate });
      const selection = this.namespaces.own(candidate, withNames(all));
      const own = all.filter((series) => isOwn(selection, series));
      const found = this.#update(target.name, selection, own, moment.now);
      if (!found || !isPresent(selection.preset, found.figures.levels)) {
        tried.push({ selection });
        continue;
      }
      const { last, step } = found.coverage;
      const assessment = assess(target, selection, found.figures, "Prometheus");
      if (step > 0 && moment.now - last <= OVERDUE * step) return assessment;
      tried.push(step > 0 || found.figures.contradiction ? { selection, assessment } : { selection });
    }
    for (const { selection, assessment } of tried) {
      const scrapes = await this.#scrapesOf({ ...moment, selection });
      if (scrapes === null) continue;
      if (assessment) return assessment;
      if (scrapes < 0) return { traffic: UNKNOWN, notices: [] };
      // Three samples in one of the last windows show that the scrapes have stopped, and do not lie too far apart.
      const text = scrapes < 3 ? sparseScrapeNotice(selection, window) : gapNotice(selection);
      return { traffic: UNKNOWN, notices: [{ about: "rate", text }] };
    }
    return { traffic: UNKNOWN, notices: [absence(candidates, "Prometheus")] };
  }

  #update(name: string, selection: Selection, series: readonly Series[], now: number): ReturnType<Pages["at"]> {
    const states = this.#states.get(name) ?? new Map<Preset, { key: string; pages: Pages }>();
    const key = sourceKey(selection);
    const known = states.get(selection.preset);
    const pages = known?.key === key ? known.pages : new Pages(selection, this.#context.window);
    this.#states.set(name, states.set(selection.preset, { key, pages }));
    pages.prune(now);
    for (const [page, scrapes] of scrapesByPage(selection, series, (one) => pages.lastScrapeOf(one))) {
      // Through remote write, the series of a scrape may come in one by one. If they are gone, the next will show it.
      if ((scrapes.at(-1)?.samples.length ?? 0) < (scrapes.at(-2)?.samples.length ?? 0)) scrapes.pop();
      for (const scrape of scrapes) pages.add(page, scrape);
    }
    return pages.at(now);
  }
}
