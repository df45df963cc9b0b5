// The form of a net file. Any value may be written as $NAME, which stands for a parameter. What makes a net sound is
// left to `checkNet`.

import * as z from "zod";
import { pathFrom } from "../../config/values.ts";
import type { Distribution } from "../../qpn/net.ts";
import { DATE_ORDERS, DECIMALS, isTimeZone, TIME_ZONE_HINT, UNITS } from "../../traces/trace.ts";
import { quote } from "../../util/format.ts";
import { didYouMean } from "../../util/suggest.ts";
import { DURATION_HINT } from "../../util/time.ts";
import { parsed } from "../../util/values.ts";
import { type Assignments, parseAmount, parseNumber, RUN_SETTINGS } from "./settings.ts";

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

/** A mapping whose keys are the user's own names. */
function byName<T>(item: z.ZodType<T>, problemOf: (name: string) => string | false): z.ZodType<Record<string, T>> {
  const mapping = z.record(z.string(), item, { error: "expected a mapping, with `NAME: …` on each line" });
  return z.preprocess((input, context) => {
    for (const name of input && typeof input === "object" ? Object.keys(input) : []) {
      // A JavaScript object cannot hold this key, so it would vanish without a word.
      const message = name === "__proto__" ? "this name is reserved" : problemOf(name);
      if (message) context.addIssue({ code: "custom", path: [name], message });
    }
    return input;
  }, mapping);
}

const elementProblem = (name: string): string | false =>
  !/^\P{Cc}{1,60}$/u.test(name) && "a name has 1 to 60 characters, on one line";

function parameterProblem(name: string): string | false {
  if (Object.hasOwn(RUN_SETTINGS, name)) return `--${name} is a setting of the run; choose another name`;
  return !/^\p{L}[\p{L}\p{N}_-]*$/u.test(name) && "a parameter's name is a letter, then letters, digits, - and _";
}

const header = {
  version: z.literal("1", { error: "this fuzzyscale reads version 1 only" }).optional(),
  parameters: byName(z.string({ error: "expected a number or a word" }), parameterProblem).nullish(),
};

/** Enough of a file to learn its parameters. */
export const headerSchema = z.object(header, { error: "expected a mapping with `places` and `transitions`" });

export function netSchema(parameters: Assignments, directory: string) {
  const { value, number, time, text, distribution } = valuesWith(parameters);
  const named = <T>(item: z.ZodType<T>): z.ZodType<Record<string, T>> => byName(item, elementProblem);
  const arcs = listOf(
    orShort(
      "place",
      z.strictObject(
        { place: text, colour: text.optional(), weight: number.optional() },
        expecting("a place's name or { place, colour, weight }"),
      ),
    ),
  );

  const place = z
    .strictObject({
      colour: text.optional(),
      // The empty name stands for the place's own colour.
      tokens: orShort("", z.record(z.string(), number, { error: "expected a count, or counts by colour" })).optional(),
      discipline: value(z.enum(["fcfs", "ps", "is"])).optional(),
      servers: number.optional(),
      service: distribution.optional(),
      serviceByColour: named(distribution).optional(),
    })
    .superRefine(({ discipline, servers, service, serviceByColour }, context) => {
      if (!service && (discipline ?? servers ?? serviceByColour) !== undefined)
        context.addIssue("a queueing place needs a `service` time");
    });

  const speed = z
    .strictObject({
      trace: value(pathFrom(directory)).optional(),
      column: text.optional(),
      timeColumn: text.optional(),
      series: text.optional(),
      sum: value(z.enum(["true", "false"]).transform((word) => word === "true")).optional(),
      unit: value(z.enum(UNITS)).optional(),
      step: time.refine((seconds) => seconds > 0, "must be above zero").optional(),
      dateOrder: value(z.enum(DATE_ORDERS)).optional(),
      decimal: value(z.enum(DECIMALS)).optional(),
      timezone: text.refine(isTimeZone, `expected ${TIME_ZONE_HINT}`).optional(),
      steps: z
        .array(z.tuple([time, number], { error: "expected [TIME, SPEED]" }))
        .min(1)
        .optional(),
    })
    .refine(({ trace, steps }) => !trace !== !steps, "give either `trace` or `steps`")
    .refine(
      ({ trace, steps: _, ...reading }) => trace || Object.keys(reading).length === 0,
      "its other keys describe a `trace`",
    );

  const transition = z.strictObject(
    {
      inputs: arcs.optional(),
      outputs: arcs.optional(),
      inhibitors: arcs.optional(),
      delay: distribution.optional(),
      speed: speed.optional(),
      priority: number.optional(),
      shortest: text.optional(),
      weight: number.optional(),
    },
    expecting("its `inputs`, `outputs` or `delay`"),
  );

  return z.strictObject({
    ...header,
    colours: byName(
      z.enum(["request", "resource"]),
      (name) => elementProblem(name) || (/^(request|resource)$/.test(name) && "this colour is built in"),
    ).optional(),
    places: named(place.nullable()).refine((places) => Object.keys(places).length > 0, "a net needs a place"),
    transitions: named(transition),
    instances: listOf(text).optional(),
  });
}

export type NetDocument = z.output<ReturnType<typeof netSchema>>;
