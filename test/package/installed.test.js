// What a user gets: the tarball of `npm pack`, installed into an empty folder and run from there.
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KEY } from "../setup/cluster/support.js";
import { stderrOf } from "../support/cli.js";

const root = mkdtempSync(join(tmpdir(), "fuzzyscale-test-"));
const home = join(root, "my project");
const installed = join(home, "node_modules", "fuzzyscale");
let tarball;

const npm = (cwd, ...args) => execa("npm", [...args, "--offline", "--cache", join(root, "cache")], { cwd });
const run = (...args) => execa(join(home, "node_modules", ".bin", "fuzzyscale"), args, { cwd: home, timeout: 50_000 });
const json = async (...args) => JSON.parse((await run(...args, "--json")).stdout);
const node = (...args) => execa(process.execPath, args, { cwd: home, timeout: 50_000 });
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((path) => statSync(join(folder, path)).isFile())
    .sort();

beforeAll(async () => {
  // Packing builds, and the other tests are running the checkout's own dist.
  const copy = join(root, "checkout");
  for (const name of readdirSync(".").filter((name) => !["node_modules", "dist", ".git"].includes(name)))
    cpSync(name, join(copy, name), { recursive: true });
  symlinkSync(realpathSync("node_modules"), join(copy, "node_modules"));
  tarball = join(root, (await npm(copy, "pack", "--pack-destination", root)).stdout.split("\n").at(-1));
  rmSync(copy, { recursive: true });

  mkdirSync(home);
  writeFileSync(join(home, "package.json"), '{ "type": "module" }');
  const minutes = Array.from({ length: 30 }, (_, minute) => `2026-03-02 08:${10 + minute},${60 + 10 * minute}\n`);
  writeFileSync(join(home, "requests.csv"), `When,Hits (all)\n${minutes.join("")}`);
  await npm(home, "install", tarball);
});

afterAll(() => rmSync(root, { recursive: true, force: true }));

test("it brings no other package, and the licences of those that it has bundled", () => {
  expect(readdirSync(join(home, "node_modules")).filter((name) => !name.startsWith("."))).toEqual(["fuzzyscale"]);
  const notices = readFileSync(join(installed, "dist", "THIRD-PARTY-NOTICES.txt"), "utf8");
  for (const name of ["commander", "@thi.ng/fuzzy", "mqtt", "zod"])
    expect(notices.split(/^={80}\n/m).find((notice) => notice.startsWith(`${name} `))).toMatch(/copyright/i);
  expect(notices).not.toMatch(/^vitest /m);
});

test("npm has dropped or renamed nothing that the cluster's commands send to the nodes", () => {
  for (const folder of ["ansible", "cloud-init", "examples", "functions", "stack"])
    expect(filesIn(join(installed, folder))).toEqual(filesIn(folder));
  const files = [".dockerignore", "Dockerfile", "docker-compose.yml", "dist/functions/gatherer.mjs"];
  expect(files.filter((file) => !existsSync(join(installed, file)))).toEqual([]);
});

test("the demo answers vehicles, and serves its dashboard", async () => {
  const demo = run("demo", "--duration", "8s", "--json");
  const said = stderrOf(demo);
  await expect.poll(said, { timeout: 40_000 }).toMatch(/Dashboard: \S+\n/);
  const [, url] = /Dashboard: (\S+)/.exec(said());
  for (const file of ["", "dashboard.js", "dashboard.css"]) expect((await fetch(url + file)).status).toBe(200);
  const { sent, answered, replicas } = JSON.parse((await demo).stdout);
  expect(answered).toBeGreaterThan(sent / 2);
  expect(replicas.min).toBeGreaterThanOrEqual(1);
});

