// An operator's question to a target's model: what would this load do on so many replicas, once it has settled?
import type { Objective } from "../target.ts";
import { type LiveState, type Outlook, operatingPointOf } from "./outlook.ts";
import { lookUp, MAX_UTILISATION, type OperatingPoint, oddsOf, sharpen, type Table } from "./table.ts";

export interface Estimate {
  readonly replicas: number;
  readonly utilisation: number;
  /** Null in an overload, where the queue grows without end. */
  readonly meanLatency: number | null;
  readonly lateShare: number;
  readonly holds: boolean;
}

export interface Answer extends Estimate {
  /** The fewest replicas that hold the objective. Null if service alone is too slow for it. */
  readonly fewest: number | null;
}

/** At this utilisation hardly a request waits, so more replicas can mend nothing. */
const IDLE = 0.02;
const MIN_RUNS = 3;
/** One run's late share can be off threefold in the tail, so a verdict takes more runs unless it is this far clear. */
const CLEAR = 5;

/** The table ends short of saturation. From there on, waiting grows with the odds of being busy, and without limit. */
function settled(table: Table, { serviceTime, overhead, objective }: LiveState, operating: OperatingPoint): Outlook {
  const { waiting, shareOver } = lookUp(table, operating);
  const stay = 1 + waiting * Math.max(1, oddsOf(operating.utilisation) / oddsOf(MAX_UTILISATION));
  return {
    meanLatency: overhead + serviceTime * stay,
    lateShare: shareOver(((objective - overhead) / serviceTime) * ((1 + waiting) / stay)),
  };
}

function* estimate(
  table: Table,
  state: LiveState,
  { attainment }: Objective,
  replicas: number,
): Generator<void, Estimate> {
  const operating = operatingPointOf(state, replicas);
  const { utilisation } = operating;
  if (utilisation >= 1) return { replicas, utilisation, meanLatency: null, lateShare: 1, holds: false };
  const allowed = 1 - attainment;
  for (let runs = 1; ; runs++) {
    const outlook = settled(table, state, operating);
    yield;
    const isClear = runs >= MIN_RUNS && Math.abs(Math.log(outlook.lateShare / allowed)) > Math.log(CLEAR);
    if (isClear || !sharpen(table, operating))
      return { replicas, utilisation, ...outlook, holds: outlook.lateShare <= allowed };
  }
}

/** Yields after each run of the net, which takes some milliseconds, so that its caller can let others work. */
export function* whatIf(table: Table, state: LiveState, slo: Objective, replicas: number): Generator<void, Answer> {
  const asked = yield* estimate(table, state, slo, replicas);
  const busy = asked.utilisation * replicas;
  let low = asked.holds ? Math.floor(busy) + 1 : Math.max(replicas, Math.floor(busy)) + 1;
  let high = asked.holds ? replicas : Math.max(low, Math.ceil(busy / IDLE));
  if (!asked.holds && !(yield* estimate(table, state, slo, high)).holds) return { ...asked, fewest: null };
  while (low < high) {
    // The answer is usually near the low end, and a geometric middle gets there in fewer runs.
    const middle = Math.floor(Math.sqrt(low * high));
    if ((yield* estimate(table, state, slo, middle)).holds) high = middle;
    else low = middle + 1;
  }
  return { ...asked, fewest: high };
}
