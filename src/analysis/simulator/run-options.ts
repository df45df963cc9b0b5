// How long a model is run, and the refusal of runs that would never end or never fit.
import type { Model } from "../../qpn/model.ts";
import type { Distribution, Net, Transition } from "../../qpn/net.ts";
import { areaOf, endOf } from "../../qpn/profile.ts";
import type { RunOptions } from "../../qpn/simulate.ts";
import { InputError } from "../../util/errors.ts";
import { formatDuration } from "../../util/format.ts";
import { MOST_REQUESTS, type Settings } from "./settings.ts";

const REQUESTS = 500_000;
/** Every replication keeps a histogram and eleven snapshots of every place. */
const MOST_PLACE_COPIES = 20_000;
const MOST_TURNS = 100_000_000;

function meanOf(time: Distribution): number {
  return time.type === "empirical" ? time.values.reduce((a, b) => a + b) / time.values.length : time.mean;
}

function sourcesOf({ transitions }: Net): Transition[] {
  return transitions.filter(
    ({ delay, inputs = [], inhibitors = [] }) => delay && inputs.length + inhibitors.length === 0,
  );
}

/** The expected firings of the net's sources. One of mean zero is left to the engine, which names it as a loop. */
function arrivalsIn(net: Net, seconds: number): number {
  return sourcesOf(net).reduce((sum, { delay, speed }) => {
    const mean = delay ? meanOf(delay) : 0;
    return mean > 0 ? sum + (speed ? areaOf(speed, seconds) : seconds) / mean : sum;
  }, 0);
}

/** When the last of the net's traces ends; null if none does. */
function traceEnd({ transitions }: Net): number | null {
  const ends = transitions.map(({ speed }) => (speed ? endOf(speed) : 0)).filter((end) => end > 0 && end < Infinity);
  return ends.length > 0 ? Math.max(...ends) : null;
}

function checkSize({ net, controller }: Model, length: RunOptions["length"], replications: number): void {
  if (replications > 1 && replications * net.places.length > MOST_PLACE_COPIES) {
    const most = Math.max(1, Math.floor(MOST_PLACE_COPIES / net.places.length));
    throw new InputError(`a net of ${net.places.length} places can have --replications ${most} at most`);
  }
  if ("seconds" in length && replications * arrivalsIn(net, length.seconds) > MOST_REQUESTS) {
    throw new InputError(
      `over ${MOST_REQUESTS} requests would arrive in ${formatDuration(length.seconds)}; give a shorter --duration`,
    );
  }
  const seconds = "seconds" in length ? length.seconds * replications : length.requests / arrivalsIn(net, 1);
  if (controller && seconds / controller.period > MOST_TURNS)
    throw new InputError(`the run would span over ${MOST_TURNS} windows; give a longer --window or a shorter run`);
}

export function runOptionsOf(model: Model, settings: Settings, seriesStep?: number): RunOptions {
  const { requests, duration, precision, replications = 1, seed = 1 } = settings;
  const end = traceEnd(model.net);
  if (requests !== undefined && duration !== undefined) throw new InputError("give --requests or --duration, not both");
  if (end !== null && precision !== undefined)
    throw new InputError("a run on a trace cannot go on to a --precision; --replications narrows its intervals");
  if (end !== null && requests !== undefined)
    throw new InputError("a run on a trace lasts the trace, so leave out --requests; --duration shortens it");
  const seconds = duration ?? end;
  const length: RunOptions["length"] = seconds === null ? { requests: requests ?? REQUESTS } : { seconds };
  if ("requests" in length && length.requests < replications)
    throw new InputError(`${replications} replications cannot share ${length.requests} requests; raise --requests`);
  checkSize(model, length, replications);
  const warmUp = settings["warm-up"] ?? (end === null ? undefined : 0);
  return { length, seed, replications, precision, warmUp, seriesStep };
}
