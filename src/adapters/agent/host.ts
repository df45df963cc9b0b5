// The node's files and its firmware tool, as the agent sees them.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../util/errors.ts";

/** What the agent may look at. Whatever is missing or forbidden is null or empty, never an error. */
export interface Host {
  read(path: string): string | null;
  list(path: string): string[];
  /** The output of `vcgencmd get_throttled`. */
  askFirmware(): Promise<string | null>;
}

/** vcgencmd is known to hang when the firmware does. */
const COMMAND_MILLISECONDS = 2000;

function orElse<T>(fallback: T, work: () => T): T {
  try {
    return work();
  } catch {
    return fallback;
  }
}

/** The host whose `proc` and `sys` lie under `root`, with `vcgencmd` as its firmware tool. */
export function hostAt(root: string, vcgencmd: string): Host {
  // Starting a process is the dearest part of a reading, so not while the last one hangs, or if there is no program.
  let available = true;
  return {
    read: (path) => orElse(null, () => readFileSync(join(root, path), "utf8")),
    list: (path) => orElse([], () => readdirSync(join(root, path))),
    askFirmware: () =>
      new Promise<string | null>((resolve) => {
        if (!available) return resolve(null);
        const child = execFile(vcgencmd, ["get_throttled"], (error, output) => {
          clearTimeout(timer);
          available = codeOf(error) !== "ENOENT";
          resolve(error ? null : output);
        });
        available = false;
        // The built-in timeout waits for the process to end, which one that is stuck in the kernel never does.
        const timer = setTimeout(() => {
          child.kill("SIGKILL");
          child.unref();
          child.stdout?.destroy();
          child.stderr?.destroy();
          resolve(null);
        }, COMMAND_MILLISECONDS);
        // A host that is short of memory cannot start a process at all.
      }).catch(() => null),
  };
}
