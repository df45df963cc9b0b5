import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { causeOf, Failure, InputError } from "../../../util/errors.ts";
import { type Seed, withKernelArguments } from "../seed.ts";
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
export async function checkPartition(partition: BootPartition, source: string): Promise<string> {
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
export async function plantSeed(partition: BootPartition, seed: Seed, source: string): Promise<void> {
  const cmdline = await checkPartition(partition, source);
  const files = { ...seed.files, [cmdline]: withKernelArguments(await partition.read(cmdline), seed.kernelArguments) };
  for (const [name, content] of Object.entries(files)) {
    await partition.write(name, content);
    if ((await partition.read(name)) !== content)
      throw new Failure(`${name} reads back differently from what was written; try another card`);
  }
}
