// The values of a net file. Any of them may be written as $NAME, which stands for a parameter.
import * as z from "zod";
import { parsed } from "../../../config/values.ts";
import type { Distribution } from "../../../qpn/net.ts";
import { quote } from "../../../util/format.ts";
import { didYouMean } from "../../../util/suggest.ts";
import { DURATION_HINT } from "../../../util/time.ts";
import { type Assignments, parseAmount, parseNumber } from "../settings.ts";

const TYPES = ["exponential", "poisson", "h2", "erlang", "lognormal", "deterministic", "empirical"] as const;
/** The one key, besides the mean, that belongs to a type of distribution. */
const OWN_KEYS = { h2: "probability", erlang: "phases", lognormal: "cv", empirical: "values" } as const;

/** `schema` for a mapping, where a lone value is short for `{ key: value }`. */
export function orShort<T>(key: string, schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((input) => (typeof input === "string" ? { [key]: input } : input), schema);
}

/** A list, or one item alone. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((input) => (Array.isArray(input) ? input : [input]), z.array(item));
}

/** What to say of a value that is no mapping at all. Faults within one keep their own messages. */
export function expecting(hint: string): z.core.$ZodObjectParams {
  return { error: ({ code }) => (code === "invalid_type" ? `expected ${hint}` : undefined) };
}

export function valuesWith(parameters: Assignments) {
  function value<T>(schema: z.ZodType<T>): z.ZodType<T> {
    return z.preprocess((input, context) => {
      if (typeof input !== "string" || !input.startsWith("$")) return input;
      if (Object.hasOwn(parameters, input.slice(1))) return parameters[input.slice(1)];
      const guess = didYouMean(
        input,
        Object.keys(parameters).map((name) => `$${name}`),
      );
      context.addIssue(`unknown parameter ${quote(input)}${guess || "; give it a value under `parameters`"}`);
      return z.NEVER;
    }, schema);
  }
  const number = value(parsed("a number", parseNumber));
  const time = value(parsed(DURATION_HINT, parseAmount)).refine((seconds) => seconds >= 0, "a time cannot be negative");

  const distribution = z
    .strictObject(
      {
        type: value(z.enum(TYPES)).default("exponential"),
        mean: time.optional(),
        rate: number.refine((rate) => rate > 0, "a rate must be above zero").optional(),
        probability: number.optional(),
        phases: number.optional(),
        cv: number.optional(),
        values: z.array(time).optional(),
      },
      expecting("a time such as { mean: 200ms } or { type: h2, rate: 5 }"),
    )
    .transform((given, context): Distribution => {
      const { type, probability, phases = 0, cv = 0, values = [] } = given;
      for (const [owner, key] of Object.entries(OWN_KEYS)) {
        if (owner !== type && given[key] !== undefined)
          context.addIssue({ code: "custom", path: [key], message: `belongs to \`type: ${owner}\`` });
        if (owner === type && type !== "h2" && given[key] === undefined) context.addIssue(`${type} needs \`${key}\``);
      }
      const means = [given.mean, given.rate && 1 / given.rate].filter((mean) => mean !== undefined);
      if (type === "empirical") {
        if (means.length > 0) context.addIssue("empirical takes its mean from `values`; leave out `mean` and `rate`");
        return { type, values };
      }
      if (means.length !== 1) context.addIssue("give either `mean` or `rate`");
      const [mean = 0] = means;
      if (type === "h2") return { type, mean, probability };
      if (type === "erlang") return { type, mean, phases };
      if (type === "lognormal") return { type, mean, cv };
      return { type: type === "poisson" ? "exponential" : type, mean };
    });

  return { value, number, time, distribution, text: value(z.string().min(1)) };
}
