// A target's habits as JSON. The large arrays are base64 of their bytes, which are little-endian wherever we run.
import * as z from "zod";
import { INPUTS, RULES } from "../../core/policies/predictive/forecaster.ts";
import { HISTORY_MINUTES } from "../../core/policies/predictive/load-history.ts";
import { BINS, REGIMES } from "../../core/policies/predictive/regimes.ts";
import type { ForecastState } from "../../core/policies/predictive/state.ts";
import type { Format } from "./stored.ts";

const VERSION = 1;

const amount = z.number().min(0);
const numbers = (length: number): z.ZodType<number[]> => z.array(z.number()).length(length);

function pack({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString("base64");
}

function packed(bytes: number): z.ZodType<ArrayBuffer> {
  // The copy has a buffer of its own, where a small Buffer would share a pool's.
  return z
    .string()
    .transform((text) => new Uint8Array(Buffer.from(text, "base64")).buffer)
    .refine(({ byteLength }) => byteLength === bytes);
}

const diary = z.object({
  newest: z.int().nullable(),
  minutes: packed(HISTORY_MINUTES * Uint16Array.BYTES_PER_ELEMENT).transform((bytes) => new Uint16Array(bytes)),
});

const rule = z.object({
  products: numbers((INPUTS * (INPUTS + 1)) / 2),
  moments: numbers(INPUTS),
  weights: numbers(INPUTS),
});

const histogram = z.object({
  seconds: amount,
  bins: packed(BINS * Float32Array.BYTES_PER_ELEMENT)
    .transform((bytes) => new Float32Array(bytes))
    .refine((bins) => bins.every((seconds) => seconds >= 0 && seconds < Infinity)),
});

const dynamics = z.object({
  rules: z.array(rule).length(RULES),
  regimes: z.array(z.tuple([z.int().min(0).lt(REGIMES), histogram])).transform((entries) => new Map(entries)),
  unfitted: amount,
});

const premises = z.object({ startup: amount, patience: amount, allowed: amount.max(1) });

export const HABITS_FORMAT: Format<ForecastState> = {
  version: VERSION,
  schema: z
    .object({ diary, dynamics, rehearsed: premises.nullable() })
    .transform(({ diary, ...rest }) => ({ history: diary, ...rest })),
};

export function serialiseHabits({
  history: diary,
  dynamics: { rules, regimes, unfitted },
  rehearsed,
}: ForecastState): string {
  const histograms = Array.from(regimes, ([regime, { seconds, bins }]) => [regime, { seconds, bins: pack(bins) }]);
  return JSON.stringify({
    version: VERSION,
    diary: { newest: diary.newest, minutes: pack(diary.minutes) },
    dynamics: { rules, regimes: histograms, unfitted },
    rehearsed,
  });
}
