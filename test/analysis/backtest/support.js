import { split } from "../../../src/analysis/backtest/load.ts";
import { inputsOf } from "../../../src/analysis/backtest/target-scenario.ts";

export const SERVICE = {
  routing: "round-robin",
  concurrency: 1,
  serviceTime: 0.5,
  spread: 1,
  startup: 20,
  timeout: 30,
};

export function traceOf(rates, step = 60, start = 1_767_225_600) {
  return { times: Float64Array.from(rates, (_, i) => start + i * step), rates: Float64Array.from(rates), step };
}

/** Two swells between 2 and 10 requests a second. */
export const WAVES = Array.from({ length: 120 }, (_, minute) => 6 - 4 * Math.cos((Math.PI * minute) / 30));

export function csvOf({ times, rates }) {
  const rows = Array.from(times, (time, i) => `${new Date(time * 1000).toISOString()},${rates[i].toFixed(3)}\n`);
  return `timestamp,rate\n${rows.join("")}`;
}

/** The second half of `rates` is scored. */
export function scenarioFor(rates, stated = {}) {
  const flags = { seed: 1, serviceTime: 0.5, spread: 0.5, objective: 3, replicas: { min: 1, max: 12 }, ...stated };
  const parts = { ...split(traceOf(rates), { history: Infinity }), source: "load.csv" };
  return { ...inputsOf(parts, flags, null), demand: null, typical: 0 };
}
