import { expect } from "vitest";
import { fuzzyscale } from "../../support/cli.js";

/** Runs `simulate` with the words of `line`, and then `more` as they are. */
export const simulate = (line, ...more) => fuzzyscale(["simulate", ...line.split(" ").filter(Boolean), ...more]);

export async function report(line, ...more) {
  const { exitCode, stdout, stderr } = await simulate(line, ...more, "--json");
  expect(exitCode, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** The message of a run that must be refused as bad input. */
export async function refusal(line, ...more) {
  const { exitCode, stdout, stderr } = await simulate(line, ...more, "--json");
  expect({ exitCode, stdout }, stderr).toEqual({ exitCode: 2, stdout: "" });
  return stderr;
}

export function expectNear(value, exact, share = 0.03) {
  expect(Math.abs(value / exact - 1), `${value} against ${exact}`).toBeLessThan(share);
}
