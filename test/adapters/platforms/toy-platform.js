// The least that a platform must be. Its replica counts are files in a folder.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

export const toy = {
  description: "Keeps each count in a file.",
  keys: ({ path }) => ({ folder: path.describe("Where the files are.") }),
  capabilities: () => ({ noun: "file" }),
  create: async ({ folder }) => ({
    async status(name) {
      const replicas = Number(await readFile(join(folder, name), "utf8"));
      return { replicas, ready: replicas };
    },
    async scale(name, replicas) {
      await writeFile(join(folder, name), `${replicas}`);
      return { kind: "applied", replicas };
    },
    labelled: async () => (await readdir(folder)).map((name) => ({ name, labels: {} })),
  }),
};
