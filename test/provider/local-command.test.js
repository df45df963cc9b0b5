import { once } from "node:events";
import { expect, test } from "vitest";
import {
  clientOf,
  isRunning,
  PASSWORD,
  scripted,
  soon,
  TINY_FUNCTION,
  tinyFolder,
} from "../adapters/platforms/support.js";
import { fuzzyscale } from "../support/cli.js";
import { scratchFile } from "../support/files.js";

const IMAGE = `tiny=${[process.execPath, TINY_FUNCTION].map((part) => part.replaceAll(" ", "\\ ")).join(" ")}`;
const LOCAL = ["local", "--listen", "127.0.0.1:0"];

/** The command in a process group of its own, as under a terminal, with two ready replicas. */
async function running(envVars, args = [], env = { FUZZYSCALE_GATEWAY_PASSWORD: PASSWORD }) {
  const folder = tinyFolder();
  const parent = fuzzyscale([...LOCAL, "--image", IMAGE, ...args], { env, detached: true });
  const url = String((await once(parent.stdout, "data"))[0]).trim();
  const gateway = clientOf(url);
  await gateway.deploy(folder.spec(envVars, { labels: { "com.openfaas.scale.min": "2" } }), soon());
  await expect.poll(() => gateway.status("tiny", soon())).toMatchObject({ replicas: 2, ready: 2 });
  return { ...folder, parent, url };
}

test("SIGTERM stops the replicas and exits 0, with only the URL on stdout", async () => {
  const { parent, pids, url } = await running({}, ["--password-file", scratchFile("password", PASSWORD)], {});
  parent.kill("SIGTERM");
  expect(await parent).toMatchObject({ exitCode: 0, stdout: url });
  expect(pids("SIGTERM").sort()).toEqual(pids("listening").sort());
});

test("Ctrl-C does not reach the replicas, and a running call is answered", async () => {
  const { parent, pids, touch, url } = await running();
  const held = fetch(`${url}/function/tiny/hold`);
  await expect.poll(() => pids("holding")).toHaveLength(1);
  process.kill(-parent.pid, "SIGINT");
  await expect.poll(() => pids("SIGTERM")).toHaveLength(1);
  touch("release");
  expect((await held).status).toBe(200);
  expect((await parent).exitCode).toBe(0);
  expect(pids("SIGINT")).toEqual([]);
});

test("SIGKILL of the platform leaves no replica and none of their children, even if they ignore SIGTERM", async () => {
  const { parent, pids } = await running({ helper: "yes", exitWhen: "never" });
  const all = [...pids("listening"), ...pids("helper")];
  expect(all.filter(isRunning)).toHaveLength(4);
  process.kill(-parent.pid, "SIGKILL");
  await expect.poll(() => all.filter(isRunning)).toEqual([]);
});

test.for([
  [[], "give --password-file FILE or set FUZZYSCALE_GATEWAY_PASSWORD"],
  [["--password-file", "/no/such/file"], "/no/such/file: cannot read the secret"],
  [["--image", "tiny"], "Expected IMAGE=COMMAND"],
  [["--image", "a=x", "--image", "a=y"], "has a command already"],
  [["--listen", "nowhere"], "Expected an address"],
])("the flags %j are refused with the fix", async ([args, message]) => {
  const result = await fuzzyscale([...LOCAL, ...args], { env: { FUZZYSCALE_GATEWAY_PASSWORD: "" } });
  expect(result).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("an address in use is reported", async () => {
  const { url } = await scripted([[200]]);
  const env = { FUZZYSCALE_GATEWAY_PASSWORD: PASSWORD };
  const result = await fuzzyscale(["local", "--listen", new URL(url).host], { env });
  expect(result).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringContaining("the address is in use") });
});
