// A target's entry in knowledge.json: what is learned of it under any policy, and each policy's own part.
import * as z from "zod";
import { isUsable } from "./calibration.ts";
import { assumedReplica, nearestVariability } from "./model/candidates.ts";
import { MAX_POINTS } from "./model/evidence.ts";
import { initialModel, MIN_SERVICE_TIME, type ServiceModel } from "./model/service-model.ts";
import { ALL_POLICIES } from "./policies/index.ts";
import type { Learned } from "./state.ts";
import { ROUTINGS } from "./target.ts";

const amount = z.number().min(0);
const share = amount.max(1);

const replica = z.object({
  concurrency: z.int().min(1),
  serviceTime: z.number().min(MIN_SERVICE_TIME),
  overhead: amount,
  variability: z.number().min(0.1).max(10),
  refuses: z.boolean(),
  capacityRange: z.object({ low: amount, high: amount.nullable() }),
});

const evidence = z
  .array(
    z.object({
      windows: z.number().positive(),
      requests: amount,
      replicas: z.number().min(1),
      load: z.number().positive(),
      throughput: amount,
      latency: amount,
      serviceTime: amount.nullable(),
      refused: share,
      late: share,
      lateWindows: amount,
    }),
  )
  .max(MAX_POINTS);

const model = z.object({
  replica: replica.nullable(),
  correction: z.object({ scale: z.number().positive(), extra: amount, power: amount }),
  evidence,
  basis: z.object({ routing: z.enum(ROUTINGS), concurrency: z.int().min(1), objective: amount }).nullable(),
  former: z.object({ replica, evidence }).nullable(),
  failing: share,
  warmUp: z.object({ late: z.number(), exposure: amount }),
  startup: amount.nullable(),
});

const shared = z.object({
  calibration: z
    .object({ samples: amount, step: amount, median: amount, stddev: amount, max: amount })
    .refine(isUsable)
    .nullable(),
  seen: z.object({ seconds: amount, mean: z.number(), variance: amount, max: amount, buckets: z.array(amount) }),
  plant: model,
  budget: z.object({ balance: z.number(), rate: amount, seconds: amount }),
});

const PARTS = ALL_POLICIES.flatMap(({ name, learned }) => (learned ? [{ name, ...learned }] : []));

/** A policy that is newer than the file starts afresh. */
const own = z.object(
  Object.fromEntries(
    PARTS.map(({ name, schema, initial }) => [name, schema.optional().transform((part) => part ?? initial())]),
  ),
);

export const storedTarget: z.ZodType<Learned, Record<string, unknown>> = z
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

/** It has no evidence. Its replica, which took `relief` times the load of its servers, serves until there is some. */
const modelV1 = z
  .object({
    serviceTime: amount.nullable(),
    overhead: amount,
    relief: z.number().min(1),
    variability: replica.shape.variability,
    startup: amount.nullable(),
  })
  .transform(({ serviceTime, overhead, relief, variability, startup }): ServiceModel => {
    const known = serviceTime && {
      ...assumedReplica(Math.round(relief), serviceTime),
      overhead,
      variability: nearestVariability(variability),
    };
    return { ...initialModel(), replica: known || null, startup };
  });

/** An entry of version 1, whose `budget` held the predictive policy's part too, and one balance for both. */
export const storedTargetV1: z.ZodType<Learned> = z
  .looseObject({ plant: modelV1, budget: z.looseObject({}) })
  .transform((entry): Record<string, unknown> => ({ ...entry, pricing: entry.budget }))
  .pipe(storedTarget);

export function toStored({ calibration, loadHistogram, model, budget, policies }: Learned): object {
  const entry: Record<string, unknown> = { calibration, seen: loadHistogram, plant: model, budget };
  for (const { name, key } of PARTS) entry[key] = policies[name];
  return entry;
}

/** What can change without a request. The rest then only counts the time that passes, and is not worth a write. */
export function significantPart({ calibration, model, policies }: Learned): unknown {
  const parts = PARTS.map(({ name, significantPart = (all) => all }) => significantPart(policies[name]));
  return [calibration, model.startup, parts];
}
