import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** Each program, and where it comes from: a Debian package, unless it says otherwise. */
const PROGRAMS = {
  mmdebstrap: "mmdebstrap",
  sfdisk: "fdisk",
  "mkfs.vfat": "dosfstools",
  "mkfs.ext4": "e2fsprogs",
  mcopy: "mtools",
  readelf: "binutils",
  ip: "iproute2",
  unshare: "util-linux",
  nsenter: "util-linux",
  setpriv: "util-linux",
  ssh: "openssh-client",
  "ansible-playbook": "ansible-core",
  docker: "docker-cli, or docker.io before Debian 13; only the client is used",
};

const isInstalled = (name) => (process.env.PATH ?? "").split(delimiter).some((path) => existsSync(join(path, name)));

/** Debian's packages run programs while they are installed, which happens on this machine. */
function missingEmulation({ name, node }) {
  if (node === process.arch) return [];
  if (!isInstalled("arch-test")) return ["arch-test (arch-test)"];
  if (spawnSync("arch-test", [name]).status === 0) return [];
  return [`a way to run ${name} programs (qemu-user-static, registered in /proc/sys/fs/binfmt_misc)`];
}

/** A line for each thing that a run needs and this machine lacks. */
export function missingNeeds(architecture) {
  const programs = {
    [architecture.qemu]: architecture.qemuPackage,
    ...PROGRAMS,
    ...(architecture.conda && { micromamba: "conda-forge" }),
  };
  return [
    ...(process.platform === "linux" && process.getuid() === 0 ? [] : ["root on Linux, for the namespaces"]),
    ...(existsSync("/dev/net/tun") ? [] : ["/dev/net/tun, for the guests' network cards"]),
    ...Object.entries(programs).flatMap(([name, source]) => (isInstalled(name) ? [] : `${name} (${source})`)),
    ...missingEmulation(architecture),
  ];
}
