// A disk laid out like Raspberry Pi OS, with Debian and cloud-init: what a user would download.
import { copyFile, cp, mkdir, readdir, rm, symlink, truncate, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { debianArchive } from "../packages.js";
import { run } from "../programs.js";

/** Laid over the root file system. */
export const FILES = fileURLToPath(new URL("files", import.meta.url));

const SECTOR = 512;
const BOOT = { start: 8192, sectors: 131072 };
const ROOT = { start: BOOT.start + BOOT.sectors, sectors: 7 * 2 ** 20 };

/** The boot partition, as mtools names it. */
export const bootPartition = (disk) => `${disk}@@${BOOT.start * SECTOR}`;

/** The nodes cannot install anything, so they also have what `cluster up` and cloud-init would fetch. */
const PACKAGES = [
  ...["systemd-sysv", "udev", "dbus", "systemd-resolved", "cloud-init", "netplan.io", "openssh-server", "sudo"],
  ...["python3-apt", "docker.io", "docker-cli", "docker-buildx", "iptables", "chrony", "avahi-daemon"],
  ...["iproute2", "tzdata", "procps", "ca-certificates", "busybox-static", "e2fsprogs", "dosfstools"],
];

/** They would take minutes of the emulated CPU at a random time. */
const MASKED = [
  "apt-daily.timer",
  "apt-daily-upgrade.timer",
  "fstrim.timer",
  "e2scrub_all.timer",
  "e2scrub_reap.service",
];

export function systemPackages(architecture) {
  return debianArchive("system", architecture, "minbase", [`linux-image-cloud-${architecture.name}`, ...PACKAGES]);
}

/**
 * Without `norandmaps`, qemu translates a program's code anew at each start, since it lands at other addresses.
 * The defences against speculation guard nothing here, and flush qemu's address cache at each system call. On arm64
 * the worst of them stays on unless the kernel's own address is fixed too.
 * On a busy host the kernel's check of its timer fails, and it panics.
 */
export function commandLineOf(architecture) {
  return `console=${architecture.console} root=/dev/vda2 rw net.ifnames=0 norandmaps nokaslr mitigations=off nowatchdog no_timer_check panic=-1`;
}

/** Takes out this machine's traces, and all that must differ between two nodes. */
async function generalize(root) {
  const hostKeys = (await readdir(join(root, "etc/ssh"))).filter((name) => name.startsWith("ssh_host_"));
  const paths = ["etc/apt/sources.list", "etc/hostname", "etc/resolv.conf", "var/lib/dbus/machine-id"];
  for (const path of [...paths, ...hostKeys.map((name) => `etc/ssh/${name}`)])
    await rm(join(root, path), { force: true });
  await writeFile(join(root, "etc/machine-id"), "");
  await symlink("../run/systemd/resolve/stub-resolv.conf", join(root, "etc/resolv.conf"));
}

async function partition(disk, root, architecture) {
  await writeFile(disk, "");
  await truncate(disk, (ROOT.start + ROOT.sectors) * SECTOR);
  const input = `label: dos\n${BOOT.start},${BOOT.sectors},e\n${ROOT.start},${ROOT.sectors},83\n`;
  await run("sfdisk", [disk], { input });
  await run("mkfs.vfat", ["-F", "16", "-n", "bootfs", "--offset", `${BOOT.start}`, disk, `${BOOT.sectors / 2}`]);
  const files = { "cmdline.txt": `${commandLineOf(architecture)}\n`, "user-data": "#cloud-config\n" };
  for (const [name, input] of Object.entries(files))
    await run("mcopy", ["-i", bootPartition(disk), "-", `::/${name}`], { input });
  const layout = `offset=${ROOT.start * SECTOR},lazy_itable_init=0,nodiscard`;
  await run("mkfs.ext4", ["-F", "-d", root, "-E", layout, disk, `${ROOT.sectors / 2}k`]);
}

/** Writes `card.img`, `vmlinuz` and `initrd.img` into `folder`. */
export async function writeSystem(folder, architecture, packages) {
  const root = join(folder, "root");
  await mkdir(join(root, "boot/firmware"), { recursive: true });
  await run("tar", ["--extract", "--numeric-owner", "--xattrs", "--file", packages.path, "--directory", root]);
  await generalize(root);
  await cp(FILES, root, { recursive: true });
  for (const unit of MASKED) await symlink("/dev/null", join(root, "etc/systemd/system", unit));
  for (const name of ["vmlinuz", "initrd.img"]) await copyFile(join(root, name), join(folder, name));
  await partition(join(folder, "card.img"), root, architecture);
  await rm(root, { recursive: true });
}
