// One emulated node. All its state is in the run's folder, so a later process can take over a guest that runs.
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { bootPartition } from "./card/system.js";
import { qemuArguments } from "./qemu.js";
import { eventually } from "./wait.js";

export class Guest {
  #testbed;
  #mac;

  constructor(testbed, { name, address, mac }) {
    this.#testbed = testbed;
    this.#mac = mac;
    this.name = name;
    this.address = address;
    this.disk = this.#file("img");
    this.socket = this.#file("sock");
  }

  #file(extension) {
    return join(this.#testbed.folder, `${this.name}.${extension}`);
  }

  /** Does the part of a Pi's firmware: boots the kernel with the command line that is on the card. */
  async powerOn() {
    const { architecture, card } = this.#testbed;
    const { stdout: commandLine } = await execa("mtype", ["-i", bootPartition(this.disk), "::/cmdline.txt"]);
    await execa(architecture.qemu, [
      ...qemuArguments({ architecture, card, disk: this.disk, commandLine, consoleFile: this.#file("console.log") }),
      ...["-netdev", `tap,id=lan,ifname=${this.name},script=no,downscript=no`],
      ...["-device", `virtio-net-pci,netdev=lan,mac=${this.#mac},romfile=`],
      ...["-daemonize", "-pidfile", this.#file("pid")],
    ]);
  }

  /** What the guest has not yet written to its disk is lost. */
  async cutPower() {
    if (!existsSync(this.#file("pid"))) return;
    const pid = Number(readFileSync(this.#file("pid"), "utf8"));
    await this.#disconnect();
    if (existsSync(`/proc/${pid}`)) process.kill(pid, "SIGKILL");
    await eventually(`${this.name} to stop`, () => assert(!existsSync(`/proc/${pid}`)));
    rmSync(this.#file("pid"));
  }

  async unplug() {
    await this.#disconnect();
    await execa("ip", ["link", "set", this.name, "down"]);
  }

  async plugIn() {
    await execa("ip", ["link", "set", this.name, "up"]);
  }

  #ssh(options, command = [], settings = {}) {
    const sharing = ["-S", this.#file("ssh"), "-o", "ControlMaster=auto", "-o", "ControlPersist=yes"];
    const { env } = this.#testbed;
    return execa("ssh", [...sharing, ...options, `ops@${this.address}`, ...command], { env, ...settings });
  }

  async #disconnect() {
    await this.#ssh(["-O", "exit"], [], { reject: false });
  }

  /** What a shell script prints, run as root. */
  async shell(script) {
    return (await this.#ssh([], ["sudo", "-n", "bash", "-euo", "pipefail"], { input: script, timeout: 600_000 }))
      .stdout;
  }

  /** Waits until cloud-init has finished, and brings the engine's socket here: Docker's client is slow in a guest. */
  async connect() {
    await this.#disconnect();
    await eventually(`${this.name} to boot`, () => this.shell("test -e /run/cloud-init/result.json"), { minutes: 20 });
    await this.shell("systemctl start docker; chown ops /run/docker.sock");
    await this.#ssh(["-O", "forward", "-L", `${this.socket}:/run/docker.sock`]);
  }

  /** What this machine's Docker client prints, talking to the guest's engine. */
  async docker(...args) {
    const { env } = this.#testbed;
    return (await execa("docker", ["--host", `unix://${this.socket}`, ...args], { env, timeout: 600_000 })).stdout;
  }
}
