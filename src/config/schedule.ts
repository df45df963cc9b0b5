// Cron expressions, and the schedules of a target.

import { parse, validate } from "node-cron";
import * as z from "zod";
import { type Cron, latest, type Schedule } from "../core/schedule.ts";
import { isTimeZone } from "../traces/trace.ts";
import { parsed } from "../util/values.ts";

const NAMES = [
  ..."january february march april may june july august september october november december".split(" "),
  ..."monday tuesday wednesday thursday friday saturday sunday".split(" "),
].flatMap((name) => [name, name.slice(0, 3)]);
const WORD = new RegExp(`^(\\d{1,4}[lw]?|lw?|(${NAMES.join("|")})l?|@[a-z]+)$`, "i");
const MAX_LENGTH = 500;

/** The library alone would count out the range 0-999999999 before refusing it, and take "jan1" for November. */
export function isCron(text: string): boolean {
  const words = text.match(/[@a-z\d]+/gi) ?? [];
  return text.length <= MAX_LENGTH && words.every((word) => WORD.test(word)) && validate(text);
}

/** Any minute will do to see whether a date ever comes. This one is in 2030. */
const SOME_MINUTE = 31_557_600;

function parseCron(text: string): Cron | null {
  if (text.trim().split(/\s+/).length !== 5 || !isCron(text)) return null;
  const { minute, hour, dayOfMonth, month, dayOfWeek } = parse(text);
  // The library also knows "L", "W" and "#", and leaves them as text.
  if ([...dayOfMonth, ...dayOfWeek].some((value) => typeof value !== "number")) return null;
  const [minutes = [], hours = [], days = [], months = [], weekdays = []] = [
    minute,
    hour,
    dayOfMonth,
    month,
    dayOfWeek,
  ].map((field) => [...new Set(field.map(Number))].sort((a, b) => a - b));
  const cron = { minutes, hours, days, months, weekdays };
  return latest(cron, SOME_MINUTE) > -Infinity ? cron : null;
}

const cron = parsed('a cron expression of five fields that names a real date, such as "30 7 * * mon-fri"', parseCron);

export const schedule: z.ZodType<Schedule> = z
  .strictObject({
    start: cron,
    end: cron,
    timeZone: z.string().refine(isTimeZone, "expected a time zone such as Europe/Berlin").default("UTC"),
    min: z.int().min(1).optional(),
    max: z.int().min(0).optional(),
  })
  .superRefine(({ start, end, min, max }, context) => {
    if (min === undefined && max === undefined) context.addIssue("needs a `min`, a `max` or both");
    if ((min ?? 0) > (max ?? Infinity)) context.addIssue(`min (${min}) is above max (${max})`);
    if (JSON.stringify(start) === JSON.stringify(end)) context.addIssue("ends when it starts, so it would never hold");
  });
