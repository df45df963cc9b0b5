import * as z from "zod";
import { runJob } from "../analysis/simulator/job.ts";
import { openNet } from "../analysis/simulator/net-file.ts";
import { parseSettings } from "../analysis/simulator/settings.ts";
import { InputError } from "../util/errors.ts";
import { quote } from "../util/format.ts";
import { didYouMean } from "../util/suggest.ts";
import type * as Api from "./api.ts";
import { checked, type Shape, withoutFlags } from "./input.ts";

// The simulator reads files and flags, so it takes every value as text, and checks the ranges itself.
const asText = z.number().transform(String);

const optionsSchema = z.strictObject({
  parameters: z.record(z.string(), z.union([z.string(), asText], "expected a number or a word")).optional(),
  requests: asText.optional(),
  duration: asText.optional(),
  precision: asText.optional(),
  replications: asText.optional(),
  warmUp: asText.optional(),
  seed: asText.optional(),
} satisfies Shape<Api.SimulationOptions>);

function scalarsAsText(net: object): unknown {
  const text = (_: string, value: unknown): unknown => (/^(number|boolean)$/.test(typeof value) ? `${value}` : value);
  return JSON.parse(JSON.stringify(net, text) ?? "null");
}

export async function simulate(net: object, options: Api.SimulationOptions = {}): Promise<Api.SimulationReport> {
  const { parameters = {}, warmUp, ...run } = checked("options", optionsSchema, options);
  const document = scalarsAsText(net);
  const { parameters: known, netAt } = openNet({
    read: (schema) => checked("net", schema, document),
    directory: process.cwd(),
    locate: (message) => message,
    say: () => {},
  });
  const stray = Object.keys(parameters).find((name) => !known.includes(name));
  if (stray !== undefined)
    throw new InputError(`options.parameters: the net has no parameter ${quote(stray)}${didYouMean(stray, known)}`);
  const model = await netAt(parameters);
  return withoutFlags(Object.keys(optionsSchema.shape), async () =>
    runJob({ model, settings: parseSettings({ ...run, ...(warmUp !== undefined && { "warm-up": warmUp }) }) }),
  );
}
