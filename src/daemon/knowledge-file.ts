import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { createKnowledge, type Knowledge, type Learned } from "../control/knowledge.ts";
import { isUsable } from "../fuzzy/provisional.ts";
import { initialBudget } from "../policies/predictive/budget.ts";
import { initialPlant } from "../prediction/plant.ts";
import { BANDS, USUAL_VARIABILITY, VARIABILITY_RANGE } from "../prediction/variability.ts";
import { writeFileAtomically } from "../support/atomic-file.ts";
import { causeOf, codeOf, Failure } from "../support/errors.ts";
import type { Logger } from "../support/log.ts";
import { type Opening, openStored } from "./stored.ts";

const VERSION = 1;

const amount = z.number().min(0);

const learnedSchema: z.ZodType<Learned> = z.object({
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
    })
    .default(initialPlant),
  budget: z
    .object({ balance: z.number(), overspent: amount, swing: amount, rate: amount, seconds: amount, base: z.number() })
    .default(initialBudget),
});

const FORMAT = { version: VERSION, schema: z.object({ targets: z.record(z.string(), learnedSchema) }) };

function serialise({ targets }: Knowledge): string {
  const learned = Array.from(targets, ([name, target]) => [name, target.learned] as const);
  return `${JSON.stringify({ version: VERSION, targets: Object.fromEntries(learned) })}\n`;
}

/** What the daemon has learned, on disk. A target that leaves the config keeps its entry, for when it returns. */
export class KnowledgeFile {
  readonly path: string;
  #saved = "";

  constructor(stateDirectory: string) {
    this.path = join(stateDirectory, "knowledge.json");
  }

  async load(log: Logger, opening: Opening): Promise<Knowledge> {
    try {
      this.#saved = await readFile(this.path, "utf8");
    } catch (error) {
      if (codeOf(error) === "ENOENT") return createKnowledge();
      throw new Failure(`${this.path}: cannot read the saved knowledge: ${causeOf(error)}; check \`state.directory\``);
    }
    const stored = await openStored({ path: this.path, text: this.#saved }, FORMAT, log, opening);
    if (stored) log.info(`restored the knowledge in ${this.path}`);
    return createKnowledge(Object.entries(stored?.targets ?? {}));
  }

  /** Writes only if something has changed, to spare the SD card. */
  async save(knowledge: Knowledge): Promise<void> {
    const text = serialise(knowledge);
    if (text === this.#saved) return;
    try {
      await writeFileAtomically(this.path, text);
    } catch (error) {
      throw new Failure(
        `${this.path}: cannot save the knowledge: ${causeOf(error)}; scaling goes on, but a restart would forget it`,
      );
    }
    this.#saved = text;
  }
}
