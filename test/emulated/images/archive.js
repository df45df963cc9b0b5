// Images in the format of `docker save`, made without Docker.
import { createHash } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { digestOf } from "../cache.js";
import { run } from "../programs.js";

/** The same files give the same bytes, and so the same card from the cache. */
function pack(folder, file) {
  return run("tar", ["--create", "--sort=name", "--mtime=@0", "--numeric-owner", "--file", file, "-C", folder, "."]);
}

/**
 * Writes the archive `file`. `layers` are folders by name, and each image is `{ name, layers, config }`, with the
 * names of its layers from the bottom up.
 */
export async function writeArchive(file, architecture, layers, images) {
  const content = `${file}.content`;
  await mkdir(content);
  const digests = {};
  for (const [name, folder] of Object.entries(layers)) {
    await pack(folder, join(content, `${name}.tar`));
    digests[name] = `sha256:${await digestOf(join(content, `${name}.tar`))}`;
  }
  const manifest = [];
  for (const image of images) {
    const description = JSON.stringify({
      architecture: architecture.name,
      os: "linux",
      config: { Env: ["PATH=/usr/local/bin:/usr/bin:/bin"], ...image.config },
      rootfs: { type: "layers", diff_ids: image.layers.map((name) => digests[name]) },
      history: image.layers.map((name) => ({ created_by: name })),
    });
    const Config = `${createHash("sha256").update(description).digest("hex")}.json`;
    await writeFile(join(content, Config), description);
    manifest.push({ Config, RepoTags: [image.name], Layers: image.layers.map((name) => `${name}.tar`) });
  }
  await writeFile(join(content, "manifest.json"), JSON.stringify(manifest));
  await pack(content, file);
  await rm(content, { recursive: true });
}
