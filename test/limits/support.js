import { Readable } from "node:stream";
import fc from "fast-check";
import { FcdReader } from "../../src/traffic/fcd/reader.ts";
import { scratchFile } from "../support/files.js";

export const TARGET = { name: "app", slo: { latency: 2 }, replicas: { max: 8 } };

export const times = (length, textOf) => Array.from({ length }, (_, index) => textOf(index)).join("");

export const readFcd = (text) => Readable.from(new FcdReader(scratchFile("fcd.xml", text)).timesteps()).toArray();

const SPLINTERS = [
  ..."\0\n\r\t \"'\\,;:.-+*/&#<>=[]{}!|%e09é\ufeff\u00a0",
  ...["", "1e999", "-1", "0x10", "NaN", "null", "__proto__", "9".repeat(12), "9".repeat(400)],
];

/** `text` with a few stretches cut out, replaced or doubled: near enough to the truth to get deep into a parser. */
export function damaged(text, mostEdits = 3) {
  const edit = fc.tuple(fc.noBias(fc.nat(text.length)), fc.nat(6), fc.option(fc.noBias(fc.constantFrom(...SPLINTERS))));
  const apply = (sofar, [at, length, splinter]) =>
    sofar.slice(0, at) + (splinter ?? sofar.slice(at, at + length).repeat(2)) + sofar.slice(at + length);
  return fc.array(edit, { minLength: 1, maxLength: mostEdits }).map((edits) => edits.reduce(apply, text));
}

const ODD_VALUES = [null, true, "", "7", [], {}, [[]], -1, 0, 0.5, 1e-300, 1e9, 1e12, 2 ** 53 - 1, 1e308, undefined];

function pathsIn(value) {
  if (typeof value !== "object" || value === null) return [];
  // Of a long list, the first few stand for all.
  const entries = Object.entries(value).slice(0, Array.isArray(value) ? 2 : undefined);
  return entries.flatMap(([key, child]) => [[key], ...pathsIn(child).map((path) => [key, ...path])]);
}

/** The JSON of `value`, with one field made odd or left out. */
export function withOddField(value) {
  return fc.noBias(fc.tuple(fc.constantFrom(...pathsIn(value)), fc.constantFrom(...ODD_VALUES))).map(([path, odd]) => {
    const copy = structuredClone(value);
    path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = odd;
    return JSON.stringify(copy);
  });
}

export function numbersIn(value) {
  if (typeof value === "number") return [value];
  if (typeof value !== "object" || value === null) return [];
  return (value instanceof Map ? [...value.values()] : Object.values(value)).flatMap(numbersIn);
}
