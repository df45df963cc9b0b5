import { chmodSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { V1_FILE } from "../setup/cluster/support.js";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";

const CLI = [process.execPath, resolve("dist/cli.js")];
const ESCAPE = "\x1b";
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;]*m`);

/** Runs its arguments on a pseudo-terminal, and ends them once they have printed $UNTIL. */
const ON_TERMINAL = `
import os, pty, signal, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execv(sys.argv[1], sys.argv[1:])
while True:
    try:
        text = os.read(terminal, 65536)
    except OSError:
        break
    if not text:
        break
    sys.stdout.buffer.write(text)
    if os.environ.get("UNTIL", "\\0").encode() in text:
        os.kill(pid, signal.SIGTERM)
        del os.environ["UNTIL"]
`;

async function outputOf(context, { onTerminal, env, command }) {
  const [program, ...args] = onTerminal ? [needProgram(context, "python3"), "-c", ON_TERMINAL, ...command] : command;
  const options = { extendEnv: false, env: { PATH: process.env.PATH, TERM: "xterm", ...env }, all: true };
  return (await execa(program, args, { ...options, reject: false, timeout: 30_000 })).all;
}

describe.for([
  ["a terminal", { onTerminal: true, colour: true, redraws: true }],
  ["a terminal with NO_COLOR", { onTerminal: true, env: { NO_COLOR: "please" }, colour: false, redraws: true }],
  ["a dumb terminal", { onTerminal: true, env: { TERM: "dumb" }, colour: false, redraws: false }],
  ["a pipe", { onTerminal: false, colour: false, redraws: false }],
  ["a pipe with FORCE_COLOR", { onTerminal: false, env: { FORCE_COLOR: "1" }, colour: true, redraws: false }],
])("%s", ([, place]) => {
  const has = place.colour ? "have" : "have no";

  test(`help and errors ${has} colour`, async (context) => {
    for (const [args, word] of [
      [["--help"], "Usage:"],
      [["simualte"], "error:"],
    ]) {
      const output = await outputOf(context, { ...place, command: [...CLI, ...args] });
      expect(output).toContain(word);
      expect(output.includes(ESCAPE)).toBe(place.colour);
    }
  });

  test(`a progress bar is ${place.redraws ? "drawn" : "left out"}, and results have no colour`, async (context) => {
    const output = await outputOf(context, { ...place, command: [...CLI, "simulate", "spr", "--requests", "1000"] });
    expect(output).toMatch(/throughput/i);
    expect(output.includes(ESCAPE)).toBe(place.redraws);
    expect(output).not.toMatch(COLOUR);
  });

  test(`Ansible's lines ${has} colour`, async (context) => {
    // The real Ansible, with a task on this machine in place of the playbook, so that no node is called.
    const folder = scratch({
      "ansible-playbook": `#!/bin/sh\nexec ${needProgram(context, "ansible")} localhost -m debug`,
    });
    chmodSync(join(folder, "ansible-playbook"), 0o755);
    const env = { ...place.env, PATH: `${folder}:${process.env.PATH}`, HOME: folder, LANG: "C.UTF-8" };
    const command = [...CLI, "cluster", "down", "--file", V1_FILE];
    const output = await outputOf(context, { ...place, env, command });
    expect(output).toContain("Hello world!");
    expect(output.includes(ESCAPE)).toBe(place.colour);
  });

  // Elsewhere they are JSON lines.
  if (!place.onTerminal) return;
  test(`logs ${has} colour`, async (context) => {
    const env = { ...place.env, UNTIL: "http://", FUZZYSCALE_GATEWAY_PASSWORD: "hush" };
    const output = await outputOf(context, { ...place, env, command: [...CLI, "local", "--listen", "127.0.0.1:0"] });
    expect(output).toContain("draining the replicas");
    expect(output.includes(ESCAPE)).toBe(place.colour);
  });
});
