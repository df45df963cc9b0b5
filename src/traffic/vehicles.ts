import { randomBytes } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Broker } from "../mqtt/broker.ts";
import { connect } from "../mqtt/connection.ts";
import type { Fields } from "../mqtt/fields.ts";
import type { Log } from "../mqtt/log.ts";
import { receiver } from "../mqtt/receiver.ts";
import { monotonicSeconds } from "../support/clock.ts";
import { seededRandom } from "../support/random.ts";
import { pause } from "../support/signals.ts";
import { Fleet, type Tally } from "./fleet.ts";
import { type GeneratorReport, judgeGenerator } from "./generator.ts";
import type { Load } from "./load.ts";
import { ADVICE_TOPICS, parseReply, STATUS_TOPICS, type Status } from "./messages.ts";
import { schedule } from "./schedule.ts";
import { type Percentiles, Timings } from "./timings.ts";

export type { Tally };

export interface VehicleResult extends Tally {
  /** Of the roundtrip time of answered messages. */
  readonly percentiles: Percentiles;
  readonly generator: GeneratorReport;
}

export interface Progress extends Tally {
  readonly elapsed: number;
  /** On the road during the last second. */
  readonly vehicles: number;
  /** The mean roundtrip time of the last second's replies. */
  readonly recentLatency: number | null;
}

export interface VehicleOptions {
  readonly broker: Broker;
  readonly load: Load;
  readonly duration: number;
  /** A reply that takes longer is late. */
  readonly objective: number;
  /** A status with no reply by then is unanswered, and late. */
  readonly timeout: number;
  readonly seed: number;
  /** Ends the run at once, without waiting for replies. */
  readonly signal: AbortSignal;
  /** Called after each second of sending. */
  readonly onProgress?: (progress: Progress) => void;
  readonly log: Log;
}

/** Replies must be read even while we are behind with sending, or our delay would be measured as the cluster's. */
const SENDS_PER_TURN = 100;
const SETTLING_POLL_SECONDS = 0.01;

/** Sends on schedule whether or not replies come. Fails only if the broker cannot be reached at the start. */
export async function runVehicles(options: VehicleOptions): Promise<VehicleResult> {
  const { broker, load, duration, objective, timeout, seed, signal, onProgress, log } = options;
  // Not from the seed: two runs on one broker must not take each other's replies.
  const name = `sim-${randomBytes(4).toString("hex")}`;
  const random = seededRandom(seed);
  const fleet = new Fleet({ name, objective, timeout, random });
  const delays = new Timings();
  let recent = { replies: 0, seconds: 0 };

  const handle = (id: string, fields: Fields): void => {
    const roundtrip = fleet.receive(id, parseReply(fields), monotonicSeconds());
    if (roundtrip === null) return;
    recent.replies++;
    recent.seconds += roundtrip;
  };
  const subscription = { filters: [ADVICE_TOPICS.filter], receive: receiver([{ topics: ADVICE_TOPICS, handle }], log) };
  const connection = await connect(broker, { clientId: name, log, subscription });
  const send = (id: string, status: Status): boolean => connection.publish(STATUS_TOPICS.of(id), status);

  const began = monotonicSeconds();
  const untilElapsed = (time: number): number => began + time - monotonicSeconds();
  try {
    for (const { end, sends } of schedule(load, duration, random)) {
      fleet.resize(sends.length);
      for (const [index, { vehicle, time }] of sends.entries()) {
        if (untilElapsed(time) > 0) await pause(untilElapsed(time), signal);
        else if (index % SENDS_PER_TURN === 0) await nextTurn();
        if (signal.aborted) break;
        delays.add(Math.max(0, -untilElapsed(time)));
        fleet.report(vehicle, monotonicSeconds(), send);
      }
      await pause(Math.max(0, untilElapsed(end)), signal);
      fleet.expire(monotonicSeconds());
      if (signal.aborted) break;
      const recentLatency = recent.replies > 0 ? recent.seconds / recent.replies : null;
      onProgress?.({ ...fleet.tally, elapsed: end, vehicles: sends.length, recentLatency });
      recent = { replies: 0, seconds: 0 };
    }
    while (fleet.awaited > 0 && !signal.aborted) {
      await pause(SETTLING_POLL_SECONDS, signal);
      fleet.expire(monotonicSeconds());
    }
    const { tally, percentiles } = fleet;
    return { ...tally, percentiles, generator: judgeGenerator(delays, tally.meanLatency) };
  } finally {
    await connection.close();
  }
}
