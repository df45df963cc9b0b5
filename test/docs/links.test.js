import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PAGES, textOf } from "./manual.js";

const anchorsOf = (file) =>
  Array.from(
    textOf(file)
      .replace(/```.*?```/gs, "")
      .matchAll(/^#+ (.*)/gm),
    ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
  );

test("every link in the manual and the changelog leads to a file, and to a heading in it", () => {
  const broken = [...PAGES, "CHANGELOG.md"].flatMap((page) =>
    Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)).flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return existsSync(file) && (!anchor || anchorsOf(file).includes(anchor)) ? [] : [`${page}: ${link}`];
    }),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page", () => {
  const readme = textOf("README.md");
  expect(PAGES.slice(1).filter((page) => !readme.includes(`](${page})`))).toEqual([]);
});

test("every page that a comment or a message names exists", () => {
  const places = "src functions ansible cloud-init stack examples bench test docker-compose.yml".split(" ");
  const named = execFileSync("grep", ["-rIoE", "docs/[a-z-]+\\.md", ...places], { encoding: "utf8" });
  const mentions = named.trim().split("\n");
  expect(mentions.filter((mention) => !PAGES.includes(mention.split(":").at(-1)))).toEqual([]);
});
