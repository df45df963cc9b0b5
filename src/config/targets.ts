import * as z from "zod";
import type { MetricsSettings } from "../adapters/monitors/monitor.ts";
import { statedPreset } from "../adapters/monitors/presets.ts";
import { ALL_POLICIES, POLICIES } from "../core/policies/index.ts";
import {
  type BackgroundTarget,
  downstreamCap,
  type GroupMember,
  hasPolicy,
  isMember,
  POLICY_NAMES,
  type PolicySettings,
  type PolicyTarget,
  ROUTINGS,
  type Routing,
} from "../core/settings.ts";
import { formatDuration } from "../util/format.ts";
import { check } from "../util/problems.ts";
import { didYouMean } from "../util/suggest.ts";
import { oneOf } from "../util/values.ts";
import { metrics } from "./metrics.ts";
import { schedule } from "./schedule.ts";
import { bytes, duration, functionName } from "./values.ts";

export interface PolicyConfig extends PolicyTarget {
  readonly metrics: MetricsSettings;
  /** Which keys the target states itself. The others hold defaults, which give way to what the platform tells. */
  readonly stated: { readonly routing: boolean; readonly concurrency: boolean; readonly policies: object };
}

export type TargetConfig = PolicyConfig | GroupMember | BackgroundTarget;

export const MAX_REPLICAS = 10_000;
export const MAX_TARGETS = 1000;

function replicas(least: number, why?: string): z.ZodType<{ min: number; max: number }> {
  return z
    .strictObject({ min: z.int().min(least, why).default(1), max: z.int().min(1).max(MAX_REPLICAS) })
    .superRefine(({ min, max }, context) => {
      if (min > max) context.addIssue(`min (${min}) is above max (${max})`);
    });
}

const ATTAINMENT = "expected a share between 0 and 1, such as 0.99";

const MAX_SCHEDULES = 50;

const commonKeys = {
  name: functionName,
  reservation: z.strictObject({ memory: bytes.optional(), cpu: z.number().min(0.001).max(1024).optional() }).optional(),
  schedules: z.array(schedule).max(MAX_SCHEDULES).optional(),
  downstream: z.strictObject({ limit: z.number().positive(), perReplica: z.number().positive().default(1) }).optional(),
};

/** Bounds that contradict each other would leave it to the order of the guards which one holds. */
function checkBounds(target: TargetConfig, context: z.RefinementCtx): void {
  const { min, max } = target.replicas;
  const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  const allowed = downstreamCap(target);
  if (allowed < min) refuse(["downstream"], `allows ${allowed} replicas, fewer than replicas.min (${min})`);
  for (const [index, one] of (target.schedules ?? []).entries()) {
    if ((one.min ?? 0) > max) refuse(["schedules", index, "min"], `is above replicas.max (${max})`);
    else if ((one.min ?? 0) > allowed)
      refuse(["schedules", index, "min"], `is above the ${allowed} that downstream allows`);
    if ((one.max ?? min) < min) refuse(["schedules", index, "max"], `is below replicas.min (${min})`);
  }
}

/** Seconds. Few calls may take this long, and most objectives in milliseconds have three digits. */
const DOUBTFUL_LATENCY = 100;

/** A warning about an objective that is allowed, but probably not what was meant. */
export function unitWarning(target: TargetConfig): string | null {
  if (!hasPolicy(target) || target.slo.latency < DOUBTFUL_LATENCY) return null;
  return `the slo.latency of ${target.name} is ${formatDuration(target.slo.latency)}, so hardly any call will count as late; if you meant milliseconds, write ms, as in 500ms: a bare number is seconds, and m is minutes`;
}

/** The keys that the policies add to a target. */
const policyShape = Object.fromEntries(ALL_POLICIES.flatMap(({ settings }) => Object.entries(settings?.shape ?? {})));

