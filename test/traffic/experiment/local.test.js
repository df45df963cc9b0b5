import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { rowsOf, startExperiment } from "./support.js";

test("both modes are measured up to a count that one replica cannot serve", { timeout: 90_000 }, async () => {
  const out = scratch();
  const flags = "--vehicles 4,30 --replicas 1 --window 1s --hold 3s --objective 700ms --decision both --json";
  const { exitCode, stdout, stderr } = await fuzzyscale(["experiment", ...flags.split(" "), "--out", out]);
  expect(exitCode, stderr).toBe(0);
  const { complete, steps, verdicts } = JSON.parse(stdout);
  expect(complete).toBe(true);
  expect(verdicts.map(({ decision }) => decision)).toEqual(["inline", "gateway"]);
  expect(steps.map(({ sent }) => sent)).toEqual([4, 30, 4, 30]);
  for (const { vehicles, outcome, marks, roundtrip, invocation, memory } of steps) {
    // A busy machine may hold up the vehicles, and the step must then say so.
    expect(outcome).toBe(marks.includes("generator") ? "unproven" : { 4: "holds", 30: "fails" }[vehicles]);
    // 30 a second into a replica that serves 20: after the 2 s that are not measured, the queue is a second long.
    expect(roundtrip).toBeGreaterThan(vehicles === 30 ? 0.9 : 0.045);
    expect(invocation).toBeGreaterThan(0.045);
    expect(memory).toBeGreaterThan(0);
  }
  expect(rowsOf(out, "steps.csv").map(({ roundtrip }) => Number(roundtrip))).toEqual(
    steps.map(({ roundtrip }) => expect.closeTo(roundtrip, 4)),
  );
  const iterations = rowsOf(out, "iterations.csv").filter(({ decision }) => decision === "gateway");
  expect(iterations.slice(0, 3)).toMatchObject(
    [1, 2, 3].map((n) => ({ iteration: `${n}`, vehicles: "4", scale: "1" })),
  );
  const plots = readdirSync(out).filter((name) => name.endsWith(".svg"));
  expect(plots).toHaveLength(7);
  for (const name of plots) expect(readFileSync(join(out, name), "utf8")).toMatch(/>inline<.*>gateway</s);
});

test("a count is held until the scaler settles, and Ctrl-C keeps what was measured", { timeout: 60_000 }, async () => {
  const [out, temporary] = [scratch(), scratch()];
  const flags = ["--vehicles", "2,3,4,5", "--replicas", "1:2", "--window", "1s", "--out", out];
  const { child, said } = startExperiment(flags, { env: { TMPDIR: temporary } });
  await said(/^2 vehicles, decision inline/m);
  expect(rowsOf(out, "steps.csv")).toHaveLength(1);
  child.kill("SIGINT");
  const { exitCode, stdout, stderr } = await child;
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toContain("Stopped after 1 of 4 steps");
  expect(stdout).toMatch(/^decision +vehicles +roundtrip.*\ninline +2 .*\n\n/);
  const [{ sent, settling }] = rowsOf(out, "steps.csv");
  expect(sent).toBe("6");
  expect(Number(settling)).toBeGreaterThanOrEqual(3);
  expect(existsSync(join(out, "scale-by-iteration.svg"))).toBe(true);
  expect(readdirSync(temporary)).toEqual([]);
});
