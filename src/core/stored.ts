// A target's entry in knowledge.json: what is learned of it under any policy, and each policy's own part.
import * as z from "zod";
import { isUsable } from "./calibration.ts";
import { BANDS, VARIABILITY_RANGE } from "./model/variability.ts";
import { ALL_POLICIES } from "./policies/index.ts";
import type { Learned } from "./state.ts";

const amount = z.number().min(0);
const variability = z.number().min(VARIABILITY_RANGE.min).max(VARIABILITY_RANGE.max);

const shared = z.object({
  calibration: z
    .object({ samples: amount, step: amount, median: amount, stddev: amount, max: amount })
    .refine(isUsable)
    .nullable(),
  seen: z.object({ seconds: amount, mean: z.number(), variance: amount, max: amount, buckets: z.array(amount) }),
  plant: z.object({
    serviceTime: amount.nullable(),
    serviceEvidence: amount,
    recentServiceTime: amount,
    guesses: z.array(z.object({ serviceTime: z.number().positive(), error: amount })),
    guessed: amount,
    relief: z.number().min(1),
    variability,
    fitted: amount,
    overhead: amount,
    bands: z.array(z.object({ variability, fits: amount })).length(BANDS.length),
    startup: amount.nullable(),
    concurrency: z.int().min(1).optional(),
  }),
  budget: z.object({ balance: z.number(), rate: amount, seconds: amount }),
});

const PARTS = ALL_POLICIES.flatMap(({ name, learned }) => (learned ? [{ name, ...learned }] : []));

/** A policy that is newer than the file starts afresh. */
const own = z.object(
  Object.fromEntries(
    PARTS.map(({ name, schema, initial }) => [name, schema.optional().transform((part) => part ?? initial())]),
  ),
);

export const storedTarget: z.ZodType<Learned> = z
  .record(z.string(), z.unknown())
  .transform((entry): unknown => ({
    entry,
    policies: Object.fromEntries(PARTS.map(({ name, key }) => [name, entry[key]])),
  }))
  .pipe(z.object({ entry: shared, policies: own }))
  .transform(({ entry: { calibration, seen, plant, budget }, policies }) => ({
    calibration,
    loadHistogram: seen,
    model: plant,
    budget,
    policies,
  }));

export function toStored({ calibration, loadHistogram, model, budget, policies }: Learned): object {
  const entry: Record<string, object | null> = { calibration, seen: loadHistogram, plant: model, budget };
  // A policy may add to a key that is there.
  for (const { name, key } of PARTS) entry[key] = Object.assign({}, entry[key], policies[name]);
  return entry;
}

/** What can change without a request. The rest then only counts the time that passes, and is not worth a write. */
export function significantPart({ calibration, model, policies }: Learned): unknown {
  const parts = PARTS.map(({ name, significantPart = (all) => all }) => significantPart(policies[name]));
  return [calibration, model.startup, parts];
}
