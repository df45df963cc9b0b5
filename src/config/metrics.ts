// A target's `metrics`.
import * as z from "zod";
import type { Queue } from "../adapters/monitors/monitor.ts";
import { PRESET_NAMES, statedPreset } from "../adapters/monitors/presets.ts";
import { namesIn, PROXY_NAMES } from "../adapters/monitors/proxies.ts";
import { oneOf } from "../util/values.ts";
import { httpUrl } from "./values.ts";

const text = z.string().trim().min(1).optional();

const QUEUE_KEYS = {
  jetstream: { required: ["url", "stream", "consumer"], optional: [] },
  "nats-streaming": { required: ["url", "channel", "group"], optional: [] },
  promql: { required: ["waiting", "working"], optional: ["published", "done"] },
} as const;

// A union would report the faults of every type.
const queue = z
  .strictObject({
    type: oneOf(Object.keys(QUEUE_KEYS) as Queue["type"][]),
    url: httpUrl.optional(),
    ...{ stream: text, consumer: text, channel: text, group: text },
    ...{ published: text, done: text, waiting: text, working: text },
  })
  .transform((given, context) => {
    const { type, ...others } = given;
    const { required, optional } = QUEUE_KEYS[type];
    const known: readonly string[] = [...required, ...optional];
    const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    for (const key of required) if (given[key] === undefined) refuse(key, `is required for a queue of type ${type}`);
    for (const key of Object.keys(others))
      if (!known.includes(key)) refuse(key, `is no key of a queue of type ${type}, which has ${known.join(", ")}`);
    if (type === "promql" && (given.published === undefined) === (given.done === undefined))
      refuse("published", "give this counter or else `done`, but not both");
    return given as Queue;
  });

export const metrics = z
  .strictObject({
    preset: oneOf(PRESET_NAMES).optional(),
    service: z
      .string()
      .refine((list) => namesIn(list).length > 0, "expected a name")
      .optional(),
    url: httpUrl.optional(),
    queue: queue.optional(),
    queries: z
      .strictObject({
        ...{ rate: text, throughput: text, meanLatency: text, lateShare: text, serviceTime: text, inFlight: text },
        ...{ refusedShare: text, failedShare: text, servedLatency: text },
      })
      .optional(),
  })
  .superRefine((given, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    for (const key of ["preset", "url", "queries"] as const)
      if (given.queue && given[key]) refuse(key, "cannot be set together with `queue`, which gives all the figures");
    if (statedPreset(given)?.slidingMean && namesIn(given.service ?? "").length > 1)
      refuse("service", `must be one name, since the mean latencies of ${given.preset} cannot be added up`);
    if (given.service !== undefined && !statedPreset(given)?.proxy)
      refuse("service", `needs the preset of a proxy: ${PROXY_NAMES.join(", ")}`);
  });
