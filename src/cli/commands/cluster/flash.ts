import { createInterface } from "node:readline";
import { type Command, Option } from "commander";
import { hostOf, loadCluster } from "../../../setup/cluster/cluster-file.ts";
import { checkImage, keepOriginals, mountedPartition, writeSeed } from "../../../setup/cluster/flash/boot-partition.ts";
import { deviceTarget, fileTarget, type Progress } from "../../../setup/cluster/flash/flash.ts";
import { openImage } from "../../../setup/cluster/flash/image.ts";
import { toolPath } from "../../../setup/cluster/flash/tools.ts";
import { type Seed, seedOf } from "../../../setup/cluster/seed.ts";
import { stopSignal } from "../../../util/async.ts";
import { Failure, InputError } from "../../../util/errors.ts";
import { noSuch } from "../../../util/suggest.ts";
import { examples, note } from "../../output.ts";
import { withProgressBar } from "../../progress.ts";
import { MissingChoice } from "../../usage-errors.ts";

interface Flags {
  readonly file: string;
  readonly image?: string;
  readonly device?: string;
  readonly out?: string;
  readonly boot?: string;
  readonly yes?: boolean;
}

async function isConfirmed(question: string): Promise<boolean> {
  process.stderr.write(question);
  const lines = createInterface({ input: process.stdin });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!process.stdin.isTTY) note("");
  return value.trim().toLowerCase() === "yes";
}

async function flashImage({ image: imageFile, device, out, yes }: Flags, seed: Seed): Promise<void> {
  const place = device ?? out;
  if (!imageFile || !place) throw new MissingChoice("give --image with --device or --out, or give --boot");
  toolPath("mcopy");
  const image = await openImage(imageFile);
  const target = device === undefined ? fileTarget(place, image) : await deviceTarget(place, image);
  if (target.erases && !yes && !(await isConfirmed(`This erases ${target.erases}. Type yes to go on: `)))
    throw new Failure("nothing was written; answer yes, or give --yes");
  const progress: Progress = {
    signal: stopSignal(),
    stage(name, work) {
      note(`${name} ${place}`);
      return withProgressBar(work);
    },
  };
  note(`Checking ${imageFile}`);
  await checkImage(image, progress.signal);
  await target.flash(seed, progress);
}

async function run(name: string, flags: Flags): Promise<void> {
  const cluster = loadCluster(flags.file);
  const node = cluster.nodes.find((candidate) => candidate.name === name);
  const names = cluster.nodes.map((candidate) => candidate.name);
  if (!node) throw new InputError(`${flags.file}: ${noSuch("node", name, names)}`);
  const seed = seedOf(cluster, node);
  if (flags.boot) {
    const partition = mountedPartition(flags.boot);
    await keepOriginals(partition, seed, flags.boot);
    await writeSeed(partition, seed, flags.boot);
  } else await flashImage(flags, seed);
  note(`${name} is ready.${flags.boot ? " Eject the card before you pull it out." : ""}`);
  note(`Once the Pi has booted from it: ssh ${cluster.user}@${hostOf(node)}`);
}

export function defineFlash(command: Command): void {
  command
    .description("write a node's card")
    .argument("<node>", "the node's name in the cluster file")
    .option("--image <file>", "Raspberry Pi OS or Ubuntu Server, as .img or .img.xz")
    .addOption(new Option("--device <disk>", "write to this card (Linux)").conflicts("out"))
    .option("--out <file>", "write to this image file")
    .addOption(
      new Option("--boot <directory>", "write only the node's files, to a mounted boot partition").conflicts([
        "image",
        "device",
        "out",
      ]),
    )
    .option("--yes", "erase without asking")
    .addHelpText(
      "after",
      examples(
        "sudo fuzzyscale cluster flash manager --image raspios-lite.img.xz --device /dev/sdX",
        "fuzzyscale cluster flash worker-1 --boot /Volumes/bootfs",
      ),
    )
    .action(run);
}
