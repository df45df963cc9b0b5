import { join } from "node:path";
import * as z from "zod";
import { createKnowledge, type Knowledge } from "../../core/knowledge.ts";
import type { Learned } from "../../core/state.ts";
import { significantPart, storedTarget, storedTargetV1, toStored } from "../../core/stored.ts";
import type { Log } from "../../util/plain-log.ts";
import { loadStored, type Opening, saveStored } from "./stored.ts";

const fileOf = (target: z.ZodType<Learned>) =>
  z.object({ targets: z.record(z.string(), target), goneFor: z.record(z.string(), z.number().min(0)) });

const FORMAT = { name: "knowledge", version: 2, schema: fileOf(storedTarget), older: { 1: fileOf(storedTargetV1) } };

/** What the daemon has learned, on disk. A target that leaves the config keeps its entry for a while, for when it returns. */
export class KnowledgeFile {
  readonly path: string;
  /** The seconds of running for which each has not been a target. */
  readonly goneFor = new Map<string, number>();
  #saved = { whole: "", significant: "" };

  constructor(stateDirectory: string) {
    this.path = join(stateDirectory, "knowledge.json");
  }

  async load(log: Log, opening: Opening): Promise<Knowledge> {
    const stored = await loadStored(this.path, FORMAT, log, opening);
    if (stored) log.info(`restored the knowledge in ${this.path}`);
    const knowledge = createKnowledge(Object.entries(stored?.targets ?? {}));
    for (const [name, seconds] of Object.entries(stored?.goneFor ?? {})) this.goneFor.set(name, seconds);
    if (stored) this.#saved = this.#summarise(knowledge);
    return knowledge;
  }

  /** Texts that differ when something has changed. A target's absence is news once a day. */
  #summarise({ targets }: Knowledge): { whole: string; significant: string } {
    const days = Array.from(this.goneFor, ([name, seconds]) => [name, Math.floor(seconds / 86400)]);
    const summary = (pick: (learned: Learned) => unknown): string =>
      JSON.stringify([days, Array.from(targets, ([name, { learned }]) => [name, pick(learned)])]);
    return { whole: summary((learned) => learned), significant: summary(significantPart) };
  }

  /** Writes only if something has changed, to spare the SD card. `isIdle`: no request has come since the last save. */
  async save(knowledge: Knowledge, { isIdle = false } = {}): Promise<void> {
    const summary = this.#summarise(knowledge);
    if (isIdle ? summary.significant === this.#saved.significant : summary.whole === this.#saved.whole) return;
    const targets = Object.fromEntries(
      Array.from(knowledge.targets, ([name, { learned }]) => [name, toStored(learned)]),
    );
    await saveStored(this.path, FORMAT, { targets, goneFor: Object.fromEntries(this.goneFor) });
    this.#saved = summary;
  }
}
