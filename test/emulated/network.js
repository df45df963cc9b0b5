// The namespaces of a run. They hold the guests and all that talks to them, and have no route out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { run } from "./programs.js";

const BRIDGE = "fuzzyscale0";
export const PREFIX_LENGTH = 24;
/** This machine. It forwards nothing and has no name server, so a node's look-up is refused at once. */
export const ROUTER = "10.77.0.1";
export const NODES = [
  { name: "manager", address: "10.77.0.10", mac: "52:54:00:77:00:10" },
  { name: "worker-1", address: "10.77.0.11", mac: "52:54:00:77:00:11" },
];

/** Makes the namespaces, with a tap named after each node. Returns how to end them, which also removes `folder`. */
export async function openNetwork(folder) {
  const script = fileURLToPath(new URL("network.sh", import.meta.url));
  const args = [folder, BRIDGE, `${ROUTER}/${PREFIX_LENGTH}`, ...NODES.map(({ name }) => name)];
  // Detached, so that Ctrl-C does not end it before it has cleaned up.
  const holder = spawn("unshare", ["--net", "--pid", "--mount-proc", "--kill-child", script, ...args], {
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(holder, "exit");
  const isReady = await Promise.race([once(holder.stdout, "data").then(() => true), ended.then(() => false)]);
  if (!isReady) throw new Error("cannot make the network namespace; see above");
  writeFileSync(join(folder, "network.pid"), `${holder.pid}`);
  return async () => {
    holder.stdin.end();
    await ended;
  };
}

/** Runs a command in the namespaces of the run in `folder`, on this terminal. Returns its exit code. */
export async function runInside(folder, command) {
  const ns = `/proc/${readFileSync(join(folder, "network.pid"), "utf8")}/ns`;
  const namespaces = [`--net=${ns}/net`, `--mount=${ns}/mnt`, `--pid=${ns}/pid_for_children`, `--wd=${process.cwd()}`];
  const { exitCode } = await run("nsenter", [...namespaces, "setpriv", "--pdeathsig", "KILL", ...command], {
    stdio: "inherit",
    reject: false,
  });
  return exitCode ?? 1;
}

/** Outside, the nodes' addresses could be somebody's machines. */
export function requireInside() {
  const ours = ["lo", BRIDGE, ...NODES.map(({ name }) => name)];
  const others = Object.keys(networkInterfaces()).filter((name) => !ours.includes(name));
  if (others.length > 0 || !readFileSync("/proc/net/dev", "utf8").includes(`${BRIDGE}:`))
    throw new Error("this runs only inside the guests' network; start it with `npm run test:cluster`");
}
