import { randomBytes } from "node:crypto";
import type { Broker } from "../../src/adapters/mqtt/broker.ts";
import { keepConnected } from "../../src/adapters/mqtt/connection.ts";
import type { Fields } from "../../src/adapters/mqtt/messages.ts";
import { receiver } from "../../src/adapters/mqtt/messages.ts";
import type { Advice, Motion } from "../../src/traffic/advice.ts";
import {
  ADVICE_TOPICS,
  MAX_BATCH,
  parseStatus,
  type Reply,
  STATUS_TOPICS,
  WORK_TOPICS,
  type WorkReport,
} from "../../src/traffic/messages.ts";
import { messageOf } from "../../src/util/errors.ts";
import { formatDuration } from "../../src/util/format.ts";
import { type Log, throttledWarning } from "../../src/util/plain-log.ts";
import { monotonicSeconds } from "../../src/util/time.ts";
import { answering, type Service } from "../runtime/run.ts";

/** Works through items one at a time, in order. */
export class WorkQueue<Item extends object> {
  readonly #limit: number;
  readonly #work: (item: Item) => Promise<void>;
  readonly #waiting: Item[] = [];
  #running: Promise<void> | null = null;

  constructor(limit: number, work: (item: Item) => Promise<void>) {
    this.#limit = limit;
    this.#work = work;
  }

  /** Items waiting or in hand. */
  get backlog(): number {
    return this.#waiting.length + (this.#running ? 1 : 0);
  }

  /** False if the queue was full. It is then the oldest waiting item that is dropped, as the least useful. */
  add(item: Item): boolean {
    const fits = this.#waiting.push(item) <= this.#limit;
    if (!fits) this.#waiting.shift();
    this.#running ??= this.#run();
    return fits;
  }

  async finished(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    for (let item = this.#waiting.shift(); item; item = this.#waiting.shift()) await this.#work(item);
    this.#running = null;
  }
}

export interface GathererOptions {
  readonly broker: Broker;
  readonly queueLimit: number;
  /** Seconds that a status may wait before it is shed. */
  readonly maxWait: number;
  readonly spendCost: () => Promise<void>;
  readonly decide: (motion: Motion) => Advice | Promise<Advice>;
  readonly log: Log;
}

interface Job extends Motion {
  readonly vehicle: string;
  readonly seq: number | null;
  /** By our own monotonic clock, because a vehicle's may be wrong by years. */
  readonly arrived: number;
}

const REPORT_SECONDS = 0.25;

export function startGatherer({ broker, queueLimit, maxWait, spendCost, decide, log }: GathererOptions): Service {
  const name = `gatherer-${randomBytes(4).toString("hex")}`;
  const [warnFull, warnOld, warnFailed] = [throttledWarning(log), throttledWarning(log), throttledWarning(log)];
  let invocations: number[] = [];
  let dropped = 0;

  const queue = new WorkQueue<Job>(queueLimit, async (job) => {
    const start = monotonicSeconds();
    if (start - job.arrived > maxWait) {
      dropped++;
      return warnOld(`dropped a status: it waited over ${formatDuration(maxWait)}; add replicas or raise max_wait`);
    }
    await spendCost();
    try {
      const reply: Reply = { seq: job.seq, ...(await decide(job)) };
      if (!connection.publish(ADVICE_TOPICS.of(job.vehicle), reply)) dropped++;
    } catch (error) {
      dropped++;
      warnFailed(`dropped a status: ${messageOf(error)}`);
    }
    if (invocations.push(Math.round((monotonicSeconds() - start) * 1e6) / 1e6) === MAX_BATCH) report();
  });

  function handle(vehicle: string, fields: Fields): void {
    const { seq, position, speed } = parseStatus(fields);
    if (queue.add({ vehicle, seq, position, speed, arrived: monotonicSeconds() })) return;
    dropped++;
    warnFull(`dropped a status: ${queueLimit} are already waiting; add replicas or raise queue_limit`);
  }

  function report(): void {
    if (invocations.length === 0 && dropped === 0 && queue.backlog === 0) return;
    const work: WorkReport = { invocations, dropped, backlog: queue.backlog };
    if (connection.publish(WORK_TOPICS.of(name), work)) dropped = 0;
    invocations = [];
  }

  const subscription = {
    filters: [`$share/gatherers/${STATUS_TOPICS.filter}`],
    receive: receiver([{ topics: STATUS_TOPICS, handle }], log),
  };
  const connection = keepConnected(broker, { clientId: name, log, subscription });
  const reporting = setInterval(report, REPORT_SECONDS * 1000);

  return {
    handle: answering(() => ({ backlog: queue.backlog })),
    obstacle: () => (connection.ready ? null : `not subscribed at ${broker.url}`),
    async stop() {
      await connection.unsubscribe();
      await queue.finished();
      clearInterval(reporting);
      report();
      await connection.close();
    },
  };
}
