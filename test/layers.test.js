import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const ORDER = Array.from(
  readFileSync("docs/architecture.md", "utf8").matchAll(/^\| `([\w.]+)` \|/gm),
  ([, name]) => name,
);

const folderOf = (path) => path.split("/")[1];

/** Every import from one file of src/ to another. */
const IMPORTS = readdirSync("src", { recursive: true })
  .filter((name) => /\.tsx?$/.test(name))
  .flatMap((name) => {
    const file = join("src", name);
    const found = readFileSync(file, "utf8").matchAll(/(?:^(?:im|ex)port (type )?[^";]*|import\()"(\.[^"]+\.tsx?)"/gm);
    return Array.from(found, ([, type, path]) => ({ file, to: join(dirname(file), path), isType: Boolean(type) }));
  });

test("the manual's table has each folder of the source once", () => {
  expect(ORDER.toSorted()).toEqual(readdirSync("src").sort());
});

test("a folder imports only from those before it in that table", () => {
  expect(IMPORTS).toContainEqual({ file: "src/cli/program.ts", to: "src/cli/commands/demo.ts", isType: false });
  expect(IMPORTS.filter(({ file, to }) => ORDER.indexOf(folderOf(to)) > ORDER.indexOf(folderOf(file)))).toEqual([]);
});

test("no file imports itself by way of others, not even for a type", () => {
  let left = IMPORTS;
  for (let before = 0; left.length !== before; ) {
    before = left.length;
    const [importing, imported] = ["file", "to"].map((end) => new Set(left.map((one) => one[end])));
    left = left.filter(({ file, to }) => importing.has(to) && imported.has(file));
  }
  expect(left).toEqual([]);
});

test("the core imports nothing that does I/O", () => {
  const isPure = (path) => ["core", "qpn"].includes(folderOf(path));
  const taken = new Set(IMPORTS.filter(({ file, to }) => isPure(file) && !isPure(to)).map(({ to }) => to));
  const pure = [
    "util/errors",
    "util/format",
    "util/normal",
    "util/random",
    "util/suggest",
    "util/time",
    "util/values",
    "traces/trace",
  ];
  expect(taken).toEqual(new Set(pure.map((name) => `src/${name}.ts`)));
});

const filesWith = (pattern, isAmong) =>
  [...new Set(IMPORTS.flatMap(({ file, to }) => [file, to]))].filter(
    (file) => isAmong(file) && pattern.test(readFileSync(file, "utf8")),
  );

test("the core may use the calendar, but reads no clock and throws no dice", () => {
  const clock = /Date\.now|\bDate\(\)|new Date\b(?!\()|SYSTEM_CLOCK|monotonicSeconds|Math\.random/;
  expect(filesWith(clock, (file) => file === "src/util/time.ts")).toHaveLength(1);
  expect(filesWith(clock, (file) => ["core", "qpn"].includes(folderOf(file)))).toEqual([]);
});

test("outside its folder, a policy is named only by those who choose or tune one", () => {
  const named = filesWith(
    /"(predictive|fuzzy|hpa|kpa|openfaas-alert)"|policies\/\w+\//,
    (file) => !file.startsWith("src/core/policies/"),
  );
  expect(named.sort()).toEqual([
    "src/analysis/backtest/policies.ts",
    "src/cli/commands/demo.ts",
    "src/traffic/experiment/sweep.ts",
  ]);
});

test("the page takes only types from the rest, and the words for numbers and states", () => {
  const taken = IMPORTS.filter(
    ({ file, to, isType }) => folderOf(file) === "dashboard" && folderOf(to) !== "dashboard" && !isType,
  );
  expect(new Set(taken.map(({ to }) => to))).toEqual(new Set(["src/util/format.ts", "src/daemon/status-words.ts"]));
});

test("each source file that a benchmark or the manual names is there", () => {
  const files = ["bench", "docs"].flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const named = files
    .filter((file) => /\.(mjs|md)$/.test(file))
    .flatMap((file) => readFileSync(file, "utf8").match(/\bsrc\/[\w/-]+\.tsx?/g) ?? []);
  expect(named).toContain("src/core/step.ts");
  expect(named.filter((path) => !existsSync(path))).toEqual([]);
});
