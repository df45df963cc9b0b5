// Debian's and conda-forge's packages, fetched through their own clients. Nothing else in a run needs the internet.
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { cached } from "./cache.js";
import { run } from "./programs.js";

const SUITE = "trixie";

/** The mirror that this machine's apt uses, if it is a Debian. Otherwise mmdebstrap chooses. */
async function mirrors() {
  const { stdout } = await run("apt-get", ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"]);
  return stdout.split("\n").filter(Boolean).slice(0, 1);
}

/** A tar file of `packages` and what they depend on. The variant `minbase` installs them, and `extract` only unpacks. */
export async function debianArchive(name, architecture, variant, packages) {
  const options = [
    `--variant=${variant}`,
    `--architectures=${architecture.name}`,
    `--include=${packages.join(",")}`,
    SUITE,
  ];
  const folder = await cached(name, options, async (folder) => {
    // Its mounts and its processes go with these namespaces.
    const confined = ["--mount-proc", "--pid", "--kill-child", "mmdebstrap"];
    await run("unshare", [...confined, ...options, join(folder, "root.tar"), ...(await mirrors())], {
      env: { TMPDIR: folder },
    });
  });
  return { key: basename(folder), path: join(folder, "root.tar") };
}

/** A folder with `bin` and `lib`. */
export async function condaPrefix(name, architecture, spec) {
  const options = ["--platform", architecture.conda, "--override-channels", "--channel", "conda-forge", spec];
  const folder = await cached(name, options, async (folder) => {
    const root = join(folder, "mamba");
    await run("micromamba", ["create", "--yes", "--root-prefix", root, "--prefix", join(folder, "prefix"), ...options]);
    await rm(root, { recursive: true, force: true });
  });
  return { key: basename(folder), path: join(folder, "prefix") };
}
