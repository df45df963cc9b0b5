import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect } from "vitest";
import { fuzzyscale, stderrOf } from "../../support/cli.js";

export const rowsOf = (directory, name) => parse(readFileSync(join(directory, name)), { columns: true });

/** Starts an experiment. `said(pattern)` resolves once its stderr matches. */
export function startExperiment(flags, options) {
  const child = fuzzyscale(["experiment", ...flags], options);
  const shown = stderrOf(child);
  return { child, said: (pattern) => expect.poll(shown, { timeout: 25_000 }).toMatch(pattern) };
}
