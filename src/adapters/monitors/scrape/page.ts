import { Failure } from "../../../util/errors.ts";
import { type Endpoint, exchangeInPieces } from "../../../util/http-client.ts";
import type { Clock } from "../../../util/time.ts";
import { shownUrl } from "../../../util/url.ts";
import { checkLogin } from "../monitor.ts";
import { NODE_METRICS } from "../node-health.ts";
import { isOwn, PRESET_METRICS, type Selection } from "../presets.ts";
import { ExpositionParser, type Sample } from "../sample.ts";

const SERVICE = "the metrics page";
const STARTED_AT = "process_start_time_seconds";
const OF_NODES: ReadonlySet<string> = new Set(NODE_METRICS);

/** A thousand nodes have 15 series each, and a function 15 for each status. */
const MAX_SERIES = { ofNodes: 15_000, ofTarget: 2000 };

/** What was kept of a page. */
export class Contents {
  /** By the monotonic clock. */
  readonly time: number;
  readonly nodes: Sample[] = [];
  startedAt: number | null = null;
  readonly #url: string;
  /** By the function's name, or under "" where the series name none. */
  readonly #byFunction = new Map<string, Sample[]>();

  constructor(time: number, url: string) {
    this.time = time;
    this.#url = url;
  }

  keep(sample: Sample): void {
    const { name, labels } = sample;
    if (name === STARTED_AT) this.startedAt ??= sample.value;
    else if (OF_NODES.has(name)) {
      if (labels.node && this.nodes.length < MAX_SERIES.ofNodes) this.nodes.push(sample);
    } else {
      const label = PRESET_METRICS.get(name);
      const owner = label ? (labels[label] ?? "") : "";
      const own = this.#byFunction.get(owner);
      if (!own) this.#byFunction.set(owner, [sample]);
      else if (own.length <= MAX_SERIES.ofTarget) own.push(sample);
    }
  }

  of(selection: Selection): Sample[] {
    const { filter, metrics, preset } = selection;
    return (filter?.values ?? [""]).flatMap((owner) => {
      const own = this.#byFunction.get(owner) ?? [];
      if (own.length <= MAX_SERIES.ofTarget)
        return own.filter((one) => metrics.includes(one.name) && isOwn(selection, one));
      throw new Failure(
        `${shownUrl(this.#url)} has more than ${MAX_SERIES.ofTarget} series of ${owner || preset.page}, which is the limit; have it send fewer, or use monitor.type prometheus`,
      );
    });
  }
}

interface Round {
  readonly began: number;
  readonly readers: Set<string>;
  readonly contents: Promise<Contents>;
}

/** A metrics page, fetched once a round however many targets read it. Only their series are kept, as it comes in. */
export class Page {
  readonly #endpoint: Endpoint;
  readonly #interval: number;
  readonly #clock: Clock;
  /** The functions whose series each reader wants. */
  readonly #wanted = new Map<string, readonly string[]>();
  #round: Round | null = null;
  #isAwaited = false;

  constructor(endpoint: Endpoint, interval: number, clock: Clock) {
    this.#endpoint = endpoint;
    this.#interval = interval;
    this.#clock = clock;
  }

  /** A round is over when one of its readers comes back, when a new one comes too late, or after half an interval. */
  read(reader: string, functions: readonly string[], signal: AbortSignal): Promise<Contents> {
    const now = this.#clock.monotonic();
    const isTooLate = functions.length > 0 && !this.#wanted.has(reader) && !this.#isAwaited;
    this.#wanted.set(reader, functions);
    if (!this.#round || isTooLate || this.#round.readers.has(reader) || now - this.#round.began > this.#interval / 2) {
      this.#round = { began: now, readers: new Set(), contents: this.#fetch(signal) };
    }
    this.#round.readers.add(reader);
    return this.#round.contents;
  }

  forget(reader: string): void {
    this.#wanted.delete(reader);
  }

  async #fetch(signal: AbortSignal): Promise<Contents> {
    const { url } = this.#endpoint;
    // A kept connection would stay with one of several processes behind an address, and hide the others' load.
    const headers = { accept: "text/plain; version=0.0.4", connection: "close" };
    this.#isAwaited = true;
    const reply = await exchangeInPieces(SERVICE, this.#endpoint, { headers, signal }).finally(() => {
      this.#isAwaited = false;
    });
    // A page is slow because the request waits its turn, so the values are from the end of the wait.
    const contents = new Contents(this.#clock.monotonic(), url);
    if (reply.status !== 200) {
      reply.close();
      checkLogin(SERVICE, this.#endpoint, reply.status);
      const fix = reply.status >= 500 ? "check that the service behind it runs" : "check the URL's port and path";
      throw new Failure(`${SERVICE} at ${shownUrl(url)} answered HTTP ${reply.status}; ${fix}`);
    }
    const functions = new Set([...this.#wanted.values()].flat());
    const parser = new ExpositionParser(url, {
      wants(name, labelOf) {
        const label = PRESET_METRICS.get(name);
        if (label === undefined) return name === STARTED_AT || OF_NODES.has(name);
        return label === null || functions.has(labelOf(label) ?? "");
      },
      keep: (sample) => contents.keep(sample),
    });
    for await (const piece of reply.pieces) parser.write(piece);
    parser.end();
    return contents;
  }
}
