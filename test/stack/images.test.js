import { readFileSync } from "node:fs";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/util/address.ts";
import { packagePath } from "../../src/util/files.ts";
import { scratch } from "../support/files.js";
import { needProgram } from "../support/needs.js";
import { unpackImage } from "./support.js";

test.for([
  ["Dockerfile", ".dockerignore"],
  ["functions/Dockerfile", "functions/Dockerfile.dockerignore"],
  // The builder before BuildKit reads only this one.
  ["functions/Dockerfile", ".dockerignore"],
])("what %s copies is let through by %s", ([dockerfile, ignoreFile]) => {
  const kept = readFileSync(packagePath(ignoreFile), "utf8").match(/(?<=^!).+/gm);
  const { sources } = unpackImage(dockerfile, scratch(), { FUNCTION: "calc" });
  expect(sources).not.toEqual([]);
  expect(sources.filter((source) => !kept.some((path) => `${source}/`.startsWith(`${path}/`)))).toEqual([]);
});

test("the main image has what the command line needs", async () => {
  const root = scratch();
  const [node, cli] = unpackImage("Dockerfile", root).command;
  const { version } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
  expect(await execa(node, [cli, "--version"], { cwd: root })).toMatchObject({ stdout: version, stderr: "" });
});

test("a function's health check passes only while the function serves", async (context) => {
  needProgram(context, "wget");
  const { command, healthCheck } = unpackImage("functions/Dockerfile", scratch(), { FUNCTION: "calc" });
  const env = { PATH: process.env.PATH, host: "127.0.0.1", port: String(await freePort()) };
  const options = { env, extendEnv: false, reject: false };
  const check = async () => (await execa("sh", ["-c", healthCheck], options)).exitCode;
  expect(await check()).toBe(1);
  const replica = execa(command[0], command.slice(1), options);
  onTestFinished(async () => {
    replica.kill();
    await replica;
  });
  await expect.poll(check).toBe(0);
});
