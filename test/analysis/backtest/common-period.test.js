import { expect, test } from "vitest";
import { commonSplit } from "../../../src/analysis/backtest/common-period.ts";
import { withoutLongGaps } from "../../../src/analysis/backtest/load.ts";
import { traceOf } from "./support.js";

const HOUR = 3600;
const NOW = 100 * HOUR;

/** By the minute, in each span of hours. The rate is the number of the hour. */
function hours(...spans) {
  const times = Float64Array.from(
    spans.flatMap(([from, to]) => [...traceOf(Array((to - from) * 60), 60, from * HOUR).times]),
  );
  return { times, rates: times.map((time) => Math.floor(time / HOUR)), step: 60 };
}

function partsOf(traces, period = {}, isMonitored = true) {
  const sources = traces.map((trace) => ({ trace, isMonitored }));
  return sources.map(commonSplit(sources, { history: Infinity, ...period }, NOW));
}

const spanOf = ({ scored: { times, step } }) => [times[0] / HOUR, (times.at(-1) + step) / HOUR];

test.for([true, false])("histories of different lengths are scored on the same times (monitored: %s)", (monitored) => {
  const spans = (traces, period) => partsOf(traces, period, monitored).map((parts) => spanOf(parts).join());
  expect(spans([hours([80, 100]), hours([84, 100])])).toEqual(["90,100", "90,100"]);
  expect(spans([hours([80, 100]), hours([98, 100])])).toEqual(["98,100", "98,100"]);
  expect(spans([hours([84, 100]), hours([80, 99.5])], { from: { back: Infinity } })).toEqual(["84,99.5", "84,99.5"]);
});

test("before its history begins, a target has its mean rate, and one without any is idle", () => {
  const [old, young, none] = partsOf([hours([80, 100]), hours([98, 100]), hours()], { from: { back: 10 * HOUR } });
  expect([young.scored.times, none.scored.times]).toEqual([old.scored.times, old.scored.times]);
  expect([old.filled, young.filled, none.filled]).toEqual([0, 8 * HOUR, 10 * HOUR]);
  expect([young.scored.rates[0], young.scored.rates.at(-1), Math.max(...none.scored.rates)]).toEqual([98.5, 99, 0]);
});

test("one target's long gap does not shift it against the others, and a gap of all is left out of all", () => {
  const parts = partsOf([hours([80, 85], [88, 100]), hours([80, 85], [90, 100])], { from: { back: Infinity } });
  const [a, b] = parts.map(({ scored }) => withoutLongGaps(scored));
  expect(b.trace.times).toEqual(a.trace.times);
  expect(b.trace.rates.slice(7 * 60)).toEqual(a.trace.rates.slice(7 * 60));
  expect([a.skipped.values, parts[1].filled]).toEqual([[3 * HOUR], 2 * HOUR]);
});

test("a target that the monitor has lost sight of does not pull the replay into the past", () => {
  expect(partsOf([hours([80, 100]), hours([80, 84])]).map((parts) => spanOf(parts).join())).toEqual([
    "90,100",
    "90,100",
  ]);
});

test("files of different dates keep their own times", () => {
  expect(partsOf([hours([10, 14]), hours([50, 52])], {}, false).map((parts) => spanOf(parts).join())).toEqual([
    "12,14",
    "51,52",
  ]);
});