test("simulate sweeps an example net on threads, from where its help says that the examples are", async () => {
  const [, nets] = /^Example nets are in (.*)/m.exec((await run("simulate", "--help")).stdout);
  const flags = ["--sweep", "rate=5,10", "--requests", "5000", "--workers", "2"];
  const { points } = await json("simulate", join(nets, "web-and-database.yml"), ...flags);
  expect(points[1].throughput).toBeGreaterThan(points[0].throughput);
});

test("backtest takes a CSV with odd headers and no flag, and says what it had to make up", async () => {
  const { stdout, stderr } = await run("backtest", "requests.csv");
  expect(stdout).toMatch(/^predictive +(yes|no) /m);
  expect(stdout.replace(/\s+/g, " ")).toContain("give yours with --service-time and --objective");
  expect(stderr).toContain("No --service-time given; assuming");
});

test("cluster init writes a file that the other commands read", async () => {
  writeFileSync(join(home, "key.pub"), KEY);
  await run("cluster", "init", "--manager", "192.0.2.50/24", "--gateway", "192.0.2.1", "--ssh-key", "key.pub");
  expect((await run("cluster", "inventory")).stdout).toContain("192.0.2.50");
  const [, schema] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(readFileSync(join(home, "cluster.yml"), "utf8"));
  expect(JSON.parse(readFileSync(new URL(schema), "utf8")).title).toBe("fuzzyscale cluster file");
});

test("a global install runs too", async () => {
  const prefix = join(root, "global");
  await npm(root, "install", "--global", "--prefix", prefix, tarball);
  const args = ["simulate", "spr", "--requests", "1000", "--json"];
  const { stdout } = await execa(join(prefix, "bin", "fuzzyscale"), args, { cwd: root });
  expect(JSON.parse(stdout).requests).toBe(1000);
});

test("importing the library prints nothing, listens for nothing and starts nothing", async () => {
  const script = `
    const state = () => JSON.stringify([process.eventNames(), process.getActiveResourcesInfo(), Object.keys(process.env).length]);
    const settle = () => new Promise((resolve) => setTimeout(resolve, 20));
    // Node opens these on first sight.
    process.stdout, process.stderr;
    await settle();
    const before = state();
    await import("fuzzyscale");
    await settle();
    if (state() !== before) throw new Error(before + state());`;
  expect(await node("--input-type=module", "--eval", script)).toMatchObject({ stdout: "", stderr: "" });
});

const examples = Array.from(readFileSync("docs/library.md", "utf8").matchAll(/```js\n(.*?)```/gs), ([, code]) => code);

test("the manual's examples of the library run", async () => {
  const results = await Promise.all(examples.map((code) => node("--input-type=module", "--eval", code)));
  expect(results.map(({ stdout, stderr }) => stdout + stderr)).toEqual([
    expect.stringMatching(/^\d+ replicas: \w/),
    "a request takes 0.5 s",
    expect.stringMatching(/^requests.csv: .*\n30 rates, 60 s apart$/),
  ]);
});

test.for([
  ["nodenext", "nodenext"],
  ["esnext", "bundler"],
])(
  "with module %s and resolution %s, they compile on the typings alone, and misuse does not",
  async ([module, moduleResolution]) => {
    const misuse = `import { createKnowledge, createSettings, step } from "fuzzyscale";
    // @ts-expect-error
    import { opaque } from "fuzzyscale";
    // @ts-expect-error
    createKnowledge().targets;
    // @ts-expect-error
    step(createKnowledge(), createSettings({}), { time: 0 });`;
    const files = [...examples, misuse].map((code, index) => {
      writeFileSync(join(home, `${index}.ts`), `${code}\ndeclare const console: { log(text: string): void };`);
      return `${index}.ts`;
    });
    const compilerOptions = {
      module,
      moduleResolution,
      target: "es2022",
      lib: ["es2022"],
      types: [],
      strict: true,
      noEmit: true,
    };
    writeFileSync(join(home, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
    expect((await node(resolve("node_modules/typescript/bin/tsc"))).stdout).toBe("");
  },
);
