// GET /targets/NAME/explain?at=SECONDS
import type { IncomingMessage } from "node:http";
import type { Explanation } from "../explain/explanation.ts";
import { lookUp, whyUnexplained } from "../explain/look-up.ts";
import { SYSTEM_CLOCK } from "../support/clock.ts";
import { HttpError } from "../support/http-server.ts";
import type { Context } from "./context.ts";

export const EXPLAIN_PATH = /^\/targets\/([^/]+)\/explain$/;

export type Explainer = (request: IncomingMessage, route: RegExpExecArray) => Promise<Explanation>;

/** Reads queue with the journal's writes, and each holds a few minutes of records. */
const MOST_AT_ONCE = 4;

function nameIn(encoded: string): string {
  try {
    return decodeURIComponent(encoded);
  } catch {
    throw new HttpError(400, "the target's name is not properly percent-encoded");
  }
}

function timeIn(request: IncomingMessage): number {
  const at = new URL(request.url ?? "", "http://daemon").searchParams.get("at");
  // Not the wall time: a clock that was set back would hide the latest round.
  if (at === null) return Infinity;
  if (!/^\d{1,13}(\.\d{1,20})?$/.test(at)) throw new HttpError(400, "at: expected seconds since 1970");
  return Number(at);
}

export function createExplainer(context: Context, dryRun: boolean): Explainer {
  let running = 0;
  return async (request, [, encoded = ""]) => {
    const [target, time] = [nameIn(encoded), timeIn(request)];
    if (running >= MOST_AT_ONCE) throw new HttpError(503, "the daemon is busy with other explanations; try again");
    const { journal, config, targets } = context;
    const source = { journal, window: config.window, interval: config.interval, dryRun, now: SYSTEM_CLOCK.wall() };
    running++;
    const explanation = await lookUp(source, target, time).finally(() => running--);
    if (!explanation) throw new HttpError(404, whyUnexplained(target, [...targets.keys()]));
    return explanation;
  };
}
