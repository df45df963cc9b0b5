// The package's entry: it checks what a caller passes in, and words the faults for someone who has no file and no flags.

import * as z from "zod";
import { answerOf, observationSchema, type Shape } from "./adapters/protocol.ts";
import { runJob } from "./analysis/simulator/job.ts";
import { openNet } from "./analysis/simulator/net-file.ts";
import { parseSettings } from "./analysis/simulator/settings.ts";
import type * as Api from "./api.ts";
import { configSchema } from "./config/config.ts";
import { adoptHistory, createKnowledge as emptyKnowledge, type Knowledge } from "./core/knowledge.ts";
import type { Settings } from "./core/settings.ts";
import { step as innerStep } from "./core/step.ts";
import { readTrace as read } from "./traces/read-trace.ts";
import { DATE_ORDERS, DECIMALS, isTimeZone, TIME_ZONE_HINT, UNITS } from "./traces/trace.ts";
import { InputError } from "./util/errors.ts";
import { quote } from "./util/format.ts";
import { check, MAX_PROBLEMS, problemsOf } from "./util/problems.ts";
import { didYouMean } from "./util/suggest.ts";
import { pathText } from "./util/yaml-file.ts";

/** `name` is the argument's, and starts the path of each problem. */
function checked<Value>(name: string, schema: z.ZodType<Value>, value: unknown): Value {
  const result = check(schema, value);
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf).slice(0, MAX_PROBLEMS);
  throw new InputError(problems.map(({ path, message }) => `${pathText([name, ...path])}: ${message}`).join("\n"));
}

/** `--date-order` becomes `options.dateOrder`, if that is one of `keys`. */
function flagsAsKeys(text: string, keys: readonly string[]): string {
  return text.replace(/(?<=^|[ (])--([a-z-]+)/g, (flag, name: string) => {
    const key = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
    return keys.includes(key) ? `options.${key}` : flag;
  });
}

/** Runs code that the command line shares, whose errors name flags. */
async function withoutFlags<Value>(keys: readonly string[], work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof InputError ? new InputError(flagsAsKeys(error.message, keys)) : error;
  }
}

/** Callers get an empty object that stands for the value, so that no field of ours becomes a promise to them. */
function handles<Handle extends object, Value>(maker: string) {
  const values = new WeakMap<Handle, Value>();
  return {
    to(value: Value): Handle {
      const handle = Object.freeze({}) as Handle;
      values.set(handle, value);
      return handle;
    },
    open(name: string, handle: Handle): Value {
      const value = values.get(handle);
      if (value === undefined) throw new InputError(`${name}: expected what ${maker}() returns`);
      return value;
    },
  };
}

const settingsHandles = handles<Api.Settings, Settings>("createSettings");
const knowledgeHandles = handles<Api.Knowledge, Knowledge>("createKnowledge");

/** In seconds this is the year 5138, and in milliseconds 1973. Taken for seconds, `Date.now()` makes hours of a step. */
const LATEST = 1e11;
const IN_SECONDS = "expected seconds since 1970, not milliseconds";
const observationInSeconds = observationSchema.refine(({ time }) => time < LATEST, {
  path: ["time"],
  error: IN_SECONDS,
});

const column = z.instanceof(Float64Array, { error: "expected a Float64Array" });
const historySchema = z.record(
  z.string(),
  z
    .object({
      times: column
        .refine(
          (times) => times.every((time, index) => Number.isFinite(time) && time > (times[index - 1] ?? -Infinity)),
          "expected ascending times",
        )
        .refine((times) => times.every((time) => time < LATEST), IN_SECONDS),
      rates: column.refine(
        (rates) => rates.every((rate) => rate >= 0 && rate < Infinity),
        "expected rates of 0 or more",
      ),
      step: z.number().positive(),
    })
    .refine(({ times, rates }) => times.length === rates.length, "expected a rate for each time"),
);

function createSettings(config: object): Api.Settings {
  return settingsHandles.to(checked("config", configSchema(process.cwd()), config));
}

function createKnowledge(history: Readonly<Record<string, Api.Trace>> = {}): Api.Knowledge {
  const knowledge = emptyKnowledge();
  for (const [name, trace] of Object.entries(checked("history", historySchema, history)))
    adoptHistory(knowledge, name, trace);
  return knowledgeHandles.to(knowledge);
}

function step(settings: Api.Settings, knowledge: Api.Knowledge, observation: Api.Observation): Api.Decision {
  const { decision } = innerStep(
    settingsHandles.open("settings", settings),
    knowledgeHandles.open("knowledge", knowledge),
    checked("observation", observationInSeconds, observation),
  );
  // A decision shares objects with the knowledge, which a caller must not be able to change.
  return structuredClone(answerOf(decision));
}

// The simulator reads files and flags, so it takes every value as text, and checks the ranges itself.
const asText = z.number().transform(String);

const simulationOptions = z.strictObject({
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

async function simulate(net: object, options: Api.SimulationOptions = {}): Promise<Api.SimulationReport> {
  const { parameters = {}, warmUp, ...run } = checked("options", simulationOptions, options);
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
  return withoutFlags(Object.keys(simulationOptions.shape), async () =>
    runJob({ model, settings: parseSettings({ ...run, ...(warmUp !== undefined && { "warm-up": warmUp }) }) }),
  );
}

const columnName = z.union([z.string(), z.number().transform(String)], "expected a name or a number").optional();

const traceOptions = z.strictObject({
  column: columnName,
  timeColumn: columnName,
  series: z.string().optional(),
  sum: z.boolean().optional(),
  unit: z.enum(UNITS).optional(),
  step: z.number().positive().optional(),
  dateOrder: z.enum(DATE_ORDERS).optional(),
  decimal: z.enum(DECIMALS).optional(),
  timezone: z.string().refine(isTimeZone, `expected ${TIME_ZONE_HINT}`).optional(),
} satisfies Shape<Api.TraceOptions>);

async function readTrace(file: string, options: Api.TraceOptions = {}): ReturnType<typeof Api.readTrace> {
  const [path, reading] = [checked("file", z.string(), file), checked("options", traceOptions, options)];
  const keys = Object.keys(traceOptions.shape);
  let summary = "";
  const trace = await withoutFlags(keys, () => read(path, reading, (line) => (summary = line)));
  return { ...trace, summary: flagsAsKeys(summary, keys) };
}

// Holds each export to its declaration in api.ts.
({ InputError, createKnowledge, createSettings, readTrace, simulate, step }) satisfies typeof Api;

export { createKnowledge, createSettings, InputError, readTrace, simulate, step };
