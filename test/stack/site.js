// Runs services of the rendered stack as plain processes. Only their addresses and paths are changed.
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../../src/util/address.ts";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { renderStack } from "./support.js";

const PATH = /(?<=^|[\s=])\/(?:app|dev\/shm|etc|home|mosquitto|prometheus|run|var)\b/gm;
const ADDRESS = /\b([a-z-]+|127\.0\.0\.1|0\.0\.0\.0):(\d{4})\b/g;
const NOBODY = 65534;

function write(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

export async function openSite(context, variables, overlays) {
  const stack = await renderStack(context, variables, overlays);
  const directory = scratch();
  chmodSync(directory, 0o755);
  const secrets = Object.fromEntries(Object.keys(stack.secrets).map((name) => [name, randomBytes(12).toString("hex")]));
  const ports = { mosquitto: await freePort(), prometheus: await freePort(), daemon: await freePort() };
  const addresses = new Map([
    ["mosquitto:1883", ports.mosquitto],
    ["prometheus:9090", ports.prometheus],
    ["daemon:9470", ports.daemon],
  ]);

  /** Each service has a folder for its root. An address that is not the test's own is an error. */
  const rootOf = (name) => join(directory, name);
  const rewrite = (name, text) =>
    text
      .replace(PATH, (path) => rootOf(name) + path)
      .replace(/^listener (\d+) (\S+)$/m, "listener $2:$1")
      .replace(ADDRESS, (address, host, port) => {
        const own = addresses.get(/^\d/.test(host) ? `${name}:${port}` : address);
        if (!own) throw new Error(`${name} uses ${address}, where nothing listens`);
        return `127.0.0.1:${own}`;
      })
      .replace(/^listener (\S+):(\d+)$/m, "listener $2 $1");

  function mountSecrets(folder, names) {
    for (const secret of names) write(join(folder, secret), `${secrets[secret]}\n`);
  }

  /** `edit` is for a config's further paths. `isHealthy` runs the service's own health check. */
  function start(name, entrypoint, { edit = (text) => text, ...options } = {}) {
    const { command, environment = {}, configs = [], healthcheck, ...service } = stack.services[name];
    const here = (text) => rewrite(name, text);
    mountSecrets(join(rootOf(name), "run/secrets"), service.secrets?.map(({ source }) => source) ?? []);
    for (const { source, target } of configs) {
      write(join(rootOf(name), target), edit(here(readFileSync(stack.configs[source].file, "utf8"))));
    }
    const env = Object.fromEntries(Object.entries(environment).map(([key, value]) => [key, here(value)]));
    const [program, ...args] = [...entrypoint, ...command.map(here)];
    const search = { PATH: `${process.env.PATH}:/usr/sbin` };
    const child = execa(program, args, { env: { ...search, ...env }, extendEnv: false, reject: false, ...options });
    onTestFinished(async () => {
      child.kill();
      await child;
    });
    const isHealthy = async () => {
      const [form, ...words] = healthcheck.test.map(here);
      const [check, ...rest] = form === "CMD" ? words : ["sh", "-c", ...words];
      return (await execa(check, rest, { env: search, extendEnv: false, reject: false })).exitCode === 0;
    };
    return { child, isHealthy };
  }

  function spawnBroker() {
    for (const program of ["mosquitto", "mosquitto_passwd", "mosquitto_sub"]) needProgram(context, program);
    const memory = join(rootOf("mosquitto"), "dev/shm");
    mkdirSync(memory, { recursive: true });
    chmodSync(memory, 0o1777);
    // As in the stack, it never runs as root.
    return start("mosquitto", [], process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY, cwd: directory } : {});
  }

  async function startBroker() {
    const broker = spawnBroker();
    await expect.poll(broker.isHealthy).toBe(true);
    return broker;
  }

  const urlOf = (name, scheme = "http") => `${scheme}://127.0.0.1:${ports[name]}`;
  return { stack, secrets, addresses, rootOf, urlOf, mountSecrets, start, spawnBroker, startBroker };
}
