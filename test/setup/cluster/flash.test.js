import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { fileTarget, readBack, writeImage } from "../../../src/setup/cluster/flash/flash.ts";
import { openImage } from "../../../src/setup/cluster/flash/image.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { V1, WIFI, WIFI_KEY } from "./support.js";

const MIB = 2 ** 20;
const STOCK = {
  "cmdline.txt": "console=tty1 rootwait\n",
  "config.txt": "arm_64bit=1\n",
  "user-data": "#cloud-config\n",
};
const ROOT = randomBytes(64 * 1024);
const TO_FILE = ["--image", "os.img", "--out", "card.img"];

/** A directory with cluster.yml and os.img, laid out as a Pi's image is: a partition table, FAT, then the root. */
async function workshop(context, { files = STOCK, fat = 16 } = {}) {
  const directory = scratch({ "cluster.yml": V1 });
  const [image, bootSize] = [join(directory, "os.img"), fat === 32 ? 34 * MIB : 4 * MIB];
  const head = Buffer.alloc(MIB + bootSize);
  const entry = (at, type, start, size) => {
    head[at + 4] = type;
    head.writeUInt32LE(start / 512, at + 8);
    head.writeUInt32LE(size / 512, at + 12);
  };
  entry(446, 0x0c, MIB, bootSize);
  entry(462, 0x83, head.length, ROOT.length);
  head.writeUInt16BE(0x55aa, 510);
  writeFileSync(image, Buffer.concat([head, ROOT]));
  const format = ["-F", fat, "-s", 1, "--offset", MIB / 512, image, bootSize / 1024].map(String);
  await execa(needProgram(context, "mkfs.fat"), format);
  const stock = scratch(files);
  const names = readdirSync(stock);
  await execa(needProgram(context, "mcopy"), ["-s", "-i", `${image}@@${MIB}`, ...names, "::"], { cwd: stock });
  const path = (name) => join(directory, name);
  return {
    path,
    flash: (args, options) =>
      fuzzyscale(["cluster", "flash", "roaming", ...args], { cwd: directory, env: WIFI, input: "", ...options }),
    list: () => readdirSync(directory).sort(),
    bootFile: async (name) => (await execa("mtype", ["-i", `${path("card.img")}@@${MIB}`, `::/${name}`])).stdout,
    pack: () => execa(needProgram(context, "xz"), ["-0", image]),
  };
}

test.for([
  ["os.img", 32],
  ["os.img.xz", 16],
])("%s is written with the node's files in a sound FAT%i, and the rest as it was", async ([image, fat], context) => {
  const { path, flash, bootFile, pack } = await workshop(context, { fat });
  const { size } = statSync(path("os.img"));
  if (image.endsWith(".xz")) await pack();
  const result = await flash(["--image", image, "--out", "card.img"]);
  expect(result).toMatchObject({ exitCode: 0, stdout: "", stderr: expect.stringContaining("ssh ops@roaming.local") });

  expect(await bootFile("user-data")).toMatch(/^#cloud-config\nhostname: "roaming"\n/);
  expect(parse(await bootFile("meta-data"))["instance-id"]).toMatch(/^fuzzyscale-/);
  expect(await bootFile("network-config")).toContain(WIFI_KEY);
  expect(await bootFile("ssh")).toBe("");
  expect(await bootFile("config.txt")).toBe("arm_64bit=1");
  expect(await bootFile("cmdline.txt")).toBe(
    "console=tty1 rootwait cgroup_enable=memory fsck.repair=yes cfg80211.ieee80211_regdom=DE",
  );
  const card = readFileSync(path("card.img"));
  expect([card.length, card.subarray(-ROOT.length).equals(ROOT)]).toEqual([size, true]);
  expect(statSync(path("card.img")).mode & 0o077).toBe(0);
  writeFileSync(path("boot.fat"), card.subarray(MIB, -ROOT.length));
  expect((await execa(needProgram(context, "fsck.fat"), ["-n", path("boot.fat")])).exitCode).toBe(0);
});

test("a cmdline.txt in a folder is found, and the output may have any name", async (context) => {
  const { path, flash } = await workshop(context, { files: { "current/cmdline.txt": "a\n", "user-data": "" } });
  const out = join(scratch({ "a@@1 ?/x": "" }), "a@@1 ?", "-b@@2.img");
  expect((await flash(["--image", path("os.img"), "--out", out])).exitCode).toBe(0);
  expect(readFileSync(out).includes("a cgroup_enable=memory")).toBe(true);
});

test("it asks before it erases, and only yes will do", async (context) => {
  const { path, flash } = await workshop(context);
  for (const [flags, input, isErased] of [
    [[], "", false],
    [[], "no\n", false],
    [[], "yes\n", true],
    [["--yes"], "", true],
  ]) {
    writeFileSync(path("card.img"), "old");
    const { exitCode, stderr } = await flash([...TO_FILE, ...flags], { input });
    expect([exitCode, statSync(path("card.img")).size > 3]).toEqual([isErased ? 0 : 1, isErased]);
    expect(stderr.includes("This erases card.img")).toBe(flags.length === 0);
  }
});

const cut = (file) => truncateSync(file, statSync(file).size - 1000);

test.for([
  ["a wrong cluster file", ({ path }) => writeFileSync(path("cluster.yml"), V1.replace("fixed", "boss")), ".yml:16:"],
  ["an unknown node", ({ path }) => writeFileSync(path("cluster.yml"), V1.replace("roaming", "x")), "boss, fixed, x"],
  ["a missing secret", ({ path }) => writeFileSync(path("cluster.yml"), V1.replace("_WIFI", "_NONE")), "TEST_NONE"],
  ["a file that is no image", ({ path }) => writeFileSync(path("os.img"), "<html>"), "no FAT boot partition"],
  ["a short image", ({ path }) => cut(path("os.img")), "cut short"],
  ["a missing image", () => {}, "cannot read the image", ["--image", "none.img", "--out", "card.img"]],
  ["the image as its own output", () => {}, "the image itself", ["--image", "os.img", "--out", "./os.img"]],
  [
    "the cluster file as the output",
    () => {},
    "it is an input",
    ["--image", "os.img", "--out", "cluster.yml", "--yes"],
  ],
  ["a directory as the output", () => {}, "not a file", ["--image", "os.img", "--out", "."]],
  ["a file as the disk", () => {}, "no such disk", ["--image", "os.img", "--device", "card.img"]],
  ["an image with nowhere to go", () => {}, "--device or --out", ["--image", "os.img"]],
])("%s is refused, and nothing is written", async ([, spoil, message, args = TO_FILE], context) => {
  const shop = await workshop(context);
  writeFileSync(shop.path("card.img"), "old");
  spoil(shop);
  expect(await shop.flash([...args, "--yes"])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
  expect(shop.list()).toEqual(["card.img", "cluster.yml", "os.img"]);
  expect(readFileSync(shop.path("card.img"), "utf8")).toBe("old");
});

test.for([
  ["cut short", cut],
  ["damaged", (file) => writeFileSync(file, readFileSync(file).fill(0, 50_000, 50_100))],
])("a download that is %s leaves no output", async ([, spoil], context) => {
  const { path, flash, list, pack } = await workshop(context);
  await pack();
  spoil(path("os.img.xz"));
  const result = await flash(["--image", "os.img.xz", "--out", "card.img"]);
  expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("download it again") });
  expect(list()).toEqual(["cluster.yml", "os.img.xz"]);
});

