// GET /targets/NAME/explain?at=SECONDS

import { HttpError } from "../../util/http-server.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import type { Context } from "../context.ts";
import { lookUp, whyUnexplained } from "../explain/look-up.ts";
import type { Question } from "./known-target.ts";

/** Reads queue with the journal's writes, and each holds a few minutes of records. */
const MOST_AT_ONCE = 4;

function timeIn(query: URLSearchParams): number {
  const at = query.get("at");
  // Not the wall time: a clock that was set back would hide the latest round.
  if (at === null) return Infinity;
  if (!/^\d{1,13}(\.\d{1,20})?$/.test(at)) throw new HttpError(400, "at: expected seconds since 1970");
  return Number(at);
}

export function createExplainer(context: Context): Question {
  let running = 0;
  return async (target, query) => {
    const time = timeIn(query);
    if (running >= MOST_AT_ONCE) throw new HttpError(503, "the daemon is busy with other explanations; try again");
    const { journal, config, targets, dryRun } = context;
    const source = { journal, window: config.window, interval: config.interval, dryRun, now: SYSTEM_CLOCK.wall() };
    running++;
    const explanation = await lookUp(source, target, time).finally(() => running--);
    if (!explanation) throw new HttpError(404, whyUnexplained(target, [...targets.keys()]));
    return explanation;
  };
}
