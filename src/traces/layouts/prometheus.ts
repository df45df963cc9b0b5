// The reply to a Prometheus range query. Prometheus allows 11,000 points a series, so it is small enough to hold whole.
import * as z from "zod";
import { quote } from "../../util/format.ts";
import { Numbers } from "../numbers.ts";
import type { Reading, Samples } from "../reading.ts";

const MAX_CHARACTERS = 64 << 20;

const results = z.array(
  z.object({
    metric: z.record(z.string(), z.string()).default({}),
    values: z.array(z.tuple([z.number(), z.coerce.string()])),
  }),
);
const data = z.object({ result: results }).transform(({ result }) => result);
/** The whole reply, or what `jq` or `promtool` leave of it. */
const reply = z.union([z.object({ data }).transform((whole) => whole.data), data, results]);
const refusal = z.object({ error: z.string() });

async function jsonOf(text: AsyncIterable<string>, reading: Reading): Promise<unknown> {
  let whole = "";
  for await (const chunk of text) {
    whole += chunk;
    if (whole.length > MAX_CHARACTERS)
      throw reading.error(undefined, "the JSON is over 64 MB; export the sum of the series, or CSV");
  }
  try {
    return JSON.parse(whole);
  } catch {
    throw reading.error(undefined, "not valid JSON; it may be cut short");
  }
}

export async function readPrometheus(text: AsyncIterable<string>, reading: Reading): Promise<Samples> {
  const json = await jsonOf(text, reading);
  const found = reply.safeParse(json).data;
  if (!found) {
    const error = refusal.safeParse(json).data?.error;
    throw reading.error(
      undefined,
      error
        ? `this is Prometheus's refusal of a query: ${quote(error)}`
        : "this JSON is not a Prometheus range result; export one from /api/v1/query_range",
    );
  }
  const wanted = found.filter(({ metric }) => reading.wants(Object.entries(metric)));
  const numbers = new Numbers(reading, "point");
  const series = wanted.map(({ metric, values: points }) => {
    const values: number[] = [];
    for (const [, value] of points) numbers.read(value, undefined, values);
    return {
      label: Object.entries(metric)
        .map((pair) => pair.join("="))
        .join(" "),
      times: points.map(([time]) => time),
      values,
    };
  });
  reading.remark("a Prometheus range result");
  // rate() and the other functions drop the name, so a counter that still has it was exported as it is.
  const isCounter = wanted.some(({ metric }) => /_(total|count|started)$/.test(metric.__name__ ?? ""));
  return { series, unit: isCounter ? "total" : "rate", isDated: true };
}
