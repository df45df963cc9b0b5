// An image's layer holds single programs and what they link to. Whole packages would triple the time to load it.
import { existsSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { run } from "../programs.js";

/** Copies what `from` is, or links to, to `path` in the layer. */
export async function addFile(layer, path, from) {
  await mkdir(dirname(join(layer, path)), { recursive: true });
  await copyFile(from, join(layer, path));
}

/**
 * Adds the libraries that `program` needs, at `path` in the layer, if the folder `source` has them. Unlike ldd,
 * readelf also reads another CPU's programs.
 */
export async function addLibraries(layer, path, source, program) {
  const { stdout } = await run("readelf", ["--dynamic", program]);
  for (const [, name] of stdout.matchAll(/\(NEEDED\).*\[(.+)\]/g)) {
    if (!existsSync(join(source, name)) || existsSync(join(layer, path, name))) continue;
    await addFile(layer, join(path, name), join(source, name));
    await addLibraries(layer, path, source, join(source, name));
  }
}
