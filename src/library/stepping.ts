import * as z from "zod";
import { configSchema } from "../config/config.ts";
import { adoptHistory, createKnowledge as emptyKnowledge, type Knowledge } from "../core/knowledge.ts";
import type { Settings } from "../core/settings.ts";
import { step as innerStep } from "../core/step.ts";
import { InputError } from "../util/errors.ts";
import type * as Api from "./api.ts";
import { checked } from "./input.ts";
import { answerOf, observationSchema } from "./protocol.ts";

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

export function createSettings(config: object): Api.Settings {
  return settingsHandles.to(checked("config", configSchema(process.cwd()), config));
}

export function createKnowledge(history: Readonly<Record<string, Api.Trace>> = {}): Api.Knowledge {
  const knowledge = emptyKnowledge();
  for (const [name, trace] of Object.entries(checked("history", historySchema, history)))
    adoptHistory(knowledge, name, trace);
  return knowledgeHandles.to(knowledge);
}

export function step(settings: Api.Settings, knowledge: Api.Knowledge, observation: Api.Observation): Api.Decision {
  const { decision } = innerStep(
    settingsHandles.open("settings", settings),
    knowledgeHandles.open("knowledge", knowledge),
    checked("observation", observationInSeconds, observation),
  );
  // A decision shares objects with the knowledge, which a caller must not be able to change.
  return structuredClone(answerOf(decision));
}
