import { readdirSync, readFileSync, rmSync } from "node:fs";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readBuildSpecs } from "../../../src/setup/cluster/function-image.ts";
import { localPlatform, soon, TINY_FUNCTION } from "../../adapters/platforms/support.js";
import { scratchFile } from "../../support/files.js";
import { server } from "../../support/servers.js";
import { standInCluster } from "./day-two-support.js";

const TINY = { lang: "dockerfile", handler: "./tiny", image: "someone/tiny:latest" };

/** A cluster whose gateway is the local platform, and a stack file with `functions`. */
async function setUp(functions) {
  const local = await localPlatform({ commandFor: () => [process.execPath, TINY_FUNCTION] });
  const environment = local.spec().envVars;
  const entries = Object.entries(functions).map(([name, entry]) => [name, { environment, ...entry }]);
  const world = standInCluster({
    "app/stack.yml": stringify({ functions: Object.fromEntries(entries) }),
    "app/tiny/Dockerfile": "one\n",
  });
  world.runs("gateway", 8080, local.platform.url);
  return { ...world, local, deploy: () => world.cluster("deploy", "app/stack.yml") };
}

const imageIn = ({ stdout }) => stdout.split(" ").at(-1);

test("deploy pushes one image for all CPUs, and rolls out only a change", async () => {
  const labels = { "fuzzyscale.slo.latency": "2s" };
  const { deploy, imageOn, write, local, path } = await setUp({
    tiny: { ...TINY, labels, build_args: { A: "it's $HOME" } },
  });
  const first = await deploy();
  expect(first.stdout).toMatch(/^tiny: created, 127\.0\.0\.1:5000\/tiny:[\da-f]{12}$/);
  expect(first.exitCode).toBe(0);
  const builds = ["arm64", "arm/v7"].map((cpu) => `linux/${cpu}\n--build-arg=A=it's $HOME\none\n`);
  expect(imageOn("registry", imageIn(first))).toBe(builds.join(""));
  expect(readdirSync(path("worker"))).toEqual(["architecture"]);
  expect(readdirSync(path("tmp"))).toEqual([".keep"]);
  expect(await local.gateway.labelled(soon())).toMatchObject([{ name: "tiny", labels }]);

  const second = await deploy();
  expect(second.stdout).toBe(`tiny: unchanged, ${imageIn(first)}`);
  expect(second.stderr).not.toContain("Copying");

  write("laptop", "app/tiny/Dockerfile", "two\n");
  const third = await deploy();
  expect(third.stdout).toContain("tiny: updated");
  expect(imageOn("registry", imageIn(third))).toContain("two");
});

test("a node that is off or full, a broken build or a failed push deploys nothing, and a rerun finishes the job", async () => {
  const { deploy, write, path, local } = await setUp({ tiny: TINY });
  const failure = (words) => ({ exitCode: 1, stdout: "", stderr: expect.stringMatching(words) });
  write("worker", "off");
  expect(await deploy()).toMatchObject(failure(/cannot reach worker-1/));
  rmSync(path("worker", "off"));

  write("laptop", "app/tiny/Dockerfile", "BROKEN\n");
  expect(await deploy()).toMatchObject(failure(/BROKEN\n.*cannot build tiny for linux\/arm64/));
  write("laptop", "app/tiny/Dockerfile", "mended\n");

  write("manager", "full");
  write("laptop", "large");
  expect(await deploy()).toMatchObject(failure(/manager: cannot load .*no space left/));
  rmSync(path("manager", "full"));
  rmSync(path("laptop", "large"));

  write("manager", "refusing");
  expect(await deploy()).toMatchObject(failure(/manager: cannot push .*503/));
  rmSync(path("manager", "refusing"));
  expect(await local.gateway.labelled(soon())).toEqual([]);

  const { stdout, stderr } = await deploy();
  expect(stdout).toContain("tiny: created");
  expect(stderr).not.toContain("Copying");
});

/** Puts a gateway in place at which each function, once deployed, goes through its `steps` and stays at the last. */
async function scriptGateway({ runs }, steps = {}) {
  const [sent, now] = [{}, {}];
  const gateway = await server(async (request, response) => {
    if (request.method === "POST") {
      const { service, registryAuth = null } = await json(request);
      sent[service] = registryAuth;
      return void response.writeHead(202).end();
    }
    const [, name] = /\/function\/([^/?]+)/.exec(request.url);
    if (!(name in sent)) return void response.writeHead(404).end();
    if (request.url.startsWith("/function/")) return void response.writeHead(now[name].answer ?? 200).end();
    now[name] = steps[name]?.shift() ?? now[name] ?? {};
    const { ready = 1, update = null } = now[name];
    response.end(JSON.stringify({ name, replicas: 1, availableReplicas: ready, fuzzyscale: { update } }));
  });
  runs("gateway", 8080, gateway.url);
  return sent;
}

