// The monitor of the targets that name a queue.
import { batched, withDeadline } from "../../../util/async.ts";
import { Failure } from "../../../util/errors.ts";
import { type Clock, SYSTEM_CLOCK } from "../../../util/time.ts";
import { UNKNOWN } from "../assess.ts";
import {
  longestGapOf,
  type Monitor,
  type MonitorContext,
  type MonitoredTarget,
  type MonitorSettings,
  type NatsQueue,
  type PromqlQueue,
  type Queue,
  type Reading,
} from "../monitor.ts";
import { type Client, clientOf } from "../prometheus/client.ts";
import { timeAt } from "../prometheus/prometheus-monitor.ts";
import { Histories } from "../scrape/histories.ts";
import { natsCounts, type Replies } from "./nats.ts";
import { checkScrapes, promqlCounts } from "./promql.ts";
import { QueueWindow } from "./queue-window.ts";

/** Latencies are known to about one step, so NATS is asked so many times within an objective, but at most every tick. */
const STEPS_PER_OBJECTIVE = 10;
const TICK = 0.25;
/** As often as we advise Prometheus to scrape. */
const STEPS_PER_WINDOW = 4;

interface Watch {
  readonly key: string;
  readonly queue: Queue;
  readonly step: number;
  readonly counts: QueueWindow;
  readAt: number;
  /** By Prometheus's clock, when its scrapes were last found to be close enough together. */
  checkedAt: number;
  asking: Promise<void> | null;
}

export function createQueueMonitor(
  prometheus: MonitorSettings | undefined,
  context: MonitorContext,
  clock: Clock = SYSTEM_CLOCK,
): Monitor {
  const { window, interval } = context;
  const longestGap = longestGapOf(context);
  const watches = new Map<string, Watch>();
  const histories = new Histories(context, clock);
  let ticker: NodeJS.Timeout | undefined;
  let ticks = 0;
  const serverTime = batched(([client]: readonly [Client, ...Client[]]) => timeAt(client));
  /** Those of this turn of the event loop. */
  let replies: Replies | null = null;

  function stepOf({ type }: Queue, objective: number): number {
    if (type === "promql") return window / STEPS_PER_WINDOW;
    // In powers of two, so that the queues of one server are asked for together.
    return TICK * 2 ** Math.max(0, Math.floor(Math.log2(Math.min(objective / STEPS_PER_OBJECTIVE, interval) / TICK)));
  }

  function watchOf({ name, slo }: MonitoredTarget, queue: Queue): Watch {
    const key = JSON.stringify([queue, slo.latency]);
    const known = watches.get(name);
    const unread = { readAt: 0, checkedAt: -Infinity, asking: null };
    const watch =
      known?.key === key
        ? known
        : { key, queue, step: stepOf(queue, slo.latency), counts: new QueueWindow(), ...unread };
    watch.readAt = clock.monotonic();
    watches.set(name, watch);
    if (queue.type !== "promql") ticker ??= setInterval(tick, TICK * 1000).unref();
    return watch;
  }

  function askNats(watch: Watch, queue: NatsQueue, signal?: AbortSignal): Promise<void> {
    if (!replies) setImmediate(() => (replies = null));
    replies ??= new Map();
    const shared = replies;
    watch.asking ??= withDeadline(Math.max(2, interval), signal, (deadline) => natsCounts(queue, deadline, shared))
      .then((counts) => watch.counts.add({ ...counts, time: clock.monotonic() }, longestGap))
      .finally(() => {
        watch.asking = null;
      });
    return watch.asking;
  }

  /** At whole multiples of the step, so that as many scrapes lie between any two. */
  async function askPrometheus(watch: Watch, queue: PromqlQueue, client: Client): Promise<void> {
    const time = Math.floor((await serverTime(client)) / watch.step) * watch.step;
    const counts = await promqlCounts(queue, client, time);
    if (Math.abs(time - watch.checkedAt) >= window) {
      await checkScrapes(queue, client, window, time);
      watch.checkedAt = time;
    }
    watch.counts.add(counts, longestGap);
  }

  function tick(): void {
    ticks++;
    for (const [name, watch] of watches) {
      if (clock.monotonic() - watch.readAt > longestGap) watches.delete(name);
      // A fault that lasts is met again by the next read, which reports it.
      else if (watch.queue.type !== "promql" && ticks % (watch.step / TICK) === 0)
        askNats(watch, watch.queue).catch(() => {});
    }
  }

  async function read(target: MonitoredTarget, signal: AbortSignal): Promise<Reading> {
    const { queue } = target.metrics;
    if (!queue) throw new RangeError(`${target.name} names no queue`);
    const watch = watchOf(target, queue);
    if (queue.type !== "promql") await askNats(watch, queue, signal);
    else if (!prometheus) throw new Failure("a queue of type promql needs Prometheus; add `monitor`, and restart");
    else await askPrometheus(watch, queue, clientOf(prometheus, signal));
    const traffic = watch.counts.read(window, target.slo.latency, watch.step) ?? UNKNOWN;
    return { ...traffic, notices: histories.record(target.name, traffic) };
  }

  return {
    read,
    calibrate: ({ name }, seconds, signal) => histories.calibrate(name, seconds, signal),
    history: ({ name }, range, signal) => histories.trace(name, range, signal),
    forget: (name) => histories.forget(name),
    close() {
      clearInterval(ticker);
      return histories.save();
    },
  };
}
