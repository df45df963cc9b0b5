import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { configSchema } from "../../../src/config/config.ts";
import { configText } from "../../../src/setup/init/config-text.ts";
import { objectiveFor } from "../../../src/setup/init/objective.ts";
import { propose } from "../../../src/setup/init/proposal.ts";

const BOUNDS = [0.005, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** `calls` is { seconds: count }. */
function seen(calls) {
  const within = (bound) =>
    Object.entries(calls).reduce((sum, [seconds, count]) => sum + count * (seconds <= bound), 0);
  const buckets = BOUNDS.map((bound) => ({ bound, within: within(bound) }));
  return { preset: "openfaas", span: null, latencies: { calls: within(Infinity), buckets } };
}

test.for([
  ["one slow call in a hundred is let pass", { 0.2: 990, 4: 10 }, 0.5, false],
  ["more are not", { 0.2: 980, 0.9: 20 }, 2.5, false],
  ["quick calls get the floor", { 0.001: 500 }, 0.1, false],
  ["nothing lies above the last bucket", { 8: 500 }, 10, false],
  ["calls past the last bucket give a guess", { 30: 500 }, 10, true],
  ["few calls give a guess", { 0.2: 5 }, 0.5, true],
  ["no calls give a guess", {}, 1, true],
])("the objective: %s", ([, calls, seconds, isGuess]) => {
  const { value, origin } = objectiveFor(seen(calls));
  expect([value, origin.startsWith("guess")]).toEqual([seconds, isGuess]);
});

function written(found, platform = { type: "swarm", socket: "/s" }, warnings = []) {
  const site = { platform, monitor: { type: "prometheus", url: "http://prometheus.invalid" } };
  return configText({ ...site, warnings, proposals: propose({ ...site, found, clamps: false }) });
}

test.for([
  ["no failures leave the default unsaid", [1000, 0, 0], 0.99, null, false],
  ["a few are named beside it", [1000, 0.003, 0], 0.99, "0.3 % failed", false],
  ["more lower it", [1000, 0.03, 0], 0.94, "3 % failed", true],
  ["to a whole percent", [1000, 0.02, 0], 0.96, "2 % failed", true],
  ["refusals do not, as replicas may end them", [1000, 0, 0.03], 0.99, "3 % were refused", true],
  ["few calls give a guess", [2, 0.5, 0], 0.5, "guess, from so few", true],
  [
    "a function that mostly fails is left out",
    [1000, 0.8, 0],
    undefined,
    "Left out, because 80 % of its calls fail",
    true,
  ],
])("the attainment: %s", ([, [calls, failedShare, refusedShare], attainment, comment, isWarnedOf]) => {
  const metrics = { ...seen({ 0.2: 500 }), endings: { calls, failedShare, refusedShare, span: null } };
  const found = [{ name: "app", replicas: 1, labels: {}, metrics }];
  const text = written(found);
  expect(configSchema("/").parse(parse(text)).targets[0]?.slo.attainment).toBe(attainment);
  if (comment) expect(text).toContain(comment);
  else expect(text).not.toContain("attainment:");
  expect(propose({ platform: { type: "swarm" }, found })[0].warning !== undefined).toBe(isWarnedOf);
});

test("a service that is left out is a target once its comment marks are removed", () => {
  const text = written([{ name: "db", replicas: 1, labels: {}, metrics: null }]);
  expect(parse(text).targets).toBeUndefined();
  const enabled = text.replace("# targets:", "targets:").replace(/^ {2}# (?=- | {2})/gm, "  ");
  expect(configSchema("/").parse(parse(enabled)).targets).toMatchObject([{ name: "db" }]);
});

test("whatever names, labels and paths hold, the file loads and they stay text", () => {
  const unseen = ["\n", "\r", "\u0085", "\u2028", "\u001b", "\ufeff", "\u{e0001}"];
  const piece = fc.constantFrom(...unseen, "dryRun: false", " #", '"', "\\", "}", "é", "0", "3", "99999");
  const text = fc.array(piece, { minLength: 1 }).map((some) => some.join(""));
  const label = fc.oneof(text, fc.nat(12).map(String));
  const name = fc.constantFrom("true", "null", "1e3", "0x1F", "007", "1.10", "a.b");
  fc.assert(
    fc.property(text, name, label, label, fc.integer({ min: 1, max: 20_000 }), (odd, name, min, max, replicas) => {
      const labels = { "com.openfaas.scale.min": min, "com.openfaas.scale.max": max };
      const found = [
        { name, replicas, labels, metrics: seen({}) },
        { name: odd, labels, fault: odd },
      ];
      const file = written(found, { type: "swarm", socket: `/${odd}` }, [odd]);
      expect(file.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}\p{Zl}]/u);
      expect(configSchema("/").parse(parse(file))).toMatchObject({
        dryRun: true,
        platform: { socket: `/${odd}` },
        targets: [{ name }],
      });
    }),
    { numRuns: 40 },
  );
});
