import { writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

/** Writes the JSON Schemas for editors to dist/. Node 20 runs no TypeScript, so their maker is bundled first. */
export async function writeSchemas(options) {
  const maker = resolve("dist/schemas.mjs");
  await build({ ...options, entryPoints: ["scripts/json-schemas.ts"], outfile: maker });
  const { jsonSchemas } = await import(pathToFileURL(maker));
  await rm(maker);
  for (const [name, schema] of Object.entries(jsonSchemas()))
    writeFileSync(`dist/${name}`, `${JSON.stringify(schema, null, 2)}\n`);
}
