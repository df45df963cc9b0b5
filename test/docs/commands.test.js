import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { callsOf, parse } from "../support/command-line.js";
import { COMMANDS, PAGES, SCRIPTS, textOf } from "./manual.js";
import { ALONE, NOT_RUN, ON_SITE, ruleFor } from "./rules.js";

/** What stands between backticks in a sentence or a table. */
const QUOTED = PAGES.flatMap(
  (page) =>
    textOf(page)
      .replace(/```.*?```/gs, "")
      .match(/(?<=`)[^`\n]+(?=`)/g) ?? [],
);

test.for(COMMANDS.map(({ title, args }) => [title, args]))("%s parses, and has a rule", async ([, args]) => {
  await parse(args);
  expect(ruleFor(args), "say in rules.js how to run it, or why it cannot be").not.toBeNull();
});

test("every rule has a command", () => {
  const lines = COMMANDS.map(({ args }) => args.join(" "));
  const patterns = [...NOT_RUN, ...ALONE, ...ON_SITE].map(([pattern]) => pattern);
  expect(patterns.filter((pattern) => !lines.some((line) => pattern.test(line)))).toEqual([]);
});

test("the commands with flags in the running text parse", async () => {
  const calls = QUOTED.filter((text) => /^fuzzyscale [a-z ]+--/.test(text)).flatMap((text) =>
    callsOf("fuzzyscale", text),
  );
  expect(calls).not.toEqual([]);
  for (const args of calls) await parse(args);
});

test("every script is well-formed, and the test finds each call in it", () => {
  for (const { place, text } of SCRIPTS) {
    execFileSync("bash", ["-n"], { input: text });
    const starts = text.match(/^(sudo )?fuzzyscale /gm) ?? [];
    expect(callsOf("fuzzyscale", text).length, place).toBeGreaterThanOrEqual(starts.length);
  }
});

test("every npm command names a script, and every benchmark exists", () => {
  const calls = [...SCRIPTS.map(({ text }) => text), ...QUOTED].flatMap((text) => callsOf("npm", text));
  const scripts = calls.flatMap(([verb, name]) =>
    verb === "run" ? name : /^(ci|install|link|pack)$/.test(verb) ? [] : verb,
  );
  expect(scripts).toContain("bench");
  expect(Object.keys(manifest.scripts)).toEqual(expect.arrayContaining(scripts));

  const benchmarks = Array.from(textOf("bench/run.mjs").matchAll(/^ {2}"?([\w-]+)"?: \(\) =>/gm), ([, name]) => name);
  const run = calls.flatMap(([, script, , ...names]) => (script === "bench" ? names : []));
  const described = ["docs/results.md", "bench/README.md"].flatMap((page) =>
    textOf(page).match(/(?<=Benchmark `)[\w-]+/g),
  );
  expect(new Set([...run, ...described])).toEqual(new Set(benchmarks));
});
