import { once } from "node:events";
import { build } from "esbuild";
import { execa } from "execa";
import { expect, test } from "vitest";
import { scratch } from "../support/files.js";

const PROGRAM = `
import { execa } from "execa";
import { aborted, pause, stopSignal } from "./src/util/async.ts";
const stop = stopSignal();
const child = execa(process.execPath, ["-e", "setTimeout(() => {}, 20000)"], { reject: false });
console.log("running");
await aborted(stop);
await pause(0.05);
child.kill();
console.log("cleaned up");
`;

test("a stop signal leaves time to clean up, also while a child process runs", async () => {
  const outfile = `${scratch()}/program.mjs`;
  const banner = { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' };
  await build({
    stdin: { contents: PROGRAM, resolveDir: "." },
    bundle: true,
    platform: "node",
    format: "esm",
    banner,
    outfile,
  });
  const program = execa(process.execPath, [outfile], { reject: false });
  await once(program.stdout, "data");
  program.kill("SIGTERM");
  expect(await program).toMatchObject({ exitCode: 0, stdout: "running\ncleaned up" });
});
