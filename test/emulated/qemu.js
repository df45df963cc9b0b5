import { join } from "node:path";

/**
 * The arguments of a machine that boots the kernel in the folder `card` from the file `disk`. It is emulated in
 * software even where KVM is at hand, so that every run meets nodes as slow as a small Pi. It has one CPU, because
 * emulated CPUs that outnumber the real ones spend their time waiting for each other.
 */
export function qemuArguments({ architecture, card, disk, commandLine, consoleFile }) {
  return [
    ...["-accel", "tcg,thread=single", ...architecture.machine, "-smp", "1", "-m", "2048"],
    ...["-nodefaults", "-display", "none", "-no-reboot", "-device", "virtio-rng-pci"],
    ...["-chardev", `file,id=console,append=on,path=${consoleFile}`, "-serial", "chardev:console"],
    ...["-drive", `file=${disk},format=raw,if=virtio,cache=unsafe`],
    ...["-kernel", join(card, "vmlinuz"), "-initrd", join(card, "initrd.img"), "-append", commandLine],
  ];
}
