import { expect, onTestFinished, test, vi } from "vitest";
import { printPlan, printRound } from "../../src/cli/commands/demo.ts";
import { setsOf } from "../../src/core/calibration.ts";

test("on 80 columns a plain change takes one line, and a longer reason folds between words", () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const { columns } = process.stderr;
  process.stderr.columns = 80;
  onTestFinished(() => {
    write.mockRestore();
    process.stderr.columns = columns;
  });
  const proposal = { kind: "fuzzy", rate: 53.9, replicas: 3, sets: setsOf({ median: 50, stddev: 30 }) };
  const decision = { replicas: 3, proposal, guards: [], traffic: { rate: 53.9, meanLatency: 0.2 } };
  printRound(7, { decision, replicas: 2, ready: 2 });
  printRound(8, { decision: { ...decision, guards: [{ code: "recent-need", after: 3 }] }, replicas: 4, ready: 4 });
  printPlan({ replayed: 86400, duration: 120, peak: 120 }, "generated traffic", "fuzzy");
  const lines = write.mock.calls.join("").split("\n");
  expect(lines[0]).toBe("   7 s    54/s  ██▒····· 3     200 ms  average load calls for 3 replicas");
  expect(lines[2]).toMatch(/^ +keeping 3, as needed a moment ago$/);
  expect(lines.filter(({ length }) => length > 80)).toEqual([]);
});
