import { expect, test } from "vitest";
import { aligned, clip, widthOf, wrap } from "../../src/util/terminal.ts";

test("a terminal is filled to its width, or to 80 if it states none, and a pipe has no limit", () => {
  expect([{ isTTY: true, columns: 132 }, { isTTY: true, columns: 0 }, {}].map(widthOf)).toEqual([132, 80, Infinity]);
});

test("columns line up by what shows, where a character is wide or has a combining accent", () => {
  const names = ["東京", "cafe\u0301", "a"];
  expect(aligned(names.map((name) => [name, "1"]))).toEqual(["東京  1", "cafe\u0301  1", "a     1"]);
  expect(clip("東京都庁", 5)).toBe("東京…");
});

test("a table that is too wide clips its names and keeps its figures", () => {
  expect(aligned([["a-function-with-a-long-name", "12.5"]], 22)).toEqual(["a-function-with…  12.5"]);
});

test("wrapping parts no figure from its unit, and breaks no word", () => {
  const lines = wrap("it took 250 ms at http://gateway.local:8080", 16, "> ");
  expect(lines.map((line) => line.trim())).toEqual(["> it took", "250 ms at", "http://gateway.local:8080"]);
});
