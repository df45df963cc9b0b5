import * as z from "zod";
import { formatNumber, quote } from "../../../util/format.ts";
import { parseJson } from "../../../util/values.ts";

export const LSBLK_COLUMNS = "NAME,TYPE,SIZE,RM,RO,MODEL,MOUNTPOINTS";

const blockDevice = z.object({
  name: z.string(),
  type: z.string(),
  size: z.number(),
  rm: z.boolean(),
  ro: z.boolean(),
  model: z.string().nullable(),
  mountpoints: z.array(z.string().nullable()),
  get children() {
    return z.array(blockDevice).optional();
  },
});

export type Disk = z.infer<typeof blockDevice>;

/** The one device that `lsblk --json --bytes --paths` was asked about, or null if the answer is anything else. */
export function parseLsblk(json: string): Disk | null {
  return parseJson(z.object({ blockdevices: z.tuple([blockDevice]) }), json)?.blockdevices[0] ?? null;
}

const SYSTEM_MOUNT = /^(\/|\[SWAP\]|\/(boot|efi|usr|var|home|cdrom|run\/live)(\/.*)?)$/;

const withDescendants = (disk: Disk): Disk[] => [disk, ...(disk.children ?? []).flatMap(withDescendants)];
const gigabytes = (bytes: number): string => `${formatNumber(bytes / 1e9)} GB`;

export function describeDisk({ name, model, size }: Disk): string {
  return `${name} (${model?.trim() ? `${model.trim()}, ` : ""}${gigabytes(size)})`;
}

/**
 * Why this disk must not be written, or null. `mmcType` is the kernel's word for what is in a built-in slot:
 * a card there does not count as removable, and only that word tells it (SD) from a soldered disk (MMC).
 */
export function diskRefusal(disk: Disk, mmcType: string | null, imageSize: number): string | null {
  const parts = withDescendants(disk);
  const mounts = parts.flatMap(({ name, mountpoints }) => mountpoints.flatMap((at) => (at ? [{ name, at }] : [])));
  const system = mounts.find(({ at }) => SYSTEM_MOUNT.test(at));
  if (system) return `it holds this machine's system (${quote(system.at)}); lsblk shows which disk is the card`;
  if (disk.type !== "disk") return "it is not a whole disk; name the card itself, such as /dev/sdb for /dev/sdb1";
  if (!disk.rm && mmcType !== "SD") return "it is not removable; lsblk shows which disk is the card";
  const [mount] = mounts;
  if (mount) return `${mount.name} is mounted at ${quote(mount.at)}; unmount it first`;
  const holder = parts.find(({ type }) => type !== "disk" && type !== "part");
  if (holder) return `${holder.name} (${holder.type}) is using it; close that first`;
  if (disk.size === 0) return "there is no card in it";
  if (disk.ro) return "it is read-only; check the card's lock switch";
  if (disk.size < imageSize) return `the image needs ${gigabytes(imageSize)}; use a larger card`;
  return null;
}
