/**
 * By Debian's name, which is also Docker's. Without `conda`, the images get Debian's Node.js in place of Node 22.
 * The CPU models are old ones, because vector instructions are slow to emulate.
 */
export const ARCHITECTURES = {
  amd64: {
    name: "amd64",
    node: "x64",
    triplet: "x86_64-linux-gnu",
    loader: "/lib64/ld-linux-x86-64.so.2",
    conda: "linux-64",
    qemu: "qemu-system-x86_64",
    qemuPackage: "qemu-system-x86",
    machine: ["-machine", "q35,sata=off,smbus=off", "-cpu", "Nehalem"],
    console: "ttyS0",
  },
  arm64: {
    name: "arm64",
    node: "arm64",
    triplet: "aarch64-linux-gnu",
    loader: "/lib/ld-linux-aarch64.so.1",
    conda: null,
    qemu: "qemu-system-aarch64",
    qemuPackage: "qemu-system-arm",
    machine: ["-machine", "virt", "-cpu", "cortex-a53"],
    console: "ttyAMA0",
  },
};
