import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../src/config/config.ts";
import { functionsToDeploy } from "../src/daemon/deployer.ts";
import { scratchFile } from "./support/files.js";

test("the example config loads, and its stack has every function that it scales", () => {
  const { deploy, targets } = loadConfig("examples/traffic.yml");
  const deployed = functionsToDeploy(deploy, {}).map(({ service }) => service);
  expect(deployed).toEqual(expect.arrayContaining(targets.map(({ name }) => name)));
});

test("the config in the manual loads", () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync("docs/configuration.md", "utf8"));
  expect(loadConfig(scratchFile("c.yml", yaml)).targets).toHaveLength(1);
});

test("every link in the manual leads to a file, and to a heading in it", () => {
  const anchorsOf = (file) =>
    Array.from(readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const pages = [
    "README.md",
    ...readdirSync("docs")
      .filter((name) => name.endsWith(".md"))
      .map((name) => `docs/${name}`),
  ];
  const broken = pages.flatMap((page) =>
    Array.from(readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)).flatMap(
      ([link, path, anchor]) => {
        const file = path ? join(dirname(page), path) : page;
        return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : [`${page}: ${link}`];
      },
    ),
  );
  expect(broken).toEqual([]);
});
