import type { Endpoint } from "../../../util/http-client.ts";
import { type Clock, SYSTEM_CLOCK } from "../../../util/time.ts";
import { shownUrl } from "../../../util/url.ts";
import { absence, assess, isPresent, UNKNOWN } from "../assess.ts";
import { CounterWindow } from "../counter-window.ts";
import { longestGapOf, type Monitor, type MonitorContext, type MonitoredTarget, type Reading } from "../monitor.ts";
import { Namespaces } from "../namespaces.ts";
import { type NodeHealth, nodesIn } from "../node-health.ts";
import { type Candidates, candidatesOf, isOwn, type Selection, sourceKey, statedPreset } from "../presets.ts";
import type { Sample } from "../sample.ts";
import { Histories } from "./histories.ts";
import { type Contents, Page } from "./page.ts";

/**
 * Tells a page that has stopped, as behind a cache or a relay, from counters that have nothing to count. It goes by
 * whether the page's timestamps move and not by their date, since either clock may be wrong.
 */
class Freshness {
  #stamp: number | null = null;
  #movedAt = 0;

  /** The seconds for which the samples have been the same ones. 0 if they have no timestamps. */
  ageOf(samples: readonly Sample[], time: number): number {
    const stamp = samples.reduce((newest, sample) => Math.max(newest, sample.stamp ?? -Infinity), -Infinity);
    if (stamp === -Infinity || stamp !== this.#stamp) this.#movedAt = time;
    this.#stamp = stamp;
    return time - this.#movedAt;
  }
}

/** The reader of the nodes, which no target can be named like. */
const NODES = "/nodes";

/** What is kept of a target between two reads. */
interface TargetState {
  readonly freshness: Freshness;
  /** With the page and the `sourceKey` of what filled them. */
  source: { readonly key: string; readonly counters: CounterWindow } | null;
}

function getOrCreate<Value>(map: Map<string, Value>, key: string, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}

/** The monitor's credentials are for its own host, and not for every page that a target names. */
function endpointOf(monitor: Endpoint, url: string): Endpoint {
  const originOf = (address: string): string => (URL.canParse(address) ? new URL(address).origin : address);
  return originOf(url) === originOf(monitor.url) ? { ...monitor, url } : { url };
}

/** Reads metrics pages itself, and keeps the history that Prometheus would have kept. */
export function createScrapeMonitor(monitor: Endpoint, context: MonitorContext, clock: Clock = SYSTEM_CLOCK): Monitor {
  const { window, interval, namespace } = context;
  const pages = new Map<string, Page>();
  const states = new Map<string, TargetState>();
  const namespaces = new Namespaces();
  const nodesFreshness = new Freshness();
  const histories = new Histories(context, clock);

  const stateOf = (name: string): TargetState =>
    getOrCreate(states, name, () => ({ freshness: new Freshness(), source: null }));
  const pageAt = (url: string): Page =>
    getOrCreate(pages, url, () => new Page(endpointOf(monitor, url), interval, clock));

  async function nodes(targets: readonly MonitoredTarget[], signal: AbortSignal): Promise<NodeHealth[]> {
    const url = targets.find(({ metrics }) => statedPreset(metrics)?.hasNodes)?.metrics.url ?? monitor.url;
    const { time, nodes: ofNodes } = await pageAt(url).read(NODES, [], signal);
    return nodesFreshness.ageOf(ofNodes, time) > window ? [] : nodesIn(ofNodes);
  }

  /** The first candidate that the page has, with its samples. */
  function find(candidates: Candidates, contents: Contents): { selection: Selection; samples: Sample[] } | null {
    for (const candidate of candidates) {
      const all = contents.of(candidate);
      const selection = namespaces.own(candidate, all);
      const samples = all.filter((sample) => isOwn(selection, sample));
      if (isPresent(selection.preset, samples)) return { selection, samples };
    }
    return null;
  }

  async function read(target: MonitoredTarget, signal: AbortSignal): Promise<Reading> {
    const url = target.metrics.url ?? monitor.url;
    const candidates = candidatesOf(target, namespace);
    const contents = await pageAt(url)
      .read(target.name, candidates[0].filter?.values ?? [], signal)
      .catch((error: unknown) => {
        states.get(target.name)?.source?.counters.noteFailure();
        throw error;
      });
    const state = stateOf(target.name);
    const { freshness } = state;
    const found = find(candidates, contents);
    if (!found) {
      // After a page without the target, its counters' whole past would look like sudden growth.
      state.source?.counters.clear();
      return {
        ...UNKNOWN,
        notices: [absence(candidates, shownUrl(url)).text, ...histories.record(target.name, UNKNOWN)],
      };
    }
    const { selection, samples } = found;
    // A reload may name another page, whose totals have nothing to do with the last ones.
    const key = `${sourceKey(selection)} ${url}`;
    if (state.source?.key !== key)
      state.source = { key, counters: new CounterWindow(selection, window, longestGapOf(context)) };
    const { counters } = state.source;
    const { time, startedAt } = contents;
    const age = freshness.ageOf(samples, time);
    if (age > window) {
      counters.clear();
      const notice = `the samples at ${shownUrl(url)} keep their timestamp, so the load is unknown; check whatever feeds that page`;
      return { ...UNKNOWN, notices: [notice] };
    }
    if (age === 0) counters.add({ time, samples, startedAt });
    const { traffic, notices } = assess(target, selection, counters.figures(), shownUrl(url));
    return { ...traffic, notices: [...notices.map(({ text }) => text), ...histories.record(target.name, traffic)] };
  }

  return {
    read,
    nodes,
    calibrate: ({ name }, seconds, signal) => histories.calibrate(name, seconds, signal),
    history: ({ name }, range, signal) => histories.trace(name, range, signal),
    forget(name) {
      states.delete(name);
      for (const page of pages.values()) page.forget(name);
      return histories.forget(name);
    },
    close: () => histories.save(),
  };
}
