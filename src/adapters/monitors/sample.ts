import { Failure } from "../../util/errors.ts";
import { shownUrl } from "../../util/url.ts";

/** One series and a value of it. */
export interface Sample {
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
  const series = named(samples, name);
  return series.length === 0 ? null : series.reduce((sum, { value }) => sum + value, 0);
}

// A line starts with a metric's name, or with a brace if the name needs quotes.
const START = /^(?:([a-zA-Z_:][\w:]*)(?=[ \t]*\{|[ \t]+(?:[-+.\d]|nan|inf))|\{[ \t]*"[^"]*"[ \t]*[,}])/i;
const LABEL = /[ \t]*([a-zA-Z_]\w*|"[^"]*")[ \t]*=[ \t]*"((?:[^"\\]|\\.)*)"[ \t]*,?/y;
const VALUE = /^[ \t]*(\S+)(?:[ \t]+([-+.\de]+))?/;

const unescapeLabel = (text: string): string =>
  text.replace(/\\([\\"n])/g, (_, escaped: string) => (escaped === "n" ? "\n" : escaped));

/** The sample in what follows a metric's name, or null if that is malformed. */
function parseSample(name: string, text: string): Sample | null {
  const labels: Record<string, string> = {};
  let rest = text.trimStart();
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
  const stamp = parseNumber(stampText);
  return Number.isFinite(stamp) ? { name, labels, value, stamp } : { name, labels, value };
}

/**
 * The finite samples of the `wanted` metrics on a page in Prometheus's text format.
 * Most of a gateway's page is about other things, and of those lines only the start is looked at.
 */
export function parseExposition(text: string, wanted: ReadonlySet<string>, url: string): Sample[] {
  const samples: Sample[] = [];
  for (const [index, padded] of text.split("\n").entries()) {
    const line = padded.trim();
    if (line === "" || line.startsWith("#")) continue;
    const start = START.exec(line);
    const name = start?.[1] ?? "";
    if (start && !wanted.has(name)) continue;
    const sample = start && parseSample(name, line.slice(name.length));
    // The line stays out of the message, since a wrong URL may lead to a page that holds secrets.
    if (!sample) {
      throw new Failure(
        `${shownUrl(url)}: line ${index + 1} is not in Prometheus's text format; the URL must be that of a metrics page, such as /metrics or /appmetrics`,
      );
    }
    if (Number.isFinite(sample.value)) samples.push(sample);
  }
  return samples;
}
