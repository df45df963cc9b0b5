// Images under the names that the stack pins, made of Debian's and conda-forge's builds of the same programs.
import { readFileSync } from "node:fs";
import { chmod, chown, cp, mkdir, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { cached, digestOf } from "../cache.js";
import { condaPrefix, debianArchive } from "../packages.js";
import { run } from "../programs.js";
import { writeArchive } from "./archive.js";
import { addFile, addLibraries } from "./layer.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const PACKAGES = ["busybox-static", "mosquitto", "mosquitto-clients", "prometheus", "docker-registry"];
const USERS = { root: 0, node: 1000, mosquitto: 1883, nobody: 65534 };

/** What the stack's files, its scripts and the test's functions call. */
const APPLETS = `sh ash awk base64 basename cat chmod chown cp cut date dirname echo env false find grep head hostname
  httpd id kill ln ls mkdir mv nc netstat nslookup pidof printf ps rm sed seq sleep sort tail tee test timeout top touch tr
  true wc wget`.split(/\s+/);

/** Layers and settings as in the real images, by service of docker-compose.yml. */
const SERVICES = {
  gateway: { layers: ["node", "gateway"], config: { User: "nobody", Cmd: ["node", "/app/gateway.mjs"] } },
  "basic-auth-plugin": { layers: ["gateway"], config: { User: "nobody", Cmd: ["sh", "/app/basic-auth.sh"] } },
  prometheus: {
    layers: ["prometheus"],
    config: { User: "nobody", WorkingDir: "/prometheus", Entrypoint: ["prometheus"] },
  },
  mosquitto: { layers: ["mosquitto"], config: {} },
  registry: { layers: ["registry"], config: { Cmd: ["docker-registry", "serve", "/etc/registry.yml"] } },
};

function imageList() {
  const { services } = parse(readFileSync(here("../../../docker-compose.yml"), "utf8"), { merge: true });
  const [, nodeImage] = /^FROM (\S+)/m.exec(readFileSync(here("../../../Dockerfile"), "utf8"));
  return [
    { name: "busybox:latest", layers: [], config: { Cmd: ["sh"] } },
    { name: nodeImage, layers: ["node"], config: { Cmd: ["node"] } },
    ...Object.entries(SERVICES)
      .filter(([service]) => service in services)
      .map(([service, image]) => ({ name: services[service].image, ...image })),
  ].map((image) => ({ ...image, layers: ["base", ...image.layers] }));
}

async function addFolder(layer, path, user) {
  await mkdir(join(layer, path), { recursive: true });
  await chown(join(layer, path), USERS[user], USERS[user]);
}

async function addText(layer, path, text) {
  await mkdir(join(layer, "etc"), { recursive: true });
  await writeFile(join(layer, path), text);
}

/** How to fill each layer, from the unpacked packages in `debian` and from conda-forge's Node.js, if there is one. */
function layerRecipes(architecture, debian, conda) {
  const libraries = `usr/lib/${architecture.triplet}`;
  async function addPrograms(layer, ...paths) {
    for (const path of paths) {
      await addFile(layer, join("usr/bin", path.split("/").at(-1)), join(debian, path));
      await addLibraries(layer, libraries, join(debian, libraries), join(debian, path));
    }
  }
  return {
    async base(layer) {
      await addFile(layer, "bin/busybox", join(debian, "usr/bin/busybox"));
      for (const applet of APPLETS) await symlink("busybox", join(layer, "bin", applet));
      await addFile(layer, architecture.loader, join(debian, libraries, architecture.loader.split("/").at(-1)));
      for (const name of ["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"])
        await addFile(layer, join(libraries, name), join(debian, libraries, name));
      const users = Object.entries(USERS);
      await addText(layer, "etc/passwd", users.map(([n, id]) => `${n}:x:${id}:${id}::/home/${n}:/bin/sh\n`).join(""));
      await addText(layer, "etc/group", users.map(([name, id]) => `${name}:x:${id}:\n`).join(""));
      await addFolder(layer, "tmp", "root");
      await chmod(join(layer, "tmp"), 0o1777);
    },
    async node(layer) {
      await addFolder(layer, "home/node", "node");
      if (conda) {
        await addFile(layer, "usr/local/bin/node", join(conda, "bin/node"));
        await addLibraries(layer, "usr/local/lib", join(conda, "lib"), join(conda, "bin/node"));
      } else {
        await addPrograms(layer, "usr/bin/node");
        // Debian keeps some of its built-in modules in files.
        await cp(join(debian, "usr/share/nodejs"), join(layer, "usr/share/nodejs"), {
          recursive: true,
          verbatimSymlinks: true,
        });
      }
    },
    async gateway(layer) {
      for (const name of ["gateway.mjs", "basic-auth.sh"]) await addFile(layer, join("app", name), here(name));
    },
    async prometheus(layer) {
      await addPrograms(layer, "usr/bin/prometheus");
      await addFolder(layer, "prometheus", "nobody");
    },
    mosquitto: (layer) => addPrograms(layer, "usr/sbin/mosquitto", "usr/bin/mosquitto_passwd", "usr/bin/mosquitto_sub"),
    async registry(layer) {
      await addPrograms(layer, "usr/bin/docker-registry");
      await addText(layer, "etc/registry.yml", "version: 0.1\nstorage:\n  filesystem: {}\n");
    },
  };
}

/** The path of one archive with all the images. */
export async function buildStandIns(architecture) {
  const packages = architecture.conda ? PACKAGES : [...PACKAGES, "nodejs"];
  const debian = await debianArchive("programs", architecture, "extract", packages);
  const conda = architecture.conda && (await condaPrefix("node", architecture, "nodejs=22"));
  const images = imageList();
  const sources = ["stand-ins.js", "layer.js", "archive.js", "gateway.mjs", "basic-auth.sh"].map(here);
  const inputs = [debian.key, conda?.key, images, await Promise.all(sources.map(digestOf))];
  const folder = await cached("images", inputs, async (folder) => {
    const work = join(folder, "work");
    const unpacked = join(work, "debian");
    await mkdir(unpacked, { recursive: true });
    await run("tar", ["--extract", "--file", debian.path, "--directory", unpacked]);
    const layers = {};
    for (const [name, fill] of Object.entries(layerRecipes(architecture, unpacked, conda?.path))) {
      layers[name] = join(work, name);
      await fill(layers[name]);
    }
    await writeArchive(join(folder, "stand-ins.tar"), architecture, layers, images);
    await rm(work, { recursive: true });
  });
  return join(folder, "stand-ins.tar");
}
