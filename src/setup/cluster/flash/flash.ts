// Writes an image and a node's seed to a file or a card, and reads them back.
import { createHash, randomUUID } from "node:crypto";
import { constants, existsSync, realpathSync, type Stats, statSync } from "node:fs";
import { type FileHandle, open, readFile, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { causeOf, codeOf, Failure, InputError } from "../../../util/errors.ts";
import { isInput } from "../../../util/files.ts";
import type { Seed } from "../seed.ts";
import { fatPartition, writeSeed } from "./boot-partition.ts";
import { describeDisk, diskRefusal, LSBLK_COLUMNS, parseLsblk } from "./disk-guard.ts";
import { CHUNK, type Image } from "./image.ts";
import { runTool, toolPath } from "./tools.ts";

/** Without a sync now and then the bar would show the cache filling, and then stand at 100 % for minutes. */
const SYNC_EVERY = 64 * 2 ** 20;

export interface Progress {
  readonly signal: AbortSignal;
  /** Runs one stage of the work, which reports the share of it that is done. */
  stage<T>(name: string, work: (onProgress: (share: number) => void) => Promise<T>): Promise<T>;
}

/** Returns the digest of what it wrote. */
export function writeImage(image: Image, target: FileHandle, { signal, stage }: Progress): Promise<string> {
  return stage("Writing", async (onProgress) => {
    const hash = createHash("sha256");
    let [written, synced] = [0, 0];
    for await (const chunk of image.chunks()) {
      signal.throwIfAborted();
      hash.update(chunk);
      // Unlike write, this goes on after a short write.
      await target.writeFile(chunk);
      written += chunk.length;
      if (written - synced >= SYNC_EVERY) {
        await target.datasync();
        synced = written;
      }
      onProgress(written / image.size);
    }
    await target.sync();
    return hash.digest("hex");
  });
}

export function readBack(target: FileHandle, size: number, digest: string, { signal, stage }: Progress): Promise<void> {
  return stage("Reading back", async (onProgress) => {
    const hash = createHash("sha256");
    const buffer = Buffer.alloc(CHUNK);
    for (let at = 0; at < size; ) {
      signal.throwIfAborted();
      const { bytesRead } = await target.read(buffer, 0, Math.min(CHUNK, size - at), at);
      if (bytesRead === 0) break;
      hash.update(buffer.subarray(0, bytesRead));
      at += bytesRead;
      onProgress(at / size);
    }
    if (hash.digest("hex") !== digest)
      throw new Failure("the image reads back differently from what was written; try another card or reader");
  });
}

/** A place that has passed its checks, and has not been written yet. */
export interface Target {
  /** What writing would destroy, or null if nothing. */
  readonly erases: string | null;
  flash(seed: Seed, progress: Progress): Promise<void>;
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    throw new InputError(`${path}: cannot write there: ${causeOf(error)}`);
  }
}

/** Runs `work`, closes the file, and on a fault says what state `path` is left in. */
async function writing(file: FileHandle, path: string, left: string, signal: AbortSignal, work: () => Promise<void>) {
  try {
    await work();
  } catch (error) {
    if (signal.aborted) throw new Failure(`stopped; ${path} ${left}`);
    const message = `${error instanceof Failure ? "" : "cannot write: "}${causeOf(error)}\n${path} ${left}`;
    throw error instanceof InputError ? new InputError(message) : new Failure(message);
  } finally {
    await file.close();
  }
}

export function fileTarget(path: string, image: Image): Target {
  const [existing, source] = [statOf(path), statSync(image.path)];
  if (existing && !existing.isFile()) throw new InputError(`${path}: it is not a file; for a card, use --device`);
  if (existing?.ino === source.ino && existing.dev === source.dev)
    throw new InputError(`${path}: this is the image itself; give --out another name`);
  if (isInput(path)) throw new InputError(`${path}: it is an input, and would be overwritten; give another --out`);
  if (!existsSync(dirname(path))) throw new InputError(`${path}: cannot write there: no such directory`);
  const destination = existing ? realpathSync(path) : path;
  // A card that is not plugged in has no entry there, and the file would fill the memory instead.
  if (realpathSync(dirname(destination)) === "/dev") throw new InputError(`${path}: for a card, use --device`);
  return {
    erases: existing ? path : null,
    async flash(seed, progress) {
      const partial = join(dirname(destination), `fuzzyscale-${randomUUID()}.partial`);
      // The image may come to hold the Wi-Fi key.
      const file = await open(partial, "wx+", 0o600).catch((error: unknown) => {
        throw new InputError(`${path}: cannot write there: ${causeOf(error)}`);
      });
      await writing(file, path, existing ? "is unchanged" : "was not written", progress.signal, async () => {
        await readBack(file, image.size, await writeImage(image, file, progress), progress);
        await writeSeed(fatPartition(partial, image.bootOffset), seed, image.path);
        await file.sync();
        await rename(partial, destination);
      }).finally(() => rm(partial, { force: true }));
    },
  };
}

/** Describes the disk if the guards let it be written. */
async function checkDisk(device: string, image: Image): Promise<string> {
  const args = ["--json", "--bytes", "--paths", "--output", LSBLK_COLUMNS, device];
  const disk = parseLsblk(await runTool("lsblk", args, `${device}: cannot tell whether it is safe to write`));
  if (!disk) throw new Failure(`${device}: cannot tell whether it is safe to write: lsblk's answer is unreadable`);
  const mmcType = await readFile(`/sys/block/${basename(device)}/device/type`, "utf8").catch(() => null);
  const refusal = diskRefusal(disk, mmcType?.trim() ?? null, image.size);
  if (refusal) throw new InputError(`will not write to ${describeDisk(disk)}: ${refusal}`);
  return describeDisk(disk);
}

export async function deviceTarget(path: string, image: Image): Promise<Target> {
  if (process.platform !== "linux")
    throw new InputError("--device works on Linux only; write the card with Raspberry Pi Imager and use --boot");
  if (!statOf(path)?.isBlockDevice())
    throw new InputError(`${path}: there is no such disk; lsblk lists the disks, and --out writes an image file`);
  const device = realpathSync(path);
  const description = await checkDisk(device, image);
  toolPath("blockdev");
  return {
    erases: `everything on ${description}`,
    async flash(seed, progress) {
      // The question may have waited for minutes.
      if ((await checkDisk(device, image)) !== description)
        throw new Failure(`${path}: another disk is there now; nothing was written`);
      // With O_EXCL the kernel refuses a disk that is in use, and keeps the desktop from mounting it meanwhile.
      const disk = await open(device, constants.O_RDWR | constants.O_EXCL).catch((error: unknown) => {
        throw new Failure(
          `${path}: cannot open it: ${causeOf(error)}${codeOf(error) === "EACCES" ? "; use sudo" : ""}`,
        );
      });
      await writing(disk, path, "is not ready to boot; flash it again", progress.signal, async () => {
        const digest = await writeImage(image, disk, progress);
        // Otherwise the check would read the kernel's cache, and not the card.
        await runTool("blockdev", ["--flushbufs", device], "cannot empty the disk's cache");
        await readBack(disk, image.size, digest, progress);
        await writeSeed(fatPartition(device, image.bootOffset), seed, image.path);
        await disk.sync();
      });
    },
  };
}