const policyKeys = z.strictObject({
  ...commonKeys,
  priority: z.number().min(0.001).max(1e6).optional(),
  reserve: z.int().min(0).max(MAX_REPLICAS).optional(),
  scaleToZero: z.strictObject({ after: duration(1, 366 * 86400) }).optional(),
  policy: oneOf(POLICY_NAMES).default(POLICIES[0].name),
  routing: oneOf(ROUTINGS).optional(),
  concurrency: z.int().min(1).max(10_000).optional(),
  slo: z.strictObject({
    latency: duration(0.001, 86400),
    attainment: z.number(ATTAINMENT).gt(0, ATTAINMENT).lt(1, ATTAINMENT).default(0.99),
  }),
  replicas: replicas(1, "must be at least 1: to let an idle function go to zero, add `scaleToZero: { after: 15m }`"),
  ...(policyShape as object),
  metrics: metrics.prefault({}),
});

/** The policies' keys, from what the target gives of them, for replicas that serve so many requests at once. */
function policySettingsOf(given: object, concurrency: number): PolicySettings {
  const resolved = ALL_POLICIES.map(({ settings }) => settings?.withConcurrency?.(given, concurrency));
  return Object.assign({}, given, ...resolved);
}

const policyTarget = policyKeys.transform(({ routing, concurrency, ...given }) => {
  const policies = Object.fromEntries(Object.entries(given).filter(([key]) => key in policyShape));
  return {
    ...given,
    routing: routing ?? (given.metrics.queue ? "shared-queue" : "round-robin"),
    concurrency: concurrency ?? 1,
    ...policySettingsOf(policies, concurrency ?? 1),
    stated: { routing: routing !== undefined, concurrency: concurrency !== undefined, policies },
  };
});

/** The target with the platform's routing and limit per replica, where it states none of its own. */
export function withPlatformRouting(
  target: PolicyConfig,
  platform: { readonly routing: Routing; readonly concurrency: number | null },
): PolicyConfig {
  if (target.metrics.queue || statedPreset(target.metrics)?.bypassesRouter) return target;
  const { stated } = target;
  const concurrency = stated.concurrency ? target.concurrency : (platform.concurrency ?? target.concurrency);
  return {
    ...target,
    routing: stated.routing ? target.routing : platform.routing,
    concurrency,
    ...policySettingsOf(stated.policies, concurrency),
  };
}

const backgroundTarget = z.strictObject({ ...commonKeys, background: z.literal(true), replicas: replicas(0) });

const groupMember = z.strictObject({
  ...commonKeys,
  replicas: replicas(0),
  group: z.strictObject({
    leader: functionName,
    defaultScale: z.number().positive().max(MAX_REPLICAS).default(1),
    inverse: z.boolean().default(false),
  }),
});

export const TARGET_FORMS = { policy: policyTarget, group: groupMember, background: backgroundTarget };
const MARKS = ["group", "background"] as const;

/** What `defaults` may hold, and those of its keys that every form has. */
export const DEFAULT_KEYS = policyKeys.omit({ name: true });
export const COMMON_KEYS: readonly string[] = [...Object.keys(commonKeys), "replicas"];

/** A union would report the faults of every form. A mark among the keys tells which one was meant. */
export function formOf(input: unknown): keyof typeof TARGET_FORMS {
  return MARKS.find((key) => typeof input === "object" && input !== null && key in input) ?? "policy";
}

export const target = z.unknown().transform((input, context): TargetConfig => {
  const result = check<TargetConfig>(TARGET_FORMS[formOf(input)], input, MARKS);
  if (result.success) {
    checkBounds(result.data, context);
    return result.data;
  }
  for (const issue of result.error.issues) context.issues.push(issue as z.core.$ZodRawIssue);
  return z.NEVER;
});

export const targets: z.ZodType<TargetConfig[]> = z
  .array(target)
  .max(MAX_TARGETS, `more than ${MAX_TARGETS}, which is the limit; split them between daemons`)
  .superRefine(
    (all, context) => {
      const leaders = all.filter(hasPolicy).map(({ name }) => name);
      for (const [index, one] of all.entries()) {
        if (all.findIndex(({ name }) => name === one.name) < index) {
          context.addIssue({ code: "custom", path: [index, "name"], message: `${one.name} is named twice` });
        }
        if (isMember(one) && !leaders.includes(one.group.leader)) {
          const message = `expected a target that has a policy: ${leaders.join(", ") || "there is none"}${didYouMean(one.group.leader, leaders)}`;
          context.addIssue({ code: "custom", path: [index, "group", "leader"], message });
        }
      }
    },
    { when: ({ issues }) => issues.length === 0 },
  );
