// Drives vehicles against a broker, in real time.

import { randomBytes, randomInt } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Broker } from "../adapters/mqtt/broker.ts";
import { connect } from "../adapters/mqtt/connection.ts";
import { type Fields, receiver } from "../adapters/mqtt/messages.ts";
import { pause } from "../util/async.ts";
import { type Log, throttledWarning } from "../util/plain-log.ts";
import { seededRandom } from "../util/random.ts";
import { monotonicSeconds } from "../util/time.ts";
import { Fleet, type Percentiles, Timings, type Totals } from "./fleet.ts";
import type { Load } from "./load.ts";
import { ADVICE_TOPICS, parseReply, STATUS_TOPICS, type Status } from "./messages.ts";
import { type Arrivals, type Round, schedule } from "./schedule.ts";

/** How well the process that plays the vehicles kept up. */
export interface GeneratorReport {
  /** If so, the result says more about this process than about the cluster. */
  readonly bottleneck: boolean;
  /** Seconds after their time that statuses went out: the mean, and what 99 % stayed within. */
  readonly meanDelay: number | null;
  readonly p99Delay: number | null;
}

/** Half of a vehicle's period. Later than that, the cluster did not get the load that was asked for. */
const BEHIND_SECONDS = 0.5;
/** Timers alone run a millisecond or two over, and a few more on a machine that has other work. */
const NOTICEABLE_SECONDS = 0.01;
const DISTORTING_SHARE = 0.25;

/**
 * A reply waits for the event loop just as a status that is due does. So the delays in sending also estimate how much
 * of the measured roundtrip was spent in this process.
 */
export function generatorReport(delays: Timings, meanRoundtrip: number | null): GeneratorReport {
  const [meanDelay, p99Delay] = [delays.mean, delays.percentiles.p99];
  const behind = p99Delay !== null && p99Delay > BEHIND_SECONDS;
  const distorting =
    meanDelay !== null &&
    meanRoundtrip !== null &&
    meanDelay > Math.max(NOTICEABLE_SECONDS, DISTORTING_SHARE * meanRoundtrip);
  return { bottleneck: behind || distorting, meanDelay, p99Delay };
}

export interface VehicleResult extends Totals {
  /** Of the roundtrip time of answered messages. */
  readonly percentiles: Percentiles;
  readonly generator: GeneratorReport;
}

export interface Progress extends Totals {
  readonly elapsed: number;
  /** On the road during the last round. */
  readonly vehicles: number;
  /** The mean roundtrip time of the last round's replies. */
  readonly recentLatency: number | null;
}

export interface DriveOptions {
  readonly broker: Broker;
  /** A reply that takes longer is late. */
  readonly objective: number;
  /** A status with no reply by then is unanswered, and late. */
  readonly timeout: number;
  readonly seed: number;
  /** Ends the run at once, without waiting for replies. */
  readonly signal: AbortSignal;
  /** Called after each second of a load, or each timestep of a recording. */
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  readonly log: Log;
}

/** The usual `timeout`: the last bucket of the roundtrip histogram. */
export const REPLY_TIMEOUT = 10;

/** Replies must be read even while we are behind with sending, or our delay would be measured as the cluster's. */
const SENDS_PER_TURN = 100;
const POLL_SECONDS = 0.01;
const EXPIRY_SECONDS = 0.1;

/** Plays rounds against a broker. If the broker is slow to read, a status is dropped or the whole run waits. */
export async function drive(
  rounds: Iterable<Round> | AsyncIterable<Round>,
  { broker, objective, timeout, seed, signal, onProgress, log }: DriveOptions,
  whenCongested: "drop" | "wait",
): Promise<VehicleResult> {
  // Not from the seed: two runs on one broker must not take each other's replies, even under the same recorded ids.
  const [name, firstSeq] = [`sim-${randomBytes(4).toString("hex")}`, randomInt(2 ** 29)];
  const fleet = new Fleet({ name, firstSeq, objective, timeout, random: seededRandom(seed, 1) });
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
  const publish = (id: string, status: Status): boolean => connection.publish(STATUS_TOPICS.of(id), status);

  let began = monotonicSeconds();
  const untilElapsed = (time: number): number => began + time - monotonicSeconds();
  const warnCongested = throttledWarning(log);
  const waitForBroker = async (): Promise<void> => {
    warnCongested("the broker reads more slowly than the vehicles send, so they wait for it");
    const since = monotonicSeconds();
    while (connection.congested && !signal.aborted) await pause(POLL_SECONDS, signal);
    // The schedule moves with the wait, which is the broker's doing and not a delay of ours.
    began += monotonicSeconds() - since;
  };

  const expiry = setInterval(() => fleet.expire(monotonicSeconds()), EXPIRY_SECONDS * 1000);
  try {
    for await (const { end, vehicles, leaving, sends } of rounds) {
      for (const vehicle of leaving) fleet.leave(vehicle);
      for (const send of sends) {
        if (untilElapsed(send.time) > 0) await pause(untilElapsed(send.time), signal);
        else if (delays.count % SENDS_PER_TURN === 0) await nextTurn();
        if (whenCongested === "wait" && connection.congested) await waitForBroker();
        if (signal.aborted) break;
        const now = monotonicSeconds();
        delays.add(Math.max(0, now - began - send.time));
        fleet.report(send, now, publish);
      }
      if (untilElapsed(end) > 0) await pause(untilElapsed(end), signal);
      if (signal.aborted) break;
      const recentLatency = recent.replies > 0 ? recent.seconds / recent.replies : null;
      onProgress?.({ ...fleet.totals, elapsed: end, vehicles, recentLatency });
      recent = { replies: 0, seconds: 0 };
    }
    while (fleet.inFlight > 0 && !signal.aborted) await pause(POLL_SECONDS, signal);
    const { totals, percentiles } = fleet;
    return { ...totals, percentiles, generator: generatorReport(delays, totals.meanLatency) };
  } finally {
    clearInterval(expiry);
    await connection.close();
  }
}

export interface VehicleOptions extends DriveOptions {
  readonly load: Load;
  readonly duration: number;
  /** By default each vehicle reports once a second. */
  readonly arrivals?: Arrivals | undefined;
}

/** Sends on schedule whether or not replies come. Fails only if the broker cannot be reached at the start. */
export function runVehicles(options: VehicleOptions): Promise<VehicleResult> {
  const { load, duration, seed, arrivals } = options;
  return drive(schedule(load, duration, seededRandom(seed), arrivals), options, "drop");
}
