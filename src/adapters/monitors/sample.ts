import { Failure } from "../../util/errors.ts";
import { shownUrl } from "../../util/url.ts";

/** One series and a value of it. */
export interface Sample {
  /** The same for each value of the series. */
  readonly id: string;
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly value: number;
  /** The timestamp that a page gave it, if any. */
  readonly stamp?: number;
}

/** A number as Prometheus writes it. `Number` alone takes "+Inf" for NaN, "" for 0 and "0b11" for 3. */
export function parseNumber(text: string): number {
  return /^\s*($|0[box])/i.test(text) ? Number.NaN : Number(text.replace(/^([+-]?)inf$/i, "$1Infinity"));
}

export function named(samples: readonly Sample[], name: string | undefined): Sample[] {
  return samples.filter((sample) => sample.name === name);
}

/** The sum of a metric's series, or null if it has none. */
export function total(samples: readonly Sample[], name: string | undefined): number | null {
  let sum: number | null = null;
  for (const sample of samples) if (sample.name === name) sum = (sum ?? 0) + sample.value;
  return sum;
}

// A line starts with a metric's name, or with a brace if the name needs quotes.
const START = /^(?:([a-zA-Z_:][\w:]*)(?=[ \t]*\{|[ \t]+(?:[-+.\d]|nan|inf))|\{[ \t]*"[^"]*"[ \t]*[,}])/i;
const LABEL = /[ \t]*([a-zA-Z_]\w*|"[^"]*")[ \t]*=[ \t]*"((?:[^"\\]|\\.)*)"[ \t]*,?/y;
const VALUE = /^[ \t]*(\S+)(?:[ \t]+([-+.\de]+))?/;

const unescapeLabel = (text: string): string =>
  !text.includes("\\") ? text : text.replace(/\\([\\"n])/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));

/** The sample on a line that starts with this metric's name, or null if the rest is malformed. */
function parseSample(nameLength: number, line: string): Sample | null {
  const name = line.slice(0, nameLength);
  const labels: Record<string, string> = {};
  let rest = line.slice(nameLength).trimStart();
  if (rest.startsWith("{")) {
    let position = 1;
    LABEL.lastIndex = position;
    for (let label = LABEL.exec(rest); label; label = LABEL.exec(rest)) {
      labels[label[1] ?? ""] = unescapeLabel(label[2] ?? "");
      position = LABEL.lastIndex;
    }
    rest = rest.slice(position).trimStart();
    if (!rest.startsWith("}")) return null;
    rest = rest.slice(1);
  }
  const [, valueText = "", stampText = ""] = VALUE.exec(rest) ?? [];
  const value = parseNumber(valueText);
  if (Number.isNaN(value) && valueText.toLowerCase() !== "nan") return null;
  const [id, stamp] = [line.slice(0, line.length - rest.length).trimEnd(), parseNumber(stampText)];
  return Number.isFinite(stamp) ? { id, name, labels, value, stamp } : { id, name, labels, value };
}

/** One label's value, without the cost of the others where it is written in the usual way. */
function labelIn(line: string, nameLength: number, label: string): string | undefined {
  const at = line.indexOf(`${label}="`, nameLength);
  const start = at + label.length + 2;
  const value = at > 0 && "{,".includes(line.charAt(at - 1)) ? line.slice(start, line.indexOf('"', start)) : null;
  return value === null || value.includes("\\") ? parseSample(nameLength, line)?.labels[label] : value;
}

/** Characters. What follows on a line is passed over. */
const MAX_LINE_LENGTH = 64 * 1024;

export interface SampleSink {
  wants(metric: string, labelOf: (label: string) => string | undefined): boolean;
  /** Gets each finite sample that is wanted. */
  keep(sample: Sample): void;
}

/**
 * Reads a page in Prometheus's text format, piece by piece. Most of a gateway's page is about other things, and of
 * those lines only the start is looked at.
 */
export class ExpositionParser {
  readonly #url: string;
  readonly #sink: SampleSink;
  #unfinished = "";
  #lines = 0;

  constructor(url: string, sink: SampleSink) {
    this.#url = url;
    this.#sink = sink;
  }

  write(piece: string): void {
    let start = 0;
    for (let end = piece.indexOf("\n"); end >= 0; end = piece.indexOf("\n", start)) {
      this.#readLine(this.#unfinished + piece.slice(start, end));
      this.#unfinished = "";
      start = end + 1;
    }
    if (this.#unfinished.length < MAX_LINE_LENGTH) this.#unfinished += piece.slice(start);
  }

  end(): void {
    this.write("\n");
  }

  #readLine(padded: string): void {
    this.#lines++;
    const line = padded.slice(0, MAX_LINE_LENGTH).trim();
    if (line === "" || line.startsWith("#")) return;
    const start = START.exec(line);
    const name = start?.[1] ?? "";
    if (start && !this.#sink.wants(name, (label) => labelIn(line, name.length, label))) return;
    // A part of a string keeps the whole of it in memory, and a copy does not.
    const sample = start && parseSample(name.length, Buffer.from(line).toString());
    // The line stays out of the message, since a wrong URL may lead to a page that holds secrets.
    if (!sample) {
      throw new Failure(
        `${shownUrl(this.#url)}: line ${this.#lines} is not in Prometheus's text format; the URL must be that of a metrics page, such as /metrics or /appmetrics`,
      );
    }
    if (Number.isFinite(sample.value)) this.#sink.keep(sample);
  }
}

/** The finite samples of the `wanted` metrics on a page. */
export function parseExposition(text: string, wanted: ReadonlySet<string>, url: string): Sample[] {
  const samples: Sample[] = [];
  const parser = new ExpositionParser(url, { wants: (name) => wanted.has(name), keep: (one) => samples.push(one) });
  parser.write(text);
  parser.end();
  return samples;
}
