import { join } from "node:path";
import { createMutex } from "../../../util/async.ts";
import { Failure } from "../../../util/errors.ts";
import { type Endpoint, exchange } from "../../../util/http-client.ts";
import { type Clock, SYSTEM_CLOCK } from "../../../util/time.ts";
import { shownUrl } from "../../../util/url.ts";
import { absence, assess, isPresent, UNKNOWN } from "../assess.ts";
import type { Monitor, MonitorContext, MonitoredTarget, Reading } from "../monitor.ts";
import { checkLogin } from "../monitor.ts";
import { NODE_METRICS, type NodeHealth, nodesIn } from "../node-health.ts";
import { candidatesOf, PRESET_METRICS, type Selection, statedPreset } from "../presets.ts";
import { parseExposition, type Sample, total } from "../sample.ts";
import { CounterWindow } from "./counter-window.ts";
import { RateHistory } from "./rate-history.ts";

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

export interface Scrape {
  /** By the monotonic clock. */
  readonly time: number;
  readonly samples: readonly Sample[];
}

interface Round {
  readonly began: number;
  readonly readers: Set<string>;
  readonly scrape: Promise<Scrape>;
}

const SERVICE = "the metrics page";
const WANTED: ReadonlySet<string> = new Set([...PRESET_METRICS, ...NODE_METRICS]);

/** A metrics page, fetched once a round however many targets read it. */
export class Page {
  readonly #endpoint: Endpoint;
  readonly #interval: number;
  readonly #clock: Clock;
  #round: Round | null = null;

  constructor(endpoint: Endpoint, interval: number, clock: Clock) {
    this.#endpoint = endpoint;
    this.#interval = interval;
    this.#clock = clock;
  }

  /** A round is over when one of its readers comes back, or after half an interval. */
  read(reader: string, signal: AbortSignal): Promise<Scrape> {
    const now = this.#clock.monotonic();
    if (!this.#round || this.#round.readers.has(reader) || now - this.#round.began > this.#interval / 2) {
      this.#round = { began: now, readers: new Set(), scrape: this.#fetch(signal) };
    }
    this.#round.readers.add(reader);
    return this.#round.scrape;
  }

