// The image that `cluster flash` is given. No registry is in reach of the nodes, so it holds what they would pull.
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cached, digestOf } from "../cache.js";
import { run } from "../programs.js";
import { qemuArguments } from "../qemu.js";
import { commandLineOf, FILES, systemPackages, writeSystem } from "./system.js";

const LOAD_MINUTES = 30;

/** Boots the disk once, with no network card and with `load-images` in place of systemd. */
async function loadImages(card, architecture, archives) {
  const consoleFile = join(card, "console.log");
  const commandLine = `${commandLineOf(architecture)} init=/usr/local/sbin/load-images`;
  const machine = qemuArguments({ architecture, card, disk: join(card, "card.img"), commandLine, consoleFile });
  const drives = archives.flatMap((file) => [
    "-drive",
    `file=${file.replaceAll(",", ",,")},format=raw,if=virtio,readonly=on`,
  ]);
  await run(architecture.qemu, [...machine, ...drives], { timeout: LOAD_MINUTES * 60_000 });
  const output = await readFile(consoleFile, "utf8");
  if (!output.includes("All images are loaded")) throw new Error(`cannot load the images:\n${output.slice(-4000)}`);
}

/** A folder with `card.img` and its kernel. Of two `docker save` archives with one name, the later keeps it. */
export async function buildCard(architecture, archives) {
  const packages = await systemPackages(architecture);
  const entries = await readdir(FILES, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const recipe = [fileURLToPath(new URL("system.js", import.meta.url)), ...files.sort()];
  const inputs = [packages.key, await Promise.all([...recipe, ...archives].map(digestOf))];
  return cached("card", inputs, async (card) => {
    await writeSystem(card, architecture, packages);
    await loadImages(card, architecture, archives);
  });
}
