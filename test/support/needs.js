// What a test needs from outside the repository. Call these first, with the test's context.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { findProgram } from "../../src/util/processes.ts";

function skip(context, reason) {
  console.warn(`skipped "${context.task.name}": ${reason}`);
  context.skip(reason);
}

/** The path of an outside program. Without it the test skips, or fails where CI has installed the programs. */
export function needProgram(context, name) {
  const path = findProgram(name);
  if (path) return path;
  if (process.env.FUZZYSCALE_REQUIRE_PROGRAMS) throw new Error(`${name} is not installed`);
  return skip(context, `needs the program ${name}`);
}

/** The path of a public data set in the folder `shared` beside the checkout. Without it the test skips. */
export function needShared(context, file) {
  const path = fileURLToPath(new URL(`../../../shared/${file}`, import.meta.url));
  return existsSync(path) ? path : skip(context, `needs ../shared/${file}`);
}
