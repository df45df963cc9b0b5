// The files that a command writes for the user. It replaces only what an earlier run of it wrote and nobody has changed,
// and never what it has read. A list of digests in the directory says which those are.
import { createHash, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { access, constants, lstat, mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { causeOf, codeOf, Failure, InputError } from "../util/errors.ts";
import { isInput, writeFileAtomically } from "../util/files.ts";
import { countOf } from "../util/format.ts";
import { note } from "./output.ts";

const LIST = ".fuzzyscale-files";

/** The content of each file, by its name. */
export type Files = Readonly<Record<string, string>>;

export interface Destination {
  readonly command: string;
  /** The flag that names the place. */
  readonly flag: string;
  readonly directory: string;
}

async function digestOf(content: Iterable<string> | AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of content) hash.update(chunk);
  return hash.digest("hex");
}

function orElse<Value>(value: Value, path: string): (error: unknown) => Value {
  return (error) => {
    if (codeOf(error) === "ENOENT") return value;
    throw new InputError(`${path}: cannot read it: ${causeOf(error)}`);
  };
}

export class OutputFiles {
  readonly #to: Destination;

  private constructor(to: Destination) {
    this.#to = to;
  }

  /** Call this before long work, with the names that are known by then, so that a wrong path does not waste it. */
  static async open(to: Destination, names: readonly string[]): Promise<OutputFiles> {
    try {
      await mkdir(to.directory, { recursive: true });
      await access(to.directory, constants.W_OK);
    } catch (error) {
      throw new InputError(
        `${to.directory}: cannot write there: ${codeOf(error) === "EEXIST" ? "it is a file" : causeOf(error)}`,
      );
    }
    const files = new OutputFiles(to);
    await files.#check(names);
    return files;
  }

  /** Writes nothing unless all may be written. */
  async save(files: Files): Promise<void> {
    const all = Object.entries(files);
    const entries = await this.#check(Object.keys(files));
    for (const [name, content] of all) entries.add(this.#entry(await digestOf([content]), name));
    // The list comes first and keeps the old digests, so that a run that is killed leaves no file unaccounted for.
    for (const [name, content] of [[LIST, `${[...entries].join("\n")}\n`] as const, ...all]) {
      const path = join(this.#to.directory, name);
      const temporary = join(this.#to.directory, `.fuzzyscale-${randomUUID()}.tmp`);
      await writeFileAtomically(path, content, temporary).catch((error: unknown) => {
        throw new Failure(`${path}: cannot write it: ${causeOf(error)}`);
      });
    }
  }

  /** The same, and says so. */
  async write(files: Files): Promise<void> {
    await this.save(files);
    note(`Wrote ${countOf(Object.keys(files).length, "file")} to ${this.#to.directory}`);
  }

  #entry(digest: string, name: string): string {
    return `${digest} ${this.#to.command} ${JSON.stringify(name)}`;
  }

  /** Refuses a name that is taken. Returns the list, without what it said of earlier versions of these files. */
  async #check(names: readonly string[]): Promise<Set<string>> {
    const { command, flag, directory } = this.#to;
    const list = join(directory, LIST);
    const listed = (await readFile(list, "utf8").catch(orElse("", list))).split("\n").filter(Boolean);
    const entries = new Set(listed.filter((entry) => !names.some((name) => entry.endsWith(this.#entry("", name)))));
    for (const name of names) {
      const path = join(directory, name);
      const found = await lstat(path).catch(orElse(null, path));
      if (!found) continue;
      if (isInput(path))
        throw new InputError(`${path}: it is an input, and would be overwritten; give another ${flag}`);
      const digest = found.isFile() ? await digestOf(createReadStream(path)).catch(orElse("", path)) : "";
      if (!listed.includes(this.#entry(digest, name)))
        throw new InputError(
          `${path}: it would be overwritten, but ${command} did not write it, or it has changed since; move it away, or give another ${flag}`,
        );
      entries.add(this.#entry(digest, name));
    }
    return entries;
  }
}

/** The directory of `--out`, if that is given. */
export async function openOut(
  command: string,
  directory: string | undefined,
  names: readonly string[],
): Promise<OutputFiles | null> {
  return directory === undefined ? null : OutputFiles.open({ command, flag: "--out", directory }, names);
}
