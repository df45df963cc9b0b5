import fc from "fast-check";
import { expect, test } from "vitest";
import { linearScale, lineChart, logScale } from "../../src/util/line-chart.ts";

const chart = (ys, name = "a") =>
  lineChart({
    title: name,
    x: { label: "x" },
    y: { label: "y" },
    lines: [{ name, points: ys.map((y, x) => ({ x, y })) }],
  });
const labels = ({ ticks }) => ticks.map(({ label }) => label);

test("ticks are round numbers", () => {
  expect(labels(linearScale([0, 0.58]))).toEqual(["0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6"]);
  expect(labels(logScale([0.3, 420]))).toEqual(["0.1", "1", "10", "100", "1000"]);
});

test("every value lies within its axis", () => {
  const amounts = fc.array(fc.integer({ min: 1, max: 1e9 }), { minLength: 1 });
  fc.assert(
    fc.property(amounts, fc.integer({ min: -9, max: 3 }), (counts, power) => {
      const values = counts.map((count) => count * 10 ** power);
      for (const scale of [linearScale(values), logScale(values)])
        for (const value of values) expect(Math.abs(scale.at(value) - 0.5)).toBeLessThan(0.50001);
    }),
  );
});

test("the axis turns logarithmic only when a few values dwarf the rest", () => {
  expect(chart([1, 2, 3, 5000])).toContain("log scale");
  expect(chart([1, 2, 3, 5])).not.toContain("log scale");
  expect(chart([0, 2, 3, 5000])).not.toContain("log scale");
});

test("an unknown value leaves a gap", () => {
  expect(chart([1, 2, null, 3, 4])).toMatch(/d="M[\d. ]+L[\d. ]+M[\d. ]+L/);
});

test.for([[[]], [[null]], [[0, 0]], [[7]]])("%j still makes a chart", ([ys]) => {
  expect(chart(ys)).not.toMatch(/NaN|Infinity|undefined/);
});

test("names stay text", () => {
  expect(chart([1], "<script>&\u0000")).toContain(">&#60;script&#62;&#38; </text>");
});
