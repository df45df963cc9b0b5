// The reply to a Prometheus range query.
import * as z from "zod";
import { quote } from "../../util/format.ts";
import { PER_SECOND, type StatedUnit, unitOfName } from "../names.ts";
import { Numbers } from "../numbers.ts";
import { MAX_SERIES, type Reading, type Samples, type Series } from "../reading.ts";

const result = z.object({
  metric: z.record(z.string(), z.string()),
  values: z.array(z.tuple([z.number(), z.coerce.string()])),
});
const data = z.object({ result: z.array(result) }).transform((all) => all.result);
/** The whole reply, or what `jq` or `promtool` leave of it. */
const reply = z.union([z.object({ data }).transform((whole) => whole.data), data, result.transform((one) => [one])]);
const refusal = z.object({ status: z.literal("error"), error: z.string() });
const instant = z.object({ data: z.object({ resultType: z.enum(["vector", "scalar"]) }) });

/** Whether a file that begins with this value is for `RangeResults`. */
export function isRangeResult(json: unknown, reading: Reading): boolean {
  const error = refusal.safeParse(json).data?.error;
  if (error) throw reading.error(undefined, `this is Prometheus's refusal of a query: ${quote(error)}`);
  if (instant.safeParse(json).success)
    throw reading.error(undefined, "this is the result for one instant; export a range from /api/v1/query_range");
  return reply.safeParse(json).success;
}

/** rate() and the other functions drop the name, so a counter that still has it was exported as it is. */
function unitOf(name: string): StatedUnit {
  const unit = unitOfName(name);
  if (unit?.kind === "rate") return unit;
  return /_(total|count|started)$/.test(name) ? { kind: "total", evidence: "known" } : PER_SECOND;
}

/** Prometheus allows 11,000 points a series, so a long time is fetched in several replies. */
export class RangeResults {
  readonly #reading: Reading;
  readonly #numbers: Numbers;
  readonly #series: Series[] = [];

  constructor(reading: Reading) {
    this.#reading = reading;
    this.#numbers = new Numbers(reading, "point");
  }

  take(json: unknown, line: number): void {
    const reading = this.#reading;
    const found = reply.safeParse(json).data;
    if (!found) throw reading.error(line, "this is not a Prometheus range result, as those before it are");
    for (const { metric, values } of found) {
      const pairs = Object.entries(metric);
      const label = pairs.map((pair) => pair.join("=")).join(" ");
      if (!reading.wants(pairs, label)) continue;
      const name = metric.__name__ ?? "";
      const known = this.#series.findIndex((series) => series.label === label);
      const number = known >= 0 ? known : this.#series.push({ label, name, unit: unitOf(name) }) - 1;
      if (number >= MAX_SERIES) throw reading.error(undefined, `over ${MAX_SERIES} series; export their sum`);
      for (const [time, value] of values) reading.keep(time, this.#numbers.read(value, undefined), 0, number);
    }
  }

  finish(): Samples {
    this.#reading.remark("a Prometheus range result");
    return { series: this.#series, isDated: true };
  }
}
