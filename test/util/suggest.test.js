import { expect, test } from "vitest";
import { didYouMean } from "../../src/util/suggest.ts";

const KNOWN = ["run", "pin", "simulate", "backtest", "dryRun", "min", "max", "replicas", "replica"];

test.each([
  ["simualte", "simulate"],
  ["bakctets", "backtest"],
  ["rnu", "run"],
  ["dry_run", "dryRun"],
  ["MAX", "max"],
  ["sim", "simulate"],
  ["replicass", "replicas"],
])("%s is taken for %s", (word, meant) => {
  expect(didYouMean(word, KNOWN)).toBe(`; did you mean "${meant}"?`);
});

test.each(["", "x", "up", "kubernetes", "a".repeat(1e6)])("a word that is close to none gets no guess (%#)", (word) => {
  expect(didYouMean(word, KNOWN)).toBe("");
});
