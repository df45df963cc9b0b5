import { expect, onTestFinished, test, vi } from "vitest";
import { printPlan, roundPrinter } from "../../src/cli/commands/demo.ts";
import { setsOf } from "../../src/core/calibration.ts";

/** Returns what gives the lines that a terminal of 80 columns has got. */
function terminal() {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const { columns } = process.stderr;
  process.stderr.columns = 80;
  onTestFinished(() => {
    write.mockRestore();
    process.stderr.columns = columns;
  });
  return () => write.mock.calls.join("").split("\n");
}

const proposal = { kind: "fuzzy", rate: 53.9, replicas: 3, sets: setsOf({ median: 50, stddev: 30 }) };
const decision = { replicas: 3, proposal, guards: [], traffic: { rate: 53.9, meanLatency: 0.2 } };
const PLAN = { replayed: 86400, duration: 120, peak: 120 };

test("on 80 columns a plain change takes one line, and a longer reason folds between words", () => {
  const [shown, printRound] = [terminal(), roundPrinter(["fuzzy"])];
  printRound(7, "fuzzy", { decision, replicas: 2, ready: 2 });
  const guards = [{ code: "recent-need", after: 3 }];
  printRound(8, "fuzzy", { decision: { ...decision, guards }, replicas: 4, ready: 4 });
  printPlan(PLAN, "generated traffic", ["fuzzy"]);
  const lines = shown();
  expect(lines[0]).toBe("   7 s    54/s  ██▒····· 3     200 ms  average load calls for 3 replicas");
  expect(lines[2]).toMatch(/^ +keeping 3, as needed a moment ago$/);
  expect(lines.filter(({ length }) => length > 80)).toEqual([]);
});

test("two policies have a bar each, and a change says whose it is", () => {
  const [shown, printRound] = [terminal(), roundPrinter(["predictive", "fuzzy"])];
  printRound(6, "fuzzy", { decision, replicas: 2, ready: 2 });
  printRound(7, "predictive", { decision: { ...decision, replicas: 5 }, replicas: 5, ready: 5 });
  printRound(8, "fuzzy", { decision, replicas: 4, ready: 3 });
  printPlan(PLAN, "generated traffic", ["predictive", "fuzzy"]);
  expect(shown().filter((line) => line.includes("/s"))).toEqual([
    expect.stringMatching(/^ {3}6 s {4}54\/s {14}██▒····· 3 {2}fuzzy: /),
    expect.stringMatching(/^ {3}8 s {4}54\/s {2}█████··· 5 {2}███····· 3 {2}fuzzy: /),
  ]);
  expect(shown().filter(({ length }) => length > 80)).toEqual([]);
});
