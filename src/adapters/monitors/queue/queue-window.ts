// A queue tells only how many messages it holds. Taken first in, first out, the n-th message to be done is the n-th that
// was published, so its latency is the time between the two counts reaching n.
import type { Reading } from "../monitor.ts";

export interface QueueCounts {
  /** Seconds, by any steady clock. */
  readonly time: number;
  /** A counter, from any start. */
  readonly published: number;
  /** The messages that no worker has taken, and those that are taken and not yet done. */
  readonly waiting: number;
  readonly working: number;
  /** Where it is known: rises by one for each message that is delivered again. It may also fall, which means nothing. */
  readonly redelivered?: number;
}

interface Point extends QueueCounts {
  readonly taken: number;
  /** Deliveries that have ended, in success or not. */
  readonly done: number;
  /** Sums since the first point: of those that failed, of the time at work, and of the messages seen at work. */
  readonly failed: number;
  readonly workSeconds: number;
  readonly sightings: number;
}

/** Beyond this, the older points are thinned out. */
const MAX_POINTS = 2000;
/** The time of the work is known to about a tenth once so many messages were seen at it. */
const SIGHTINGS = 100;
/** The messages between two points are timed in so many parts. */
const PARTS = 4;
/** Figures that are not read at one instant disagree by a few messages. */
const MAX_SLIP = 2;
const MOST = 0.5;

/** When the count of published messages reached `message`. For one from before the first point, no later than that. */
function publishedAt(points: readonly Point[], message: number): number {
  let [low, high] = [0, points.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((points[middle]?.published ?? 0) < message) low = middle + 1;
    else high = middle;
  }
  const [before, after] = [points[low - 1], points[low] as Point];
  if (!before || after.published <= message) return after.time;
  return (
    before.time + ((after.time - before.time) * (message - before.published)) / (after.published - before.published)
  );
}

interface Delay {
  readonly messages: number;
  readonly seconds: number;
}

/** How long after their publishing the messages since the point at `from` were taken, or done. */
function delaysOf(points: readonly Point[], from: number, stage: "taken" | "done"): Delay[] {
  return points.slice(from + 1).flatMap((after, index) => {
    const before = points[from + index] as Point;
    const messages = after[stage] - before[stage];
    return Array.from({ length: messages > 0 ? PARTS : 0 }, (_, part) => {
      const share = (part + 0.5) / PARTS;
      const time = before.time + share * (after.time - before.time);
      const seconds = Math.max(0, time - publishedAt(points, before[stage] + share * messages));
      return { messages: messages / PARTS, seconds };
    });
  });
}

function meanOf(delays: readonly Delay[], value: (seconds: number) => number): number | null {
  const all = delays.reduce((sum, { messages }) => sum + messages, 0);
  return all > 0 ? delays.reduce((sum, { messages, seconds }) => sum + messages * value(seconds), 0) / all : null;
}

export class QueueWindow {
  #points: Point[] = [];

  /** After a longer gap than `longestGap`, or a restart of the queue, it begins anew. */
  add(counts: QueueCounts, longestGap: number): void {
    const { time, waiting, working } = counts;
    const previous = this.#points.at(-1);
    if (previous && time === previous.time) return;
    const hasFallen = previous && counts.published < previous.published - previous.working - MAX_SLIP;
    if (previous && (hasFallen || time < previous.time || time - previous.time > longestGap)) this.#points = [];
    const last = this.#points.at(-1);
    const published = Math.max(counts.published, last?.published ?? -Infinity);
    this.#points.push({
      ...counts,
      published,
      taken: Math.max(published - waiting, last?.taken ?? -Infinity),
      done: Math.max(published - waiting - working, last?.done ?? -Infinity),
      failed: last ? last.failed + Math.max(0, (counts.redelivered ?? 0) - (last.redelivered ?? 0)) : 0,
      workSeconds: last ? last.workSeconds + ((last.working + working) / 2) * (time - last.time) : 0,
      sightings: (last?.sightings ?? 0) + working,
    });
    if (this.#points.length > MAX_POINTS)
      this.#points = this.#points.filter((_, index) => index % 2 === 0 || index > MAX_POINTS / 2);
  }

  /** The last `window` seconds, or null before there are two points. `step` is the time between points. */
  read(window: number, objective: number, step: number): Omit<Reading, "notices"> | null {
    const points = this.#points;
    const last = points.at(-1);
    if (!last || points.length < 2) return null;
    const within = points.findIndex(({ time }) => time >= last.time - window - step / 2);
    const from = Math.min(within, points.length - 2);
    const first = points[from] as Point;
    const span = last.time - first.time;

    // By Little's law, over as long as it takes to be sure.
    const since = points.findLast((one, at) => at <= from && last.sightings - one.sightings >= SIGHTINGS) ?? points[0];
    const [worked, done] = [last.workSeconds - (since?.workSeconds ?? 0), last.done - (since?.done ?? 0)];
    const serviceTime = worked > 0 && done > 0 ? worked / done : null;
    const oldest = last.waiting > 0 ? last.time - publishedAt(points, last.taken + 0.5) : null;
    const wait = meanOf(delaysOf(points, from, "taken"), (seconds) => seconds) ?? oldest;
    const latencies = delaysOf(points, from, "done");
    // A message that happens to be seen seems to take a whole step, however quick it is.
    const slow = meanOf(latencies, (seconds) => (seconds > Math.max(objective, 2 * step) ? 1 : 0));
    // Steps that are too long for the objective miss some of the slow ones, so the mean is then the better guide.
    const isSlowKnown = slow !== null && (2 * step <= objective || slow > MOST);
    const hasEnds = latencies.length > 0;
    const failed = hasEnds ? Math.min(1, (last.failed - first.failed) / (last.done - first.done)) : 0;
    // Some queues, such as a Redis list, never show a message at work. While a backlog stands, its wait will do.
    const isTimed = serviceTime !== null || points.slice(from).every(({ waiting }) => waiting > 0);
    const meanLatency = hasEnds && isTimed ? (wait ?? 0) + (serviceTime ?? 0) : null;
    return {
      span,
      rate: (last.published - first.published) / span,
      throughput: (last.done - first.done) / span,
      meanLatency,
      servedLatency: failed < 1 ? meanLatency : null,
      lateShare: isSlowKnown ? failed + (1 - failed) * slow : null,
      refusedShare: hasEnds ? 0 : null,
      failedShare: hasEnds ? failed : null,
      histogram: null,
      serviceTime: hasEnds ? serviceTime : null,
      inFlight: last.waiting + last.working,
      backlog: last.waiting,
      queueWait: wait,
    };
  }
}
