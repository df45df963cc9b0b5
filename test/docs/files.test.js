import { copyFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { partsOf } from "../../scripts/json-schemas.ts";
import { readStack } from "../../src/adapters/platforms/openfaas/stack.ts";
import { loadConfig } from "../../src/config/config.ts";
import { isTarget, SCALE_LABELS, targetOfLabels } from "../../src/config/labels.ts";
import { functionsToDeploy } from "../../src/daemon/deployer.ts";
import { loadCluster } from "../../src/setup/cluster/cluster-file.ts";
import { shipped } from "../config/schemas.js";
import { dockerStackConfig } from "../stack/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratchFile } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { EXAMPLE_FILES, FENCES, textOf } from "./manual.js";

/** A mistyped key of a stack file is only a warning, and wrong labels are only logged. */
function loadStack(file) {
  const faults = [];
  for (const { service: name, labels = {} } of readStack(file, {}, (warning) => faults.push(warning))) {
    const target = isTarget({ labels }) ? targetOfLabels({ name, labels }, 8) : null;
    if (typeof target === "string") faults.push(target);
  }
  if (faults.length > 0) throw new Error(faults.join("\n"));
}

async function loadOverlay(file, context) {
  const { exitCode, stderr } = await dockerStackConfig(context, { TAG: "1" }, [file]);
  if (exitCode !== 0 || stderr) throw new Error(stderr);
}

/** Its names are checked only once the net is built. */
const loadNet = (file) => fuzzyscale(["simulate", file, "--requests", "1000"], { reject: true });

function loadPrometheus(file, context) {
  copyFileSync("stack/alerts.yml", join(dirname(file), "alerts.yml"));
  return execa(needProgram(context, "promtool"), ["check", "config", file]);
}

/** By the name in an example's first line: what loads it, and the `rest` that makes a part of it whole. */
const READERS = {
  "fuzzyscale.yml": {
    load: loadConfig,
    rest: { discovery: {}, platform: { type: "openfaas", url: "http://gateway.invalid" } },
  },
  "cluster.yml": { load: loadCluster },
  "net.yml": { load: loadNet },
  "stack.yml": { load: loadStack, rest: { provider: { name: "openfaas" } } },
  "prometheus.yml": { load: loadPrometheus },
  "devices.yml": { load: loadOverlay },
};

test.for(EXAMPLE_FILES.map((file) => [file.place, file]))("the file at %s loads", async ([, file], context) => {
  expect(Object.keys(READERS), "its first line must name a file that has a reader").toContain(file.name);
  const { load, rest } = READERS[file.name];
  await load(scratchFile(file.name, file.isPart ? stringify({ ...rest, ...parse(file.text) }) : file.text), context);
});

test("no example escapes its test under the name of another language", () => {
  const known = ["sh", "yaml", "js", "bash", "text", "json", "csv", "promql"];
  expect(FENCES.filter(({ language }) => !known.includes(language)).map(({ place }) => place)).toEqual([]);
  expect(EXAMPLE_FILES.map(({ name }) => name)).toEqual(expect.arrayContaining(Object.keys(READERS)));
});

test("the example config loads, and its stack has every function that it scales", () => {
  const { deploy, targets } = loadConfig("examples/traffic.yml");
  const deployed = functionsToDeploy(deploy, {}).map(({ service }) => service);
  expect(deployed).toEqual(expect.arrayContaining(targets.map(({ name }) => name)));
});

/** The keys in the first column of a page's tables, where `monitor.type`, `.url` is short for two keys. */
function keysIn(page) {
  return Array.from(textOf(page).matchAll(/^\| (`[^|]*)\|/gm)).flatMap(([, cell]) => {
    const keys = Array.from(cell.matchAll(/`([^`]+)`/g), ([, key]) => key.replaceAll("[]", ""));
    return keys.map((key) => (key.startsWith(".") ? keys[0].replace(/\.\w+$/, key) : key));
  });
}

test.for([
  ["config", "docs/configuration.md"],
  ["cluster", "docs/cluster.md"],
])("every key of the %s has a row in %s, or is named under its section's", ([schema, page]) => {
  const [rows, text] = [keysIn(page), textOf(page)];
  const paths = [...partsOf(shipped(schema))].flatMap(({ isKey, path }) => (isKey ? path.replaceAll("[]", "") : []));
  const leaves = paths.filter((path) => !paths.some((other) => other.startsWith(`${path}.`)));
  const isDescribed = (key) => {
    const isNamed = new RegExp(`\`(\\{ )?${key.split(".").at(-1)}[\`:]`).test(text);
    return rows.some((row) => key === row || (key.startsWith(`${row}.`) && isNamed));
  };
  expect(leaves.length).toBeGreaterThan(10);
  expect(leaves.filter((path) => !isDescribed(path.replace(/^(targets|defaults)\./, "")))).toEqual([]);
});

test("the labels that stand for no config key are in the manual", () => {
  for (const label of Object.values(SCALE_LABELS)) expect(textOf("docs/configuration.md")).toContain(`\`${label}\``);
});
