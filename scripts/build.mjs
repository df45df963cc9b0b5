// Bundles the command line and the library into dist/, a chunk per command, and each function into one file in dist/functions/.
import { copyFileSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { noticesOf } from "./notices.mjs";
import { writeSchemas } from "./schemas.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const metafiles = [];

async function build(options) {
  metafiles.push((await esbuild.build({ ...options, metafile: true })).metafile);
}

const common = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
  // V8 keeps the source text of every module in memory, so a smaller bundle is a smaller process.
  minify: true,
  // Node prints the line that an uncaught error came from, which a user of the library would get to see.
  lineLimit: 200,
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
  logLevel: "warning",
};

const functions = existsSync("functions")
  ? readdirSync("functions").filter((name) => existsSync(`functions/${name}/main.ts`))
  : [];

await Promise.all([
  writeSchemas(common),
  build({
    ...common,
    entryPoints: {
      cli: "src/cli/main.ts",
      index: "src/index.ts",
      "simulate-worker": "src/analysis/simulator/worker.ts",
      "backtest-worker": "src/analysis/backtest/worker.ts",
      "stack-health": "src/setup/cluster/health/main.ts",
    },
    outdir: "dist",
    splitting: true,
  }),
  build({
    ...common,
    entryPoints: Object.fromEntries(functions.map((name) => [name, `functions/${name}/main.ts`])),
    outdir: "dist/functions",
    outExtension: { ".js": ".mjs" },
  }),
  build({
    entryPoints: { dashboard: "src/dashboard/main.tsx", index: "src/dashboard/index.html" },
    outdir: "dist/dashboard",
    loader: { ".html": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    logLevel: "warning",
  }),
]);

copyFileSync("src/api.ts", "dist/index.d.ts");
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesOf(metafiles));
