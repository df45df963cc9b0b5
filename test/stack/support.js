import { cpSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import { packagePath } from "../../src/util/files.ts";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";

/** Runs `docker stack config`, which needs no engine. The client sees no variables but `variables`. */
export function dockerStackConfig(context, variables, overlays = []) {
  const docker = needProgram(context, "docker");
  const home = scratch();
  const files = ["docker-compose.yml", ...overlays].flatMap((file) => ["-c", resolve(packagePath(), file)]);
  return execa(docker, ["stack", "config", ...files], {
    env: { ...variables, DOCKER_HOST: `unix://${join(home, "no-engine.sock")}`, DOCKER_CONFIG: home },
    extendEnv: false,
    reject: false,
  });
}

/** The stack as Docker would deploy it. */
export async function renderStack(context, variables = {}, overlays = []) {
  const { exitCode, stdout, stderr } = await dockerStackConfig(context, { TAG: "1", ...variables }, overlays);
  if (exitCode !== 0 || stderr) throw new Error(stderr);
  return parse(stdout);
}

/** Copies under `root` what a Dockerfile copies, and nothing else. `command` is its ENTRYPOINT, or else its CMD. */
export function unpackImage(dockerfile, root, buildArguments = {}) {
  const text = readFileSync(packagePath(dockerfile), "utf8")
    .replaceAll("\\\n", "")
    .replace(/\$\{([A-Z]+)\}/g, (_, name) => buildArguments[name]);
  const copies = Array.from(text.matchAll(/^COPY (\S+) (\S+)$/gm), ([, from, to]) => ({ from, to }));
  for (const { from, to } of copies) cpSync(packagePath(from), join(root, to), { recursive: true });
  const [program, script] = JSON.parse((/^ENTRYPOINT (.*)$/m.exec(text) ?? /^CMD (.*)$/m.exec(text))[1]);
  return {
    sources: copies.map(({ from }) => from),
    command: [program === "node" ? process.execPath : program, join(root, script)],
    healthCheck: /^HEALTHCHECK .*? CMD (.*)$/m.exec(text)?.[1],
  };
}
