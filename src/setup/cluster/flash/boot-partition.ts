// A Pi's boot partition, mounted or inside an image: checks it, and writes a node's seed to it.
import { existsSync } from "node:fs";
import { mkdtemp, open, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { causeOf, Failure, InputError } from "../../../util/errors.ts";
import { INSTANCE_PREFIX, type Seed, withKernelArguments } from "../seed.ts";
import { CHUNK, type Image } from "./image.ts";
import { runTool } from "./tools.ts";

export interface BootPartition {
  has(name: string): Promise<boolean>;
  read(name: string): Promise<string>;
  write(name: string, content: string): Promise<void>;
}

/** Ubuntu 25.10 and later keep the kernel's files in a folder. */
const CMDLINES = ["cmdline.txt", "current/cmdline.txt"];

export function mountedPartition(directory: string): BootPartition {
  const failing = (verb: string, name: string) => (error: unknown) => {
    throw new Failure(`${join(directory, name)}: cannot ${verb} it: ${causeOf(error)}`);
  };
  return {
    has: async (name) => existsSync(join(directory, name)),
    read: (name) => readFile(join(directory, name), "utf8").catch(failing("read", name)),
    // Not writeFileAtomically: it first makes the folder, which Windows refuses for the root of a drive.
    write(name, content) {
      const path = join(directory, name);
      return writeFile(`${path}.tmp`, content, { flush: true })
        .then(() => rename(`${path}.tmp`, path))
        .catch(failing("write", name));
    },
  };
}

/** A FAT partition inside a disk or an image file, reached through mtools without mounting it. */
export function fatPartition(path: string, offset: number): BootPartition {
  // mtools gives @@ and ? in a path a meaning, so it is not shown the folders. It also doubts a card's geometry.
  const drive = ["-i", `${basename(path)}@@${offset}`];
  const options = { cwd: dirname(path), env: { MTOOLS_SKIP_CHECK: "1" } };
  return {
    async has(name) {
      const list = await runTool("mdir", [...drive, "-/", "-a", "-b", "::"], "cannot read the boot partition", options);
      return list.toLowerCase().split("\n").includes(`::/${name}`);
    },
    read: (name) => runTool("mcopy", [...drive, `::/${name}`, "-"], `cannot read ${name}`, options),
    async write(name, input) {
      await runTool("mcopy", [...drive, "-o", "-", `::/${name}`], `cannot write ${name}`, { ...options, input });
    },
  };
}

async function findCmdline(partition: BootPartition): Promise<string | null> {
  for (const name of CMDLINES) if (await partition.has(name)) return name;
  return null;
}

/** Refuses a partition that cannot become a node's, and names its cmdline.txt. `source` is what the user called it. */
async function checkPartition(partition: BootPartition, source: string): Promise<string> {
  const cmdline = await findCmdline(partition);
  if (cmdline === null)
    throw new InputError(`${source}: found no cmdline.txt; a Pi's boot partition is named bootfs or system-boot`);
  // A system without cloud-init would ignore the files, and boot with no way in.
  if (!(await partition.has("user-data")))
    throw new InputError(
      `${source}: found no user-data, so this system has no cloud-init; use Raspberry Pi OS Trixie or Ubuntu Server`,
    );
  return cmdline;
}

/** Writes the node's files and reads them back. */
export async function writeSeed(partition: BootPartition, seed: Seed, source: string): Promise<void> {
  const cmdline = await checkPartition(partition, source);
  const files = { ...seed.files, [cmdline]: withKernelArguments(await partition.read(cmdline), seed.kernelArguments) };
  for (const [name, content] of Object.entries(files)) {
    await partition.write(name, content);
    if ((await partition.read(name)) !== content)
      throw new Failure(`${name} reads back differently from what was written; try another card`);
  }
}

/** On a card that has never had a node's files, those that are there may be the user's work, so each gets a copy. */
export async function keepOriginals(partition: BootPartition, { files }: Seed, source: string): Promise<void> {
  await checkPartition(partition, source);
  if ((await partition.has("meta-data")) && (await partition.read("meta-data")).includes(INSTANCE_PREFIX)) return;
  for (const name of Object.keys(files)) {
    const copy = `${name}.original`;
    if ((await partition.has(name)) && !(await partition.has(copy)))
      await partition.write(copy, await partition.read(name));
  }
}

/** Copies the image up to the end of its boot partition. Most of that is empty, and is left as holes. */
async function copyStart(image: Image, path: string, signal: AbortSignal): Promise<void> {
  const zeros = Buffer.alloc(CHUNK);
  const file = await open(path, "wx");
  try {
    let size = 0;
    for await (const chunk of image.chunks()) {
      signal.throwIfAborted();
      const isEmpty = chunk.equals(zeros.subarray(0, chunk.length));
      if (!isEmpty && (await file.write(chunk, 0, chunk.length, size)).bytesWritten < chunk.length)
        throw new Error("no space left");
      size += chunk.length;
      if (size >= image.bootEnd) break;
    }
    await file.truncate(size);
  } finally {
    await file.close();
  }
}

/** Refuses an image that cannot become a node, before a card is erased for it. mtools cannot look into a packed one. */
export async function checkImage(image: Image, signal: AbortSignal): Promise<void> {
  const failing = (error: unknown): never => {
    if (signal.aborted) throw new Failure("stopped; nothing was written");
    if (error instanceof InputError || error instanceof Failure) throw error;
    throw new Failure(`${tmpdir()}: cannot unpack the boot partition there: ${causeOf(error)}; set TMPDIR`);
  };
  const directory = await mkdtemp(join(tmpdir(), "fuzzyscale-")).catch(failing);
  try {
    const copy = join(directory, "start.img");
    await copyStart(image, copy, signal);
    await checkPartition(fatPartition(copy, image.bootOffset), image.path);
    signal.throwIfAborted();
  } catch (error) {
    failing(error);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
