// The manual's pages, and the examples in them.
import { readdirSync, readFileSync } from "node:fs";
import { KEY } from "../setup/cluster/support.js";
import { callsOf } from "../support/command-line.js";

export const PAGES = [
  "README.md",
  ...readdirSync("docs").flatMap((name) => (/\.md$/.test(name) ? `docs/${name}` : [])),
  "bench/README.md",
];

export const textOf = (page) => readFileSync(page, "utf8");

export const FENCES = PAGES.flatMap((page) =>
  Array.from(textOf(page).matchAll(/^ *```(\w*)\n(.*?)^ *```/gms), ({ 1: language, 2: text, index, input }) => {
    const line = input.slice(0, index).split("\n").length;
    return { page, line, place: `${page}:${line}`, language, text };
  }),
);

export const SCRIPTS = FENCES.filter(({ language }) => language === "sh");

/** The first line names the file, and says `(part)` if only some of its top-level sections follow. */
export const EXAMPLE_FILES = FENCES.filter(({ language }) => language === "yaml").map((fence) => {
  const [, name, part] = /^# (\S+)( \(part\))?\n/.exec(fence.text) ?? [];
  return { ...fence, name, isPart: part !== undefined, text: fence.text.replace(/ssh-ed25519 AAAA….*/, KEY) };
});

/** Each with the `files` that its page has shown before it: of two with one name, the later. */
export const COMMANDS = SCRIPTS.flatMap(({ page, line, place, text }) => {
  const shown = EXAMPLE_FILES.filter((file) => file.page === page && file.line < line);
  const files = Object.fromEntries(shown.map(({ name, text }) => [name, text]));
  return callsOf("fuzzyscale", text).map((args) => ({ page, args, files, title: `${place}: ${args.join(" ")}` }));
});