const PULLED = { ...TINY, skip_build: true };

test("deploy ends only when the rollout is over and the function answers", async () => {
  const world = await setUp({ tiny: PULLED });
  const rolling = { update: { state: "rolling", message: "1 of 2 replaced" } };
  // The deployment itself reads the first status, to learn the provider.
  const tiny = [{ ready: 0 }, { ready: 0 }, rolling, { answer: 502 }, {}];
  await scriptGateway(world, { tiny });
  const { exitCode, stdout, stderr } = await world.deploy();
  expect([exitCode, stdout, tiny]).toEqual([0, "tiny: created, someone/tiny:latest", []]);
  expect(stderr).toMatch(/no replica answers.*1 of 2 replaced.*status 502/s);
});

test("a failed update and replicas that keep failing are named, and do not hide the function that works", async () => {
  const world = await setUp({ bad: PULLED, dead: PULLED, good: PULLED });
  world.write("manager", "task-error", '"task: non-zero exit (3)"');
  const bad = [{ update: { state: "trying", message: "" } }, { update: { state: "failed", message: "No such image" } }];
  await scriptGateway(world, { bad, dead: [{ ready: 0 }] });
  const { exitCode, stdout, stderr } = await world.deploy();
  expect([exitCode, stdout]).toEqual([1, "good: created, someone/tiny:latest"]);
  expect(stderr).toContain("bad: the update failed: No such image");
  expect(stderr).toContain("dead: no replica starts: task: non-zero exit (3); see `fuzzyscale cluster logs dead`");
});

test("the registry's login goes with a built function and no other, and is never printed", async () => {
  const world = await setUp({ tiny: TINY, ready: PULLED });
  const { deploy, path } = world;
  const sent = await scriptGateway(world);
  const { exitCode, stdout, stderr } = await deploy();
  expect(exitCode).toBe(0);
  const auth = btoa("fuzzyscale:for-images");
  expect(sent).toEqual({ tiny: auth, ready: null });
  expect(JSON.parse(readFileSync(path("manager", "login"), "utf8"))).toEqual({ auths: { "127.0.0.1:5000": { auth } } });
  expect(stdout + stderr).not.toMatch(new RegExp(`for-images|${auth}`));
});

test.each([
  ["secrets/registry-password", "has no login for the registry; run `fuzzyscale cluster up`"],
  ["containers/fuzzyscale_registry", "registry is not running"],
])("without %s, nothing is built", async (file, words) => {
  const { deploy, path } = await setUp({ tiny: TINY });
  rmSync(path("manager", file));
  const { exitCode, stderr } = await deploy();
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(words)]);
  expect(stderr).not.toContain("Building");
});

test("faas-cli puts a template's function together, and a function with skip_build keeps its image", async () => {
  const { deploy, imageOn, path, write } = await setUp({
    ready: { ...TINY, skip_build: true },
    tiny: { ...TINY, lang: "node22" },
  });
  write("worker", "architecture", "arm64\n");
  const result = await deploy();
  expect(result.stdout).toContain("ready: created, someone/tiny:latest\n");
  expect(imageOn("registry", imageIn(result))).toBe("linux/arm64\ntemplate\none\n");
  expect(readFileSync(path("laptop", "app/faas-cli-call"), "utf8")).toBe(
    "build --shrinkwrap --yaml=stack.yml --filter=tiny\n",
  );
});

test("a function may not take the name of one of the stack's services", async () => {
  const { exitCode, stderr } = await (await setUp({ prometheus: TINY })).deploy();
  expect(exitCode).toBe(2);
  expect(stderr).toContain("functions.prometheus: a service of the stack has this name");
  expect(stderr).not.toContain("Building");
});

test.each([
  [{ tiny: TINY }, /functions.tiny.handler: .*Dockerfile does not exist/],
  [{ Tiny: TINY }, /expected a name of small letters/],
  [{ tiny: { ...TINY, build_options: ["dev"] } }, /stack.yml:\d+:\d+: functions.tiny.build_options: is not supported/],
  [{ tiny: { ...TINY, build_args: { A: `\${A}` } } }, /build_args.A: variables are not filled in/],
])("a function that cannot be built as written is refused (%#)", (functions, message) => {
  expect(() => readBuildSpecs(scratchFile("stack.yml", stringify({ functions })))).toThrow(message);
});
