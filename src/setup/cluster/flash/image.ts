import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { execa } from "execa";
import { causeOf, InputError, messageOf } from "../../../util/errors.ts";
import { runTool, toolPath } from "./tools.ts";

export const CHUNK = 4 * 2 ** 20;
const SECTOR = 512;
const XZ_MAGIC = Buffer.from("fd377a585a00", "hex");
/** The partition types of FAT16 and FAT32. */
const FAT_TYPES = [0x04, 0x06, 0x0b, 0x0c, 0x0e];
const AGAIN = "download it again";

/** An operating system's image. Sizes and offsets are in bytes, unpacked. */
export interface Image {
  readonly path: string;
  readonly size: number;
  readonly bootOffset: number;
  readonly bootEnd: number;
  chunks(): AsyncIterable<Buffer>;
}

async function* plainChunks(path: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(path, { highWaterMark: CHUNK });
  } catch (error) {
    throw new InputError(`${path}: cannot read the image: ${causeOf(error)}`);
  }
}

async function* xzChunks(path: string): AsyncGenerator<Buffer> {
  const xz = execa(toolPath("xz"), ["--decompress", "--stdout", resolve(path)], {
    buffer: { stdout: false },
    stdin: "ignore",
    reject: false,
  });
  try {
    yield* xz.stdout;
    const { failed, stderr } = await xz;
    if (failed) throw new InputError(`${path}: cannot unpack it (${stderr}); ${AGAIN}`);
  } finally {
    xz.kill();
  }
}

/** The index is at the end of the file, so this also finds a download that stopped early. */
async function xzSize(path: string): Promise<number> {
  toolPath("xz");
  try {
    const list = await runTool("xz", ["--robot", "--list", resolve(path)], `${path}: cannot unpack it`);
    return Number(/^totals(?:\t\d+){3}\t(\d+)/m.exec(list)?.[1]);
  } catch (error) {
    throw new InputError(`${messageOf(error)}; ${AGAIN}`);
  }
}

async function firstSector(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  let start = Buffer.alloc(0);
  for await (const chunk of chunks) {
    start = Buffer.concat([start, chunk]);
    if (start.length >= SECTOR) break;
  }
  return start;
}

/** The four entries of a master boot record, or none if the sector is not one. */
function partitionsOf(sector: Buffer): { type: number; start: number; end: number }[] {
  if (sector.length < SECTOR || sector.readUInt16BE(510) !== 0x55aa) return [];
  return [446, 462, 478, 494].map((at) => {
    const start = sector.readUInt32LE(at + 8) * SECTOR;
    return { type: sector.readUInt8(at + 4), start, end: start + sector.readUInt32LE(at + 12) * SECTOR };
  });
}

/** Checks what can be checked without unpacking the whole image, so that a wrong file costs no card its content. */
export async function openImage(path: string): Promise<Image> {
  const isXz = (await firstSector(plainChunks(path))).subarray(0, XZ_MAGIC.length).equals(XZ_MAGIC);
  const size = isXz ? await xzSize(path) : (await stat(path)).size;
  const chunks = (): AsyncIterable<Buffer> => (isXz ? xzChunks(path) : plainChunks(path));
  const partitions = partitionsOf(await firstSector(chunks()));
  const boot = partitions.find(({ type }) => FAT_TYPES.includes(type));
  if (!boot)
    throw new InputError(`${path}: it has no FAT boot partition; give a Raspberry Pi image, as .img or .img.xz`);
  if (partitions.some(({ end }) => end > size)) throw new InputError(`${path}: the image is cut short; ${AGAIN}`);
  return { path, size, bootOffset: boot.start, bootEnd: boot.end, chunks };
}
