import { join } from "node:path";
import * as z from "zod";
import { isUsable } from "../../core/calibration.ts";
import { createKnowledge, type Knowledge, type Learned } from "../../core/knowledge.ts";
import { initialModel } from "../../core/model/service-model.ts";
import { BANDS, USUAL_VARIABILITY, VARIABILITY_RANGE } from "../../core/model/variability.ts";
import { initialBudget } from "../../core/policies/predictive/price.ts";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import { writeFileAtomically } from "../../util/files.ts";
import type { Logger } from "../../util/log.ts";
import { type Opening, openStored, readStored } from "./stored.ts";

const VERSION = 1;

const amount = z.number().min(0);

const learnedSchema: z.ZodType<Learned> = z
  .object({
    calibration: z
      .object({ samples: amount, step: amount, median: amount, stddev: amount, max: amount })
      .refine(isUsable)
      .nullable(),
    seen: z.object({ seconds: amount, mean: z.number(), variance: amount, max: amount, buckets: z.array(amount) }),
    fuzzy: z.object({ shift: z.number(), shiftBeforeViolation: z.number().nullable(), calmFor: amount.nullable() }),
    plant: z
      .object({
        serviceTime: amount.nullable(),
        serviceEvidence: amount,
        recentServiceTime: amount.default(0),
        guesses: z.array(z.object({ serviceTime: z.number().positive(), error: amount })).default([]),
        guessed: amount.default(0),
        relief: z.number().min(1).default(1),
        variability: z.number().min(VARIABILITY_RANGE.min).max(VARIABILITY_RANGE.max).default(USUAL_VARIABILITY),
        fitted: amount.default(0),
        overhead: amount,
        bands: z
          .array(
            z.object({ variability: z.number().min(VARIABILITY_RANGE.min).max(VARIABILITY_RANGE.max), fits: amount }),
          )
          .length(BANDS.length),
        startup: amount.nullable(),
        concurrency: z.int().min(1).optional(),
      })
      .default(initialModel),
    budget: z
      .object({
        balance: z.number(),
        overspent: amount,
        swing: amount,
        rate: amount,
        seconds: amount,
        base: z.number(),
      })
      .default(initialBudget),
  })
  .transform(({ seen, plant, ...rest }) => ({ ...rest, loadHistogram: seen, model: plant }));

const FORMAT = {
  version: VERSION,
  schema: z.object({ targets: z.record(z.string(), learnedSchema), goneFor: z.record(z.string(), amount).default({}) }),
};

/** What can change without a request. The rest then only counts the time that passes, and is not worth a write. */
function substanceOf({ calibration, fuzzy, model, budget }: Learned): unknown {
  return [calibration, fuzzy.shift, model.startup, budget.base];
}

/** What the daemon has learned, on disk. A target that leaves the config keeps its entry for a while, for when it returns. */
export class KnowledgeFile {
  readonly path: string;
  /** The seconds of running for which each has been no target. */
  readonly goneFor = new Map<string, number>();
  #saved = { whole: "", substance: "" };

  constructor(stateDirectory: string) {
    this.path = join(stateDirectory, "knowledge.json");
  }

  async load(log: Logger, opening: Opening): Promise<Knowledge> {
    let text: string;
    try {
      text = String(await readStored(this.path));
    } catch (error) {
      if (codeOf(error) === "ENOENT") return createKnowledge();
      throw new Failure(`${this.path}: cannot read the saved knowledge: ${causeOf(error)}; check \`state.directory\``);
    }
    const stored = await openStored({ path: this.path, text }, FORMAT, log, opening);
    if (stored) log.info(`restored the knowledge in ${this.path}`);
    const knowledge = createKnowledge(Object.entries(stored?.targets ?? {}));
    for (const [name, seconds] of Object.entries(stored?.goneFor ?? {})) this.goneFor.set(name, seconds);
    if (stored) this.#saved = this.#summarise(knowledge);
    return knowledge;
  }

  /** Texts that differ when something has changed. A target's absence is news once a day. */
  #summarise({ targets }: Knowledge): { whole: string; substance: string } {
    const days = Array.from(this.goneFor, ([name, seconds]) => [name, Math.floor(seconds / 86400)]);
    const summary = (pick: (learned: Learned) => unknown): string =>
      JSON.stringify([days, Array.from(targets, ([name, { learned }]) => [name, pick(learned)])]);
    return { whole: summary((learned) => learned), substance: summary(substanceOf) };
  }

  /** Writes only if something has changed, to spare the SD card. `isIdle`: no request has come since the last save. */
  async save(knowledge: Knowledge, { isIdle = false } = {}): Promise<void> {
    const summary = this.#summarise(knowledge);
    if (isIdle ? summary.substance === this.#saved.substance : summary.whole === this.#saved.whole) return;
    const targets = Object.fromEntries(
      Array.from(
        knowledge.targets,
        ([
          name,
          {
            learned: { loadHistogram, model, ...rest },
          },
        ]) => [name, { ...rest, seen: loadHistogram, plant: model }],
      ),
    );
    const text = `${JSON.stringify({ version: VERSION, targets, goneFor: Object.fromEntries(this.goneFor) })}\n`;
    try {
      await writeFileAtomically(this.path, text);
    } catch (error) {
      throw new Failure(
        `${this.path}: cannot save the knowledge: ${causeOf(error)}; scaling goes on, but a restart would forget it`,
      );
    }
    this.#saved = summary;
  }
}
