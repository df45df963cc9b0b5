import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { expect, onTestFinished } from "vitest";
import { scratch } from "../support/files.js";

const BYTES = 2 ** 20;
const MOUNT = `mount -t tmpfs -o size=${BYTES} state "$0" && echo mounted && exec cat`;

/** A small file system in a mount namespace of its own, which ends with the test. */
export async function smallDisk(context) {
  const mountPoint = scratch();
  const args = ["--map-root-user", "--mount", "sh", "-c", MOUNT, mountPoint];
  if (execaSync("unshare", args, { input: "", reject: false }).failed) {
    const reason = "needs the right to mount a tmpfs in a namespace";
    if (process.env.FUZZYSCALE_REQUIRE_PROGRAMS) throw new Error(reason);
    console.warn(`skipped "${context.task.name}": ${reason}`);
    context.skip(reason);
  }
  const holder = execa("unshare", args, { reject: false });
  onTestFinished(async () => {
    holder.stdin.end();
    await holder;
  });
  await once(holder.stdout, "data");
  const directory = `/proc/${holder.pid}/root${mountPoint}`;
  const ballast = join(directory, "ballast");
  return {
    directory,
    fill: () => expect(() => writeFileSync(ballast, Buffer.alloc(BYTES + 1))).toThrow(/ENOSPC/),
    free: () => rmSync(ballast),
  };
}
