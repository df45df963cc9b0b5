import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { execa } from "execa";

export const root = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** A directory that is removed when the benchmarks end. */
export function scratch() {
  const directory = mkdtempSync(join(tmpdir(), "fuzzyscale-bench-"));
  process.once("exit", () => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Imports TypeScript files of the project as one module, compiled as the product is. */
export function importSource(...paths) {
  return importSourceWith([], paths);
}

export async function importSourceWith(plugins, paths) {
  const outfile = root(`dist/bench/${randomUUID()}.mjs`);
  await bundleSource(plugins, paths, outfile);
  return import(pathToFileURL(outfile));
}

export async function bundleSource(plugins, paths, outfile) {
  const contents = paths.map((path) => `export * from ${JSON.stringify(root(path))};`).join("\n");
  await build({
    stdin: { contents, resolveDir: root("") },
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    plugins,
  });
}

/** Starts the bundled command line. */
export function fuzzyscale(args, options = {}) {
  return execa(process.execPath, [root("dist/cli.js"), ...args], { reject: false, ...options });
}

export async function stop(...children) {
  for (const child of children) child.kill();
  await Promise.all(children);
}

export async function firstLine(stream) {
  const lines = createInterface({ input: stream });
  for await (const line of lines) {
    setImmediate(() => stream.resume());
    return line;
  }
  throw new Error("the process ended without a word");
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

export function mean(values) {
  return sum(values) / values.length;
}
