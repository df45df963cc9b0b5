// The form of a net file. What makes a net sound is left to `checkNet`.
import * as z from "zod";
import { pathFrom } from "../../../config/values.ts";
import { DATE_ORDERS, DECIMALS, isTimeZone, TIME_ZONE_HINT, UNITS } from "../../../traces/options.ts";
import { type Assignments, RUN_SETTINGS } from "../settings.ts";
import { expecting, listOf, orShort, valuesWith } from "./values.ts";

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
