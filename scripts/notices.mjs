// The licences of the libraries that are bundled into dist/, which ask to be shipped with their code.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function bundledFolders(metafiles) {
  const inputs = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap((output) => Object.entries(output.inputs))
    .filter(([, { bytesInOutput }]) => bytesInOutput > 0);
  return new Set(inputs.flatMap(([path]) => /^(?!\(disabled\)).*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
}

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
    .sort()
    .map((file) => readFileSync(join(folder, file), "utf8").trim());
  if (texts.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be bundled`);
  const by = author ? `, by ${author.name ?? author}` : "";
  const text = texts.join("\n\n") || `Under the ${license} licence${by}. The package holds no licence file.`;
  return `${"=".repeat(80)}\n${name} ${version}${license ? ` (${license})` : ""}\n\n${text}\n`;
}

/** The text of the notices, from esbuild's account of each build. */
export function noticesOf(metafiles) {
  const notices = new Set(Array.from(bundledFolders(metafiles), noticeOf).sort());
  return ["The files in this folder include code from these libraries.\n", ...notices].join("\n");
}
