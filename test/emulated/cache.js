// What takes minutes to make and does not depend on the product is kept between runs.
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { timed } from "./report.js";

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "fuzzyscale", "emulated");

export async function digestOf(file) {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("hex");
}

/** Removes what a run that was killed had half made. */
async function sweep() {
  for (const entry of await readdir(CACHE)) {
    const pid = /^partial-(\d+)-/.exec(entry)?.[1];
    if (pid && !existsSync(`/proc/${pid}`)) await rm(join(CACHE, entry), { recursive: true, force: true });
  }
}

/** The folder that `make` filled for these `inputs`, now or in an earlier run. Its name holds their hash. */
export async function cached(name, inputs, make) {
  const key = createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 16);
  const folder = join(CACHE, `${name}-${key}`);
  if (existsSync(folder)) return folder;
  await mkdir(CACHE, { recursive: true });
  await sweep();
  const partial = await mkdtemp(join(CACHE, `partial-${process.pid}-`));
  try {
    await timed(`cache: ${name}`, () => make(partial));
    // Another run may have finished the same meanwhile.
    if (!existsSync(folder)) await rename(partial, folder);
  } finally {
    await rm(partial, { recursive: true, force: true });
  }
  return folder;
}
