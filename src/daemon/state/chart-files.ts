// The dashboard's charts on disk, a file for each target, so that a restart does not empty them.
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Log } from "../../util/plain-log.ts";
import { type History, savedCharts } from "../api/history.ts";
import { loadIfPossible, saveStored } from "./stored.ts";

const FORMAT = { name: "charts", version: 1, isZipped: true, schema: savedCharts };
const ENDING = ".json.gz";

export class ChartFiles {
  readonly #directory: string;
  readonly #history: History;
  /** The targets that have a file, the one that was written longest ago first. */
  readonly #written = new Set<string>();

  constructor(stateDirectory: string, history: History) {
    this.#directory = join(stateDirectory, "charts");
    this.#history = history;
  }

  async load(log: Log): Promise<void> {
    // A directory that cannot be read is named when it is written.
    const files = await readdir(this.#directory).catch(() => []);
    for (const name of files.flatMap((file) => (file.endsWith(ENDING) ? file.slice(0, -ENDING.length) : []))) {
      const saved = await loadIfPossible(this.#pathOf(name), FORMAT, log);
      if (saved) this.#history.restore(name, saved);
      this.#written.add(name);
    }
  }

  /** To spare the SD card, only a stop writes them all. Otherwise the targets that have had requests take turns. */
  async save({ isStopping }: { readonly isStopping: boolean }): Promise<void> {
    for (const name of this.#written)
      if (!this.#history.has(name) && this.#written.delete(name)) await rm(this.#pathOf(name), { force: true });
    const turns = [...this.#written];
    const unsaved = this.#history
      .unsaved({ evenIfIdle: isStopping })
      .sort((a, b) => turns.indexOf(a) - turns.indexOf(b));
    for (const name of isStopping ? unsaved : unsaved.slice(0, 1)) {
      await saveStored(this.#pathOf(name), FORMAT, this.#history.take(name));
      this.#written.delete(name);
      this.#written.add(name);
    }
  }

  #pathOf(name: string): string {
    return join(this.#directory, name + ENDING);
  }
}
