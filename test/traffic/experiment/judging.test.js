import { expect, test } from "vitest";
import { csvFiles, plotFiles, verdictOf } from "../../../src/traffic/experiment/report.ts";
import { hasSettled, iterationsOf, stepOf } from "../../../src/traffic/experiment/step.ts";

/** A reading a second of 100 vehicles on 4 replicas. `at(time)` gives what differs from a calm cluster. */
function readingsOf(seconds, at = () => ({})) {
  return Array.from({ length: seconds + 1 }, (_, time) => {
    const calm = { messages: 100 * time, invocations: 100 * time, invocationSeconds: 3 * time, backlog: 3 };
    const values = { ...calm, cpu: 0.5, memory: null, replicas: 4, ready: 4, shift: 0, roundtrip: 0.1, ...at(time) };
    return { time, application: values.unread ? null : values, controller: values };
  });
}

function judge({ at, late = 0, bottleneck = false, ...measurement } = {}) {
  const totals = {
    sent: 600,
    answered: 600,
    lateShare: late,
    meanLatency: 0.1,
    percentiles: {},
    generator: { bottleneck },
  };
  const rest = { vehicles: 100, inherited: false, measuredFrom: 6, decisionCalls: 0, ...measurement };
  return stepOf({ readings: readingsOf(12, at), totals, ...rest }, 2);
}

test.for([
  ["calm for three windows", 6, () => ({}), true],
  ["calm for less", 5, () => ({}), false],
  ["scaled a window ago", 10, (time) => (time < 8 ? { replicas: 3, ready: 3 } : {}), false],
  ["a replica is starting", 10, () => ({ ready: 3 }), false],
  ["shifting left", 10, (time) => ({ shift: -0.1 * time }), false],
  ["draining", 10, (time) => ({ backlog: 500 - 20 * time }), false],
  ["overloaded, and the scaler has yet to see it", 10, (time) => ({ backlog: 20 * time }), false],
  ["overloaded, and the scaler does no more", 10, (time) => ({ backlog: 20 * time, roundtrip: 3 }), true],
  ["a queue with bursts", 10, (time) => ({ backlog: time % 2 ? 40 : 3 }), true],
])("whether a step has settled: %s", ([, seconds, at, settled]) => {
  expect(hasSettled(readingsOf(seconds, at), { vehicles: 100, window: 2, objective: 2 })).toBe(settled);
});

test.for([
  ["1 % late", { late: 0.01 }, "holds", []],
  ["more", { late: 0.02 }, "fails", []],
  ["in time, but the generator lagged", { bottleneck: true }, "unproven", ["generator"]],
  ["late, and the generator lagged", { late: 1, bottleneck: true }, "unproven", ["generator"]],
  ["late after an inherited backlog", { late: 1, inherited: true }, "unproven", ["inherited"]],
  ["late while a backlog drains", { late: 1, at: (time) => ({ backlog: 500 - 20 * time }) }, "unproven", ["unsettled"]],
  ["in time despite an inherited backlog", { inherited: true }, "holds", ["inherited"]],
  ["in time with a growing backlog", { at: (time) => ({ backlog: 10 * time }) }, "unproven", ["growing"]],
  ["scaled meanwhile", { at: (time) => ({ replicas: time > 9 ? 5 : 4 }) }, "holds", ["unsettled"]],
  ["among other vehicles", { at: (time) => ({ messages: 150 * time }) }, "holds", ["other-traffic"]],
  ["with a page unread", { at: (time) => ({ unread: time === 12 }) }, "holds", ["gaps"]],
])("the outcome of a step: %s", ([, measurement, outcome, marks]) => {
  expect(judge(measurement)).toMatchObject({ outcome, marks });
});

test("only the settled part is measured", () => {
  const step = judge({ at: (time) => (time < 6 ? { cpu: 1, invocationSeconds: 0, replicas: 1 } : {}) });
  expect(step).toMatchObject({ cpu: 0.5, invocation: 0.03, marks: [] });
});

test.for([
  [0, "inline"],
  [590, "gateway"],
  [250, null],
  [null, null],
])("%s calls of the decision function for 600 statuses show the mode %s", ([decisionCalls, decision]) => {
  expect(judge({ decisionCalls }).decision).toBe(decision);
});

test("counters that began again give no invocation time and no mode", () => {
  const step = judge({ at: (time) => (time > 8 ? { invocations: 100 * (time - 2), invocationSeconds: 0 } : {}) });
  expect(step).toMatchObject({ invocation: null, decision: null });
});

test("there is an iteration for each whole window, also for one that was not read", () => {
  const readings = readingsOf(7, (time) => ({ replicas: time })).filter(({ time }) => time < 4 || time > 5);
  expect(iterationsOf(readings, 2).map(({ scale }) => scale)).toEqual([2, null, 6]);
});

test.for([
  ["holds holds fails", 20, 30, "the largest count that holds is 20 vehicles; 30 fails"],
  ["holds holds", 20, null, "every count holds, up to 20 vehicles; the limit lies higher"],
  ["fails fails", null, 10, "no count holds the objective"],
  ["unproven", null, null, "no step proves anything; unproven: 10"],
  ["holds unproven", 10, null, "the largest count that holds is 10 vehicles; the limit was not found; unproven: 20"],
  ["fails holds fails", 20, 30, "the largest count that holds is 20 vehicles; 30 fails; smaller counts that fail: 10"],
])("the verdict on %s", ([outcomes, largest, failsAt, summary]) => {
  const steps = outcomes.split(" ").map((outcome, index) => ({ outcome, vehicles: 10 * (index + 1) }));
  expect(verdictOf({ decision: "inline", steps })).toEqual({ decision: "inline", largest, failsAt, summary });
});

test("an unknown value is an empty field and no point, and an unproven step is a cross", () => {
  const steps = [judge({ bottleneck: true })];
  expect(csvFiles(steps)["steps.csv"]).toContain("inline,100,unproven,0.1,,,0.03,0.5,,4,");
  const plots = plotFiles(steps, 2);
  expect(plots["cpu-by-vehicles.svg"]).toContain("l8 8");
  expect(plots["memory-by-vehicles.svg"]).not.toMatch(/l8 8|h\.01/);
});
