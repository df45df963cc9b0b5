import { Failure } from "../../../util/errors.ts";
import { type Endpoint, exchange } from "../../../util/http-client.ts";
import type { Clock } from "../../../util/time.ts";
import { checkLogin } from "../login.ts";
import { NODE_METRICS } from "../node-health.ts";
import { PRESET_METRICS } from "../presets.ts";
import type { Sample } from "../sample.ts";
import { parseExposition } from "./exposition.ts";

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
      throw new Failure(`${SERVICE} at ${url} answered HTTP ${status}; ${fix}`);
    }
    return { time, samples: parseExposition(text, WANTED, url) };
  }
}
