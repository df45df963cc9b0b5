import * as z from "zod";
import { type GroupMember, hasPolicy, POLICY_NAMES, type PolicyTarget, ROUTINGS } from "../control/settings.ts";
import { type MonitoredTarget, PRESETS } from "../monitors/monitor.ts";
import { HPA_METRICS, KPA_METRICS } from "../policies/peers/settings.ts";
import { DURATION_HINT, parseDuration } from "../support/duration.ts";
import { duration, functionName, httpUrl, parsed } from "./values.ts";

export type TargetConfig = (PolicyTarget & MonitoredTarget) | GroupMember;

export const MOST_REPLICAS = 10_000;

function replicas(least: number, why?: string): z.ZodType<{ min: number; max: number }> {
  return z
    .strictObject({ min: z.int().min(least, why).default(1), max: z.int().min(1).max(MOST_REPLICAS) })
    .superRefine(({ min, max }, context) => {
      if (min > max) context.addIssue(`min (${min}) is above max (${max})`);
    });
}

const query = z.string().trim().min(1).optional();
const ATTAINMENT = "expected a share between 0 and 1, such as 0.99";

const HPA_CPU_TARGET = 0.8;
/** Knative aims at this share of the requests that a replica can serve at once. */
const KPA_UTILISATION = 0.7;
const perReplica = z.number().min(0.001).max(1e6).optional();

function oneOf<const Names extends readonly string[]>(names: Names): z.ZodEnum<z.core.util.ToEnum<Names[number]>> {
  return z.enum(names, `expected one of: ${names.join(", ")}`);
}

const hpa = z
  .strictObject({ metric: oneOf(HPA_METRICS).default("cpu"), target: perReplica, behavior: z.boolean().optional() })
  .refine(({ metric, target }) => metric === "cpu" || target !== undefined, {
    path: ["target"],
    error: "is required for this metric: the requests a second, or in flight, that one replica should have",
  })
  .transform((given) => ({ ...given, target: given.target ?? HPA_CPU_TARGET }))
  .refine(({ metric, target }) => metric !== "cpu" || target <= 1, {
    path: ["target"],
    error: "expected a share of a replica's capacity, such as 0.8",
  });

const kpa = z
  .strictObject({ metric: oneOf(KPA_METRICS).default("concurrency"), target: perReplica })
  .refine(({ metric, target }) => metric === "concurrency" || target !== undefined, {
    path: ["target"],
    error: "is required for this metric: the requests a second that one replica should have",
  });

const policyKeys = z.strictObject({
  name: functionName,
  policy: oneOf(POLICY_NAMES).default("predictive"),
  routing: z.enum(ROUTINGS).default("round-robin"),
  concurrency: z.int().min(1).max(10_000).default(1),
  slo: z.strictObject({
    latency: duration(0.001, 86400),
    attainment: z.number(ATTAINMENT).gt(0, ATTAINMENT).lt(1, ATTAINMENT).default(0.99),
  }),
  replicas: replicas(1, "must be at least 1: nothing would wake the function from zero"),
  fuzzy: z
    .strictObject({
      checkStepDown: z.boolean().default(true),
      adjustmentFactor: z.number().min(0).max(4).default(0.1),
      calmPeriod: parsed(`${DURATION_HINT}, or never`, (text) =>
        text === "never" ? Infinity : parseDuration(text),
      ).default(3600),
    })
    .prefault({}),
  hpa: hpa.prefault({}),
  kpa: kpa.prefault({}),
  openfaasAlert: z
    .strictObject({ threshold: z.number().min(0).default(5), factor: z.number().min(0).max(100).default(20) })
    .prefault({}),
  metrics: z
    .strictObject({
      preset: z.enum(PRESETS).default("openfaas"),
      url: httpUrl.optional(),
      queries: z
        .strictObject({
          rate: query,
          throughput: query,
          meanLatency: query,
          lateShare: query,
          serviceTime: query,
          inFlight: query,
        })
        .optional(),
    })
    .prefault({}),
});

const policyTarget = policyKeys.transform((given) => ({
  ...given,
  kpa: { ...given.kpa, target: given.kpa.target ?? KPA_UTILISATION * given.concurrency },
}));

const groupMember = z.strictObject({
  name: functionName,
  replicas: replicas(0),
  group: z.strictObject({
    leader: functionName,
    defaultScale: z.number().positive().max(MOST_REPLICAS).default(1),
    inverse: z.boolean().default(false),
  }),
});

// A union would report the faults of both forms. The key `group` tells which one was meant.
export const target = z.unknown().transform((input, context): TargetConfig => {
  const isMember = typeof input === "object" && input !== null && "group" in input;
  const result = (isMember ? groupMember : policyTarget).safeParse(input, { reportInput: true });
  if (result.success) return result.data;
  for (const issue of result.error.issues) context.issues.push(issue as z.core.$ZodRawIssue);
  return z.NEVER;
});

export const targets: z.ZodType<TargetConfig[]> = z
  .array(target)

  .superRefine(
    (all, context) => {
      const leaders = all.filter(hasPolicy).map(({ name }) => name);
      for (const [index, one] of all.entries()) {
        if (all.findIndex(({ name }) => name === one.name) < index) {
          context.addIssue({ code: "custom", path: [index, "name"], message: `${one.name} is named twice` });
        }
        if (!hasPolicy(one) && !leaders.includes(one.group.leader)) {
          const message = `expected a target that has a policy: ${leaders.join(", ") || "there is none"}`;
          context.addIssue({ code: "custom", path: [index, "group", "leader"], message });
        }
      }
    },
    { when: ({ issues }) => issues.length === 0 },
  );
