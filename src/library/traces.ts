import * as z from "zod";
import { DATE_ORDERS, DECIMALS, isTimeZone, TIME_ZONE_HINT, UNITS } from "../traces/options.ts";
import { readTrace as read } from "../traces/read-trace.ts";
import type * as Api from "./api.ts";
import { checked, flagsAsKeys, type Shape, withoutFlags } from "./input.ts";

const column = z.union([z.string(), z.number().transform(String)], "expected a name or a number").optional();

const optionsSchema = z.strictObject({
  column,
  timeColumn: column,
  series: z.string().optional(),
  sum: z.boolean().optional(),
  unit: z.enum(UNITS).optional(),
  step: z.number().positive().optional(),
  dateOrder: z.enum(DATE_ORDERS).optional(),
  decimal: z.enum(DECIMALS).optional(),
  timezone: z.string().refine(isTimeZone, `expected ${TIME_ZONE_HINT}`).optional(),
} satisfies Shape<Api.TraceOptions>);

export async function readTrace(file: string, options: Api.TraceOptions = {}): ReturnType<typeof Api.readTrace> {
  const [path, reading] = [checked("file", z.string(), file), checked("options", optionsSchema, options)];
  const keys = Object.keys(optionsSchema.shape);
  let summary = "";
  const trace = await withoutFlags(keys, () => read(path, reading, (line) => (summary = line)));
  return { ...trace, summary: flagsAsKeys(summary, keys) };
}
