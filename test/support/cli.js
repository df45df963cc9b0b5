import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { onTestFinished } from "vitest";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** Runs the bundled command line. Await it for `{ exitCode, stdout, stderr }`; it ends with the test at the latest. */
export function fuzzyscale(args, options = {}) {
  const child = execa(process.execPath, [CLI, ...args], { reject: false, ...options });
  onTestFinished(async () => {
    child.kill();
    await child;
  });
  return child;
}

/** Returns a function that gives what `child` has written to stderr so far, for `expect.poll`. */
export function stderrOf(child) {
  let shown = "";
  child.stderr.on("data", (text) => {
    shown += text;
  });
  return () => shown;
}
