import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A directory that holds `files` ({ path: content }) and is removed after the test. */
export function scratch(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), "fuzzyscale-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), content);
  }
  return directory;
}

export function scratchFile(name, content) {
  return join(scratch({ [name]: content }), name);
}
