import fc from "fast-check";
import { expect, test } from "vitest";
import { ExpositionParser, parseExposition } from "../../../src/adapters/monitors/sample.ts";

const parse = (text) => parseExposition(text, new Set(["a"]), "http://gateway/metrics");

test("comments, blanks, carriage returns and other metrics are passed over, and a timestamp is kept", () => {
  const page = [
    "# HELP a Some text",
    "",
    "a 1.5e+06 1767571200000",
    '  a { x = "1" , y="2", }\t7',
    "a_total 3",
    "b +Inf",
    '{"dotted.name",x="1"} 4',
    "a{} 0",
  ];
  expect(parse(page.join("\r\n"))).toMatchObject([
    { name: "a", labels: {}, value: 1_500_000, stamp: 1767571200000 },
    { name: "a", labels: { x: "1", y: "2" }, value: 7 },
    { name: "a", labels: {}, value: 0 },
  ]);
});

test("a value that is not finite is no sample", () => {
  expect(parse('a NaN\na{x="1"} +Inf\n')).toEqual([]);
});

test("any label value comes back as it was", () => {
  const text = fc.string({ unit: fc.constantFrom('"', "\\", "\n", "n", "}", ",", " ", "#", "é") });
  fc.assert(
    fc.property(text, (value) => {
      const escaped = value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");
      expect(parse(`a{x="${escaped}",y="1"} 2\n`)).toMatchObject([
        { name: "a", labels: { x: value, y: "1" }, value: 2 },
      ]);
    }),
  );
});

test("a page reads the same wherever it is cut into pieces, and a label is found without the others", () => {
  const page = '# x\r\na{xf="no",f="yes"} 1\na{f="no"} 2\na{ f = "yes" } 3\na{f="y\\"es"} 4\na{x="f=",f="yes"} 5';
  fc.assert(
    fc.property(fc.array(fc.nat(page.length), { maxLength: 8 }), (cuts) => {
      const values = [];
      const wants = (_, labelOf) => ["yes", 'y"es'].includes(labelOf("f"));
      const parser = new ExpositionParser("the page", { wants, keep: ({ value }) => values.push(value) });
      const ends = [...cuts.sort((a, b) => a - b), page.length];
      for (const [index, end] of ends.entries()) parser.write(page.slice(ends[index - 1] ?? 0, end));
      parser.end();
      expect(values).toEqual([1, 3, 4, 5]);
    }),
  );
});

test.for(["<!doctype html>", '{"status":"ok"}', "Not Found", "OK", 'a{x="1} 2', 'a{x="1"}', "a 1x"])(
  "%s is refused, with its line number",
  (line) => {
    expect(() => parse(`a 1\n${line}\n`)).toThrow(/metrics: line 2 is not in Prometheus's text format/);
  },
);
