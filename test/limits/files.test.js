import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import * as z from "zod";
import { configSchema, loadConfig } from "../../src/config/config.ts";
import { textOf } from "../../src/traces/open-text.ts";
import { InputError } from "../../src/util/errors.ts";
import { readSecret } from "../../src/util/secret.ts";
import { readYamlFile } from "../../src/util/yaml-file.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratchFile } from "../support/files.js";
import { read } from "../traces/support.js";
import { readFcd, TARGET, times } from "./support.js";

const MIB = 2 ** 20;
const readYaml = (text) => readYamlFile(scratchFile("c.yml", text), z.unknown());

test.each([
  ["a large file", "#".repeat(MIB + 1), /c\.yml: cannot read it: it is larger than 1 MiB/],
  ["deep brackets", "[".repeat(100_000), /c\.yml:1:\d+: nested more than 64 deep/],
  ["deep lists", "- ".repeat(100_000), /c\.yml:1:\d+: nested more than 64 deep/],
  ["depth through aliases", `a0: &a0 x\n${times(70, (n) => `a${n + 1}: &a${n + 1} [*a${n}]\n`)}`, /more than 64 deep/],
  [
    "aliases that multiply",
    `a0: &a0 x\n${times(12, (n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(10)}]\n`)}`,
    /c\.yml:7:\d+: more than 500000 values/,
  ],
  ["too many aliases", `a: &a x\nb: [${"*a,".repeat(5001)}]`, /c\.yml:2:\d+: more than 5000 aliases/],
  ["an alias of itself", "a: &a [*a]", /c\.yml:1:8: this alias is inside its own anchor/],
  ["a repeated key", "a: 1\na: 2", /c\.yml:2:1: not valid YAML: Map keys must be unique/],
])("YAML is refused for %s", (_, text, message) => {
  expect(() => readYaml(text)).toThrow(InputError);
  expect(() => readYaml(text)).toThrow(message);
});

test("300 targets may share one anchor", () => {
  const first = "targets:\n- &usual { name: app, slo: { latency: 2s }, replicas: { max: 8 } }\n";
  const { targets } = loadConfig(scratchFile("c.yml", first + times(299, (n) => `- { <<: *usual, name: f${n} }\n`)));
  expect(targets[299]).toMatchObject({ name: "f298", replicas: { max: 8 } });
});

test("a config has at most 1,000 targets", () => {
  const parse = (length) =>
    configSchema(".").safeParse({ targets: Array.from({ length }, (_, n) => ({ ...TARGET, name: `f${n}` })) });
  expect(parse(1000).success).toBe(true);
  expect(parse(1001).error.issues).toMatchObject([{ message: expect.stringContaining("more than 1000") }]);
});

test("a file full of mistakes gets a page of them", () => {
  const text = times(500, (n) => `k${n}: 1\n`);
  expect(() => loadConfig(scratchFile("c.yml", text))).toThrow(/^(.*unknown key.*\n){50}.*c\.yml: and 450 more$/);
});

test("a secret's file is at most 64 KiB", () => {
  expect(readSecret({ file: scratchFile("s", "x".repeat(65_536)) })).toHaveLength(65_536);
  expect(() => readSecret({ file: scratchFile("s", "x".repeat(65_537)) })).toThrow(/secret: it is larger than 64 KiB/);
});

test("an archive that unpacks without end is refused", async () => {
  const member = gzipSync(Buffer.alloc(MIB, "\n"));
  const file = scratchFile("t.csv.gz", Buffer.concat(Array(2000).fill(member)));
  await expect(Readable.from(textOf(file, "the trace")).forEach(() => {})).rejects.toThrow(
    /^\S+t\.csv\.gz: it unpacks to over 32 MiB and 200 times its size/,
  );
});

test("a row of nothing but delimiters is refused", async () => {
  const text = `time,rate\n${times(400, (n) => `${n},5\n`)}${",".repeat(9 * MIB)}`;
  await expect(read(text)).rejects.toThrow(/a row is too long: the limit is 8 MiB/);
});

test.each([
  ["deep nesting", "<a>".repeat(100), /line 1: nested more than 64 deep/],
  ["an endless comment", `<!--${"x".repeat(2 * MIB)}`, /line 1: a tag, comment or text is longer than 1048576/],
  ["a time that never comes", '<timestep time="1e300"/>', /line 1: the timestep's time is "1e300"/],
])("floating-car data is refused for %s", async (_, text, message) => {
  await expect(readFcd(`<fcd-export>${text}`)).rejects.toThrow(message);
});

test("decide refuses a line that is too long or has too many nodes, and answers the next", async () => {
  const config = scratchFile("c.yml", JSON.stringify({ targets: [TARGET] }));
  const nodes = Array(1001).fill({ name: "pi", speed: 1 });
  const input = ["x".repeat(3 * MIB), JSON.stringify({ time: 1, nodes }), '{"time":2}'].join("\n");
  const { stdout, exitCode } = await fuzzyscale(["decide", "--config", config], { input });
  expect(stdout.split("\n").map((line) => JSON.parse(line))).toMatchObject([
    { error: expect.stringContaining("longer than 1048576 characters") },
    { error: expect.stringMatching(/^nodes: .*1000/) },
    { time: 2 },
  ]);
  expect(exitCode).toBe(0);
});
