import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readRecipes } from "../../src/cluster/recipes.ts";
import { localPlatform, soon, TINY_FUNCTION } from "../platforms/support.js";
import { scratchFile } from "../support/files.js";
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

test("deploy gives each node the image for its CPU, and rolls out only a change", async () => {
  const labels = { "fuzzyscale.slo.latency": "2s" };
  const { deploy, imageOn, write, local } = await setUp({ tiny: { ...TINY, labels, build_args: { A: "it's $HOME" } } });
  const first = await deploy();
  expect(first.stdout).toMatch(/^tiny: created, localhost\/fuzzyscale\/tiny:[\da-f]{12}$/);
  expect(first.exitCode).toBe(0);
  expect(imageOn("manager", imageIn(first))).toBe("linux/arm64\n--build-arg=A=it's $HOME\none\n");
  expect(imageOn("worker", imageIn(first))).toBe("linux/arm/v7\n--build-arg=A=it's $HOME\none\n");
  expect(await local.gateway.labelled(soon())).toMatchObject([{ name: "tiny", labels }]);

  const second = await deploy();
  expect(second.stdout).toBe(`tiny: unchanged, ${imageIn(first)}`);
  expect(second.stderr).not.toContain("Copying");

  write("laptop", "app/tiny/Dockerfile", "two\n");
  const third = await deploy();
  expect(third.stdout).toContain("tiny: updated");
  expect(imageOn("worker", imageIn(third))).toContain("two");
});

test("a node that is off or full, or a broken build, deploys nothing, and a rerun finishes the job", async () => {
  const { deploy, write, path, local } = await setUp({ tiny: TINY });
  const failure = (words) => ({ exitCode: 1, stdout: "", stderr: expect.stringMatching(words) });
  write("worker", "off");
  expect(await deploy()).toMatchObject(failure(/cannot reach worker-1/));
  rmSync(path("worker", "off"));

  write("laptop", "app/tiny/Dockerfile", "BROKEN\n");
  expect(await deploy()).toMatchObject(failure(/BROKEN\n.*cannot build tiny for linux\/arm64/));
  write("laptop", "app/tiny/Dockerfile", "mended\n");

  write("worker", "full");
  write("laptop", "large");
  expect(await deploy()).toMatchObject(failure(/worker-1: cannot load .*no space left/));
  rmSync(path("worker", "full"));
  expect(await local.gateway.labelled(soon())).toEqual([]);

  const { stdout, stderr } = await deploy();
  expect(stdout).toContain("tiny: created");
  expect(stderr.match(/Copying.*/g)).toEqual(["Copying tiny to worker-1"]);
});

test("faas-cli puts a template's function together, and a function with skip_build keeps its image", async () => {
  const { deploy, imageOn, path } = await setUp({
    ready: { ...TINY, skip_build: true },
    tiny: { ...TINY, lang: "node22" },
  });
  const result = await deploy();
  expect(result.stdout).toContain("ready: created, someone/tiny:latest\n");
  expect(imageOn("manager", imageIn(result))).toBe("linux/arm64\ntemplate\none\n");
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
  expect(() => readRecipes(scratchFile("stack.yml", stringify({ functions })))).toThrow(message);
});
