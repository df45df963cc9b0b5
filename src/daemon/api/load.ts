// GET /targets/NAME/load: what the monitor has of the last two days. A monitor that keeps the history itself saves it only
// once an hour, so a backtest of a new target asks here.
import { HISTORY_TIMEOUT, RECENT_LOAD } from "../../adapters/monitors/monitor.ts";
import { hasPolicy } from "../../core/settings.ts";
import { withDeadline } from "../../util/async.ts";
import { HttpError } from "../../util/http-server.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import type { Context } from "../context.ts";
import { knownTarget, type TargetRoute } from "./targets.ts";

export function createLoadRoute(context: Context): TargetRoute {
  let isBusy = false;
  return async (name, _, asker) => {
    const target = knownTarget(context, name);
    if (!hasPolicy(target)) throw new HttpError(409, `${name} is not scaled on its own load, so that is not kept`);
    if (isBusy) throw new HttpError(503, "the daemon is reading another target's load; try again");
    const to = Math.floor(SYSTEM_CLOCK.wall());
    isBusy = true;
    const trace = await withDeadline(HISTORY_TIMEOUT, asker, (signal) =>
      context.monitor.history(target, { from: to - RECENT_LOAD, to }, signal),
    ).finally(() => {
      isBusy = false;
    });
    return {
      target: name,
      step: trace?.step ?? null,
      times: [...(trace?.times ?? [])],
      rates: [...(trace?.rates ?? [])],
    };
  };
}
