import type { Calibration } from "../../../core/policies/fuzzy/calibration.ts";
import { type Ask, type Point, type Query, TooCostly } from "./client.ts";
import { duration, possibleRates } from "./promql.ts";

/** 90 days at 20 s fit. Beyond that, more points cost time and change little. */
const MAX_POINTS = 400_000;
/** The steps to try, as multiples of the finest. From 20 s the last is 21 min, which still shows a day's shape. */
const COARSENINGS = [1, 4, 16, 64];

async function calibrateAt(ask: Ask, rate: Query, history: number, step: number): Promise<Calibration | null> {
  const rates = possibleRates(rate.promql);
  const over = async (opening: string, time?: number): Promise<Point | undefined> => {
    const promql = `${opening}(${rates})[${duration(history)}:${duration(step)}])`;
    return (await ask({ promql, title: rate.title, time })).points[0];
  };
  const count = await over("count_over_time(");
  if (!count) return null;
  // One query at a time, so that a Pi holds one copy of the points; all at one instant, so that they are the same.
  const median = await over("quantile_over_time(0.5, ", count.time);
  const stddev = await over("stddev_over_time(", count.time);
  const max = await over("max_over_time(", count.time);
  if (!median || !stddev || !max) return null;
  return { samples: count.value, step, median: median.value, stddev: stddev.value, max: max.value };
}

/** The statistics of `rate`, a query for one series, over the last `history` seconds. Gaps yield no points. */
export async function calibrateInPromql(
  ask: Ask,
  rate: Query,
  history: number,
  window: number,
): Promise<Calibration | null> {
  const finest = window * Math.max(1, Math.ceil(history / window / MAX_POINTS));
  let refusal: unknown;
  for (const factor of COARSENINGS) {
    try {
      return await calibrateAt(ask, rate, history, finest * factor);
    } catch (error) {
      if (!(error instanceof TooCostly)) throw error;
      refusal = error;
    }
  }
  throw refusal;
}
