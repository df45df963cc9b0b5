// A target's samples in Prometheus, put back into the scrapes that they came from.
import { CounterWindow, type Coverage, type Figures } from "../counter-window.ts";
import type { Scrape } from "../cross-check.ts";
import type { Selection } from "../presets.ts";
import { parseNumber, type Sample } from "../sample.ts";
import type { Series } from "./client.ts";

/** These tell apart the series of one page. */
const OWN_LABELS = ["__name__", "code", "outcome", "le", "method", "protocol"];
/** Seconds. Some collectors stamp each series of a scrape by itself. */
const SAME_MOMENT = 0.05;

function inOrder(byTime: ReadonlyMap<number, Sample[]>): Scrape[] {
  const scrapes: { time: number; samples: Sample[] }[] = [];
  for (const [time, samples] of [...byTime].sort(([a], [b]) => a - b)) {
    const last = scrapes.at(-1);
    if (last && time - last.time < SAME_MOMENT) last.samples.push(...samples);
    else scrapes.push({ time, samples });
  }
  return scrapes;
}

/** Each page's scrapes, oldest first. A page is named by the labels that all series have, such as job and instance. */
export function scrapesByPage(
  { filter }: Selection,
  all: readonly Series[],
  since: (page: string) => number = () => -Infinity,
): Map<string, Scrape[]> {
  const naming = Object.keys(all[0]?.labels ?? {})
    .filter((key) => !OWN_LABELS.includes(key) && key !== filter?.label && all.every(({ labels }) => key in labels))
    .sort();
  const pages = new Map<string, Map<number, Sample[]>>();
  for (const { labels, values } of all) {
    const page = naming.map((key) => labels[key]).join("\n");
    const byTime = pages.get(page) ?? new Map<number, Sample[]>();
    pages.set(page, byTime);
    const [id, name, first] = [Object.values(labels).join("\n"), labels.__name__ ?? "", since(page)];
    for (const [time, text] of values) {
      if (time < first) continue;
      const samples = byTime.get(time) ?? [];
      byTime.set(time, samples);
      const value = parseNumber(text);
      if (Number.isFinite(value)) samples.push({ id, name, labels, value });
    }
  }
  return new Map(Array.from(pages, ([page, byTime]) => [page, inOrder(byTime)]));
}

/** Pages are scraped out of step. One whose samples reach within so many of its steps of an end was there at that end. */
const OUT_OF_STEP = 1.2;

interface PageFigures extends Figures, Coverage {}

/** Each page counts for the part of the window in which it was there, so that one which replaces another adds nothing. */
function combined(pages: readonly PageFigures[], window: number): Figures {
  const end = Math.max(...pages.map(({ last }) => last));
  const start = Math.max(end - window, Math.min(...pages.map(({ first }) => first)));
  const lives = pages
    .map((page) => {
      const reach = OUT_OF_STEP * page.step;
      return {
        page,
        from: page.first - start <= reach ? start : page.first,
        to: end - page.last <= reach ? end : page.last,
      };
    })
    .filter(({ from, to }) => to > from)
    .sort((a, b) => a.from - b.from);
  let [covered, reached] = [0, start];
  for (const { from, to } of lives) {
    covered += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  const [objective = null, ...others] = new Set(lives.map(({ page }) => page.countedAt));
  return {
    rates: lives.flatMap(({ page, from, to }) =>
      (page.rates ?? []).map((sample) => ({ ...sample, value: (sample.value * (to - from)) / covered })),
    ),
    counts: null,
    pileUp: lives.reduce((sum, { page, from, to }) => sum + (page.pileUp * (to - from)) / covered, 0),
    span: Math.max(...lives.map(({ page }) => page.span)),
    levels: lives.flatMap(({ page, to }) => (to === end ? page.levels : [])),
    countedAt: others.length === 0 ? objective : null,
    contradiction: null,
  };
}

/** A scrape has failed where two lie more than so many steps apart. */
const MISSED = 1.5;

/** All the pages that have a target's series, such as those of two gateways. */
export class Pages {
  readonly #selection: Selection;
  readonly #window: number;
  readonly #windows = new Map<string, CounterWindow>();

  constructor(selection: Selection, window: number) {
    this.#selection = selection;
    this.#window = window;
  }

  lastScrapeOf(page: string): number {
    return this.#windows.get(page)?.coverage?.last ?? -Infinity;
  }

  add(page: string, scrape: Scrape): void {
    const counters = this.#windows.get(page) ?? new CounterWindow(this.#selection, this.#window);
    this.#windows.set(page, counters);
    const { last = 0, step = 0 } = counters.coverage ?? {};
    if (step > 0 && scrape.time - last > MISSED * step) counters.noteFailure();
    counters.add(scrape);
  }

  /** Drops the pages that are gone, and what was read before the server's clock was set back. */
  prune(now: number): void {
    for (const page of this.#windows.keys()) {
      const age = now - this.lastScrapeOf(page);
      if (age < -this.#window || age > 2 * this.#window) this.#windows.delete(page);
    }
  }

  /** The figures, with the coverage of the page that was scraped last. Null if none was within the window. */
  at(now: number): { readonly figures: Figures; readonly coverage: Coverage } | null {
    const pages = [...this.#windows.values()]
      .flatMap((counters) => {
        const { coverage, isInDoubt } = counters;
        return coverage && now - coverage.last < this.#window
          ? [{ ...counters.figures(), ...coverage, isInDoubt }]
          : [];
      })
      .sort((a, b) => b.last - a.last);
    const [newest] = pages;
    if (!newest) return null;
    const rated = pages.filter(({ rates }) => rates !== null);
    const decisive = pages.find(({ contradiction }) => contradiction) ?? pages.find(({ isInDoubt }) => isInDoubt);
    const figures = decisive ?? (rated.length > 1 ? combined(rated, this.#window) : (rated[0] ?? newest));
    return {
      figures: pages.length > 1 ? { ...figures, counts: null } : figures,
      coverage: decisive ?? rated[0] ?? newest,
    };
  }
}
