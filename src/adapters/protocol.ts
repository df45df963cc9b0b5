// Observations and decisions as plain data: the JSON lines of `decide`, and the objects of the library.
// docs/library.md describes them.
import * as z from "zod";
import type * as Api from "../api.ts";
import type { Decision } from "../core/decision.ts";
import type { Observation } from "../core/observation.ts";
import { reasonOf } from "../core/reason.ts";

/** Holds a schema's keys and values to a published type, so that neither can change alone. */
export type Shape<Type> = { readonly [Key in keyof Type]-?: z.ZodType<unknown, Type[Key]> };

export const MAX_LINE_LENGTH = 2 ** 20;
const MAX_NODES = 1000;
const MAX_PROBLEMS = 10;

// The ceiling is far above any real figure, and keeps sums and squares finite.
const amount = z.number().min(0).max(1e12).nullish();
const count = z.int().min(0).nullish();
const share = z.number().min(0).max(1);

const MAX_BUCKETS = 200;
const histogram = z
  .array(z.tuple([z.number().min(0).max(1e12), share]).readonly())
  .max(MAX_BUCKETS)
  .refine(
    (buckets) =>
      buckets.every(
        ([bound, below], i) => i === 0 || (bound > (buckets[i - 1]?.[0] ?? 0) && below >= (buckets[i - 1]?.[1] ?? 0)),
      ),
    "expected ascending bounds, with shares that do not fall",
  )
  .readonly();

const targetSchema = z.object({
  rate: amount,
  throughput: amount,
  meanLatency: amount,
  lateShare: share.nullish(),
  refusedShare: share.nullish(),
  failedShare: share.nullish(),
  servedLatency: amount,
  histogram: histogram.nullish(),
  serviceTime: amount,
  inFlight: amount,
  backlog: amount,
  queueWait: amount,
  span: amount,
  replicas: count,
  ready: count,
  limit: count,
  rollout: z.boolean().nullish(),
  unplaced: z.boolean().nullish(),
  paused: z.boolean().nullish(),
  pinned: count,
} satisfies Shape<Api.TargetObservation>);

const nodeSchema = z.object({
  name: z.string(),
  speed: z.number().min(0).max(1),
  memory: z.number().min(0).max(1e15).nullish(),
  cpu: amount,
} satisfies Shape<Api.NodeObservation>);

export const observationSchema = z
  .object({
    time: z.number().min(-1e15).max(1e15),
    elapsed: amount,
    nodes: z.array(nodeSchema).max(MAX_NODES).nullish(),
    targets: z.record(z.string(), targetSchema.nullish()).nullish(),
  } satisfies Shape<Api.Observation>)
  .transform(({ targets, ...rest }): Observation => {
    const observed = Object.entries(targets ?? {}).flatMap(([name, seen]) => (seen ? [[name, seen] as const] : []));
    return { ...rest, targets: new Map(observed) };
  });

/** `line` is null if it was too long to keep. */
export function parseObservation(line: string | null): Observation | { error: string } {
  if (line === null) return { error: `the line is longer than ${MAX_LINE_LENGTH} characters, which is the limit` };
  let json: unknown;
  try {
    json = JSON.parse(line);
  } catch {
    return { error: "the line is not JSON" };
  }
  const result = observationSchema.safeParse(json);
  if (!result.success) {
    return {
      error: result.error.issues
        .slice(0, MAX_PROBLEMS)
        .map(({ path, message }) => `${path.join(".") || "the line"}: ${message}`)
        .join("; "),
    };
  }
  return result.data;
}

export function answerOf({ time, targets }: Decision): Api.Decision {
  const answers = Array.from(targets, ([name, decision]) => {
    const { replicas, predicted, proposal, guards } = decision;
    return [name, { replicas, reason: reasonOf(decision), predicted, proposal, guards }] as const;
  });
  return { time, targets: Object.fromEntries(answers) };
}
