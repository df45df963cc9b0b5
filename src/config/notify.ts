// The section `notify`: who is told of faults and of spent error budgets.
import * as z from "zod";
import { addressOf, type Broker } from "../adapters/mqtt/broker.ts";
import { messageOf } from "../util/errors.ts";
import type { Endpoint } from "../util/http-client.ts";
import type { SecretSource } from "../util/secret.ts";
import { duration, httpUrl } from "./values.ts";

export interface NotifySettings {
  readonly webhook?: Endpoint;
  readonly mqtt?: Broker & { readonly topic: string };
  /** Seconds for which something must have been wrong, or right again. */
  readonly after: number;
}

const brokerUrl = z.string().superRefine((url, context) => {
  try {
    addressOf(url, "the URL");
  } catch (error) {
    context.addIssue(messageOf(error));
  }
});

const topic = z
  .string()
  .regex(/^[^$+#\0][^+#\0]{0,255}$/, "expected a topic without + and #, such as fuzzyscale/alerts");

export function notifySchema(secret: z.ZodType<SecretSource>): z.ZodType<NotifySettings> {
  const login = { user: z.string().optional(), password: secret.optional() };
  return z
    .strictObject({
      webhook: z.strictObject({ url: httpUrl, ...login, token: secret.optional() }).optional(),
      mqtt: z.strictObject({ url: brokerUrl, topic: topic.default("fuzzyscale/alerts"), ...login }).optional(),
      after: duration(0.05, 86400).prefault("1m"),
    })
    .refine(({ webhook, mqtt }) => webhook || mqtt, "names nobody; give `webhook` or `mqtt`");
}