  async #fetch(signal: AbortSignal): Promise<Scrape> {
    const { url } = this.#endpoint;
    const headers = { accept: "text/plain; version=0.0.4" };
    const { status, text } = await exchange(SERVICE, this.#endpoint, { headers, signal });
    // A page is slow because the request waits its turn, so the values are from the end of the wait.
    const time = this.#clock.monotonic();
    checkLogin(SERVICE, this.#endpoint, status);
    if (status !== 200) {
      const fix = status >= 500 ? "check that the service behind it runs" : "check the URL's port and path";
      throw new Failure(`${SERVICE} at ${shownUrl(url)} answered HTTP ${status}; ${fix}`);
    }
    return { time, samples: parseExposition(text, WANTED, url) };
  }
}

/** The reader of the nodes, which no target can be named like. */
const NODES = "/nodes";

/** What is kept of a target between two reads. */
interface TargetState {
  readonly counters: CounterWindow;
  readonly freshness: Freshness;
  readonly history: RateHistory;
  /** The preset and the page that filled `counters`. */
  source: string | null;
  /** The objective that the page counts lateness at, and the first scrape that showed it. */
  objective: { readonly seconds: number | null; readonly since: number };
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

/** Escaping a leading dot as well keeps a target named ".." inside the state directory. */
function directoryName(target: string): string {
  return encodeURIComponent(target).replace(/^\./, "%2E");
}

function select(samples: readonly Sample[], metrics: readonly string[], { filter }: Selection): Sample[] {
  return samples.filter(
    ({ name, labels }) => (!filter || filter.values.includes(labels[filter.label] ?? "")) && metrics.includes(name),
  );
}

/** Reads metrics pages itself, and keeps the history that Prometheus would have kept. */
export function createScrapeMonitor(monitor: Endpoint, context: MonitorContext, clock: Clock = SYSTEM_CLOCK): Monitor {
  const { window, interval, stateDirectory, namespace } = context;
  const pages = new Map<string, Page>();
  const states = new Map<string, TargetState>();
  const nodesFreshness = new Freshness();
  // One history is read at a time, so that memory does not grow with the number of targets.
  const inTurn = createMutex();

  const stateOf = (name: string): TargetState =>
    getOrCreate(states, name, () => ({
      counters: new CounterWindow(window, interval),
      freshness: new Freshness(),
      history: new RateHistory(join(stateDirectory, "history", directoryName(name)), Math.max(window, interval), clock),
      source: null,
      objective: { seconds: null, since: 0 },
    }));
  const pageAt = (url: string): Page =>
    getOrCreate(pages, url, () => new Page(endpointOf(monitor, url), interval, clock));

  async function nodes(targets: readonly MonitoredTarget[], signal: AbortSignal): Promise<NodeHealth[]> {
    const url = targets.find(({ metrics }) => statedPreset(metrics)?.hasNodes)?.metrics.url ?? monitor.url;
    const { time, samples } = await pageAt(url).read(NODES, signal);
    const ofNodes = samples.filter(({ labels }) => labels.node);
    return nodesFreshness.ageOf(ofNodes, time) > window ? [] : nodesIn(ofNodes);
  }

  async function read(target: MonitoredTarget, signal: AbortSignal): Promise<Reading> {
    const url = target.metrics.url ?? monitor.url;
    const { time, samples } = await pageAt(url).read(target.name, signal);

    const candidates = candidatesOf(target, namespace);
    const selection = candidates.find((one) => isPresent(one.preset, select(samples, one.levels, one)));
    const state = stateOf(target.name);
    const { counters, freshness, history } = state;
    if (!selection) {
      // After a page without the target, its counters' whole past would look like sudden growth.
      counters.clear();
      return { ...UNKNOWN, span: 0, notices: [absence(candidates, shownUrl(url)).text, ...history.notices] };
    }
    const levels = select(samples, selection.levels, selection);
    // A reload may name another page, whose totals have nothing to do with the last ones.
    const source = `${selection.preset.arrivals} ${url}`;
    if (state.source !== source) counters.clear();
    state.source = source;
    const age = freshness.ageOf(levels, time);
    if (age > window) {
      counters.clear();
      const notice = `the samples at ${shownUrl(url)} keep their timestamp, so the load is unknown; check whatever feeds that page`;
      return { ...UNKNOWN, span: 0, notices: [notice] };
    }
    if (age === 0) counters.add(time, select(samples, selection.counters, selection));
    const { rates, span, from } = counters.rates();
    const seconds = total(levels, selection.preset.lateness?.objective);
    if (seconds !== state.objective.seconds) state.objective = { seconds, since: time };
    const counted =
      rates && seconds !== null && state.objective.since <= from ? { objective: seconds, growth: rates } : null;
    const { traffic, notices } = assess(selection, target.slo.latency, { rates, levels, counted }, shownUrl(url));

    // A rate over a small part of the window is noisier, and would inflate the deviation and the maximum.
    if (traffic.rate !== null && span >= window - interval) history.record(traffic.rate);
    return { ...traffic, span, notices: [...notices.map(({ text }) => text), ...history.notices] };
  }

  return {
    read,
    nodes,
    calibrate: ({ name }, seconds, signal) => inTurn(() => stateOf(name).history.calibrate(seconds, signal)),
    history: ({ name }, range, signal) => inTurn(() => stateOf(name).history.trace(range, signal)),
    forget(name) {
      const { history } = stateOf(name);
      states.delete(name);
      return history.remove();
    },
    async close() {
      const saves = Array.from(states.values(), ({ history }) => history.save());
      // One failure must not end the process while the others still write.
      await Promise.allSettled(saves);
      await Promise.all(saves);
    },
  };
}