test.for([
  ["os.img", "has no cloud-init", { "cmdline.txt": "a\n" }],
  ["os.img.xz", "has no cloud-init", { "cmdline.txt": "a\n" }],
  ["os.img", "found no cmdline.txt", { "user-data": "" }],
])("%s is refused before the writing starts: %s", async ([image, message, files], context) => {
  const { flash, list, pack } = await workshop(context, { files });
  if (image.endsWith(".xz")) await pack();
  const TMPDIR = scratch({});
  const { exitCode, stderr } = await flash(["--image", image, "--out", "card.img"], { env: { ...WIFI, TMPDIR } });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain("Writing");
  expect([list(), readdirSync(TMPDIR)]).toEqual([["cluster.yml", image], []]);
});

test("progress rises to the end of each stage, and the read-back finds one wrong bit", async (context) => {
  const { path } = await workshop(context);
  const image = await openImage(path("os.img"));
  const card = await open(path("card.img"), "w+");
  onTestFinished(() => card.close());
  const shares = [];
  const progress = { signal: new AbortController().signal, stage: (_, work) => work((share) => shares.push(share)) };
  const digest = await writeImage(image, card, progress);
  await readBack(card, image.size, digest, progress);
  expect(shares).toEqual([(4 * MIB) / image.size, 1, (4 * MIB) / image.size, 1]);

  await card.write(Buffer.of(ROOT.at(-1) ^ 1), 0, 1, image.size - 1);
  await expect(readBack(card, image.size, digest, progress)).rejects.toThrow("reads back differently");
});

test("stopping halfway leaves no output", async (context) => {
  const { path, list, pack } = await workshop(context);
  await pack();
  const stop = new AbortController();
  const target = fileTarget(path("card.img"), await openImage(path("os.img.xz")));
  const progress = { signal: stop.signal, stage: (_, work) => work(() => stop.abort()) };
  await expect(target.flash({ files: {}, kernelArguments: [] }, progress)).rejects.toThrow(/^stopped; .* not written/);
  expect(list()).toEqual(["cluster.yml", "os.img.xz"]);
});

test("--boot writes only the files, the same each time, and only to a boot partition", async () => {
  const [boot, cwd] = [scratch(STOCK), scratch({ "cluster.yml": V1 })];
  const flash = (directory) => fuzzyscale(["cluster", "flash", "boss", "--boot", directory], { cwd });
  const content = () =>
    Object.fromEntries(readdirSync(boot).map((name) => [name, readFileSync(join(boot, name), "utf8")]));
  expect((await flash(boot)).exitCode).toBe(0);
  const first = content();
  expect(first).toEqual({
    "cmdline.txt": "console=tty1 rootwait cgroup_enable=memory fsck.repair=yes\n",
    "config.txt": STOCK["config.txt"],
    "meta-data": expect.stringContaining("instance-id"),
    "network-config": expect.stringContaining("10.1.2.50/23"),
    "user-data": expect.stringContaining('hostname: "boss"'),
    "user-data.original": STOCK["user-data"],
    ssh: "",
  });
  expect((await flash(boot)).exitCode).toBe(0);
  expect(content()).toEqual(first);

  expect(await flash(".")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("found no cmdline.txt") });
  expect(readdirSync(cwd)).toEqual(["cluster.yml"]);
});
