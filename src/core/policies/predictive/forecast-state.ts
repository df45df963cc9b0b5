// What is learned of a target's load, and its file. The large arrays are stored as base64 of their bytes, which are
// little-endian wherever we run.
import * as z from "zod";
import type { LargeState } from "../policy.ts";
import { type Dynamics, emptyDynamics, INPUTS, RULES } from "./forecaster.ts";
import { emptyLoadHistory, fillFrom, HISTORY_MINUTES, knownMinutes, type LoadHistory } from "./load-history.ts";
import { BINS, REGIMES } from "./regimes.ts";

export interface ForecastState {
  readonly history: LoadHistory;
  readonly dynamics: Dynamics;
  /** Null while a warm start is due. */
  warmedFor: z.output<typeof warmStartInputs> | null;
}

const amount = z.number().min(0);
const numbers = (length: number): z.ZodType<Float64Array> =>
  z
    .array(z.number())
    .length(length)
    .transform((values) => Float64Array.from(values));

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

const loadHistory = z.object({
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

/** What the regimes and the price were made for: the start-up, the requests that a replica serves within the objective, and the late share. */
const warmStartInputs = z.object({ startup: amount, patience: amount, allowed: amount.max(1) });

export const FORECAST_STATE: LargeState<ForecastState> = {
  folder: "habits",
  version: 1,
  schema: z
    .object({ diary: loadHistory, dynamics, rehearsed: warmStartInputs.nullable() })
    .transform((stored) => ({ history: stored.diary, dynamics: stored.dynamics, warmedFor: stored.rehearsed })),
  toJson({ history, dynamics: { rules, regimes, unfitted }, warmedFor }) {
    const histograms = Array.from(regimes, ([regime, { seconds, bins }]) => [regime, { seconds, bins: pack(bins) }]);
    const listed = rules.map(({ products, moments, weights }) => ({
      products: [...products],
      moments: [...moments],
      weights: [...weights],
    }));
    return {
      diary: { newest: history.newest, minutes: pack(history.minutes) },
      dynamics: { rules: listed, regimes: histograms, unfitted },
      rehearsed: warmedFor,
    };
  },
  initial: () => ({ history: emptyLoadHistory(), dynamics: emptyDynamics(), warmedFor: null }),
  checkpointOf: ({ warmedFor }) => warmedFor,
  // The price that the warm start found is kept with the learned state.
  dropCheckpoint(state) {
    state.warmedFor = null;
  },
  // It fills the gaps in the history. If that brings more than was known, it is worth a warm start.
  addPastLoad(state, trace) {
    const before = knownMinutes(state.history);
    fillFrom(state.history, trace);
    if (knownMinutes(state.history) > 2 * before) state.warmedFor = null;
  },
};
