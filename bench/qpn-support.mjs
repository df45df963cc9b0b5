import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { root, scratch } from "./support.mjs";

// Minified like dist/, since that decides which constants are folded.
const bundle = join(scratch(), "qpn-trial.mjs");
await build({
  entryPoints: [root("bench/qpn-trial.mjs")],
  outfile: bundle,
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
});

export async function figuresOf(program, args, settings) {
  return JSON.parse((await execa(program, [...args, JSON.stringify(settings)])).stdout);
}

/** Runs one of the trials of qpn-trial.mjs in a fresh process. */
export function trial(name, settings = {}) {
  return figuresOf(process.execPath, [bundle, name], settings);
}
