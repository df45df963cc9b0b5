import { idFrom } from "../../adapters/mqtt/messages.ts";
import { InputError } from "../../util/errors.ts";
import type { Random } from "../../util/random.ts";
import type { Round, Send } from "../schedule.ts";
import { motionOf, type Sighting } from "./motion.ts";
import type { FcdReader } from "./reader.ts";

export interface ReplaySettings {
  /** Seconds of the file per second of the run. */
  readonly speed: number;
  /** Seconds of the run after which the rest of the file is left out. */
  readonly duration: number;
  readonly random: Random;
}

interface Track extends Sighting {
  readonly vehicle: string;
  readonly phase: number;
}

/** SUMO's default, for a file of one timestep. */
const DEFAULT_STEP = 1;

/**
 * A status for each record, from the first vehicle to the last. Real vehicles don't all report in the same instant,
 * so each keeps a phase of its own within the timestep.
 */
export async function* fcdRounds(
  reader: FcdReader,
  { speed, duration, random }: ReplaySettings,
): AsyncGenerator<Round> {
  let road = new Map<string, Track>();
  let leaving: string[] = [];
  let origin: number | null = null;
  // The shortest so far, since a longer one may be a stretch of empty road that was left out.
  let step: number | null = null;

  for await (const { time, nextTime, records } of reader.timesteps()) {
    if (nextTime !== null) step = Math.min(step ?? Infinity, nextTime - time);
    if (records.length > 0) origin ??= time;
    if (origin === null) continue;
    const [start, length] = [(time - origin) / speed, (step ?? DEFAULT_STEP) / speed];

    const before = road;
    road = new Map();
    const sends: Send[] = [];
    for (const record of records) {
      const last = road.get(record.id) ?? before.get(record.id);
      const { vehicle, phase } = last ?? { vehicle: idFrom(record.id), phase: random() };
      const motion = motionOf(record, time, last, reader.degrees === true);
      road.set(record.id, { vehicle, phase, time, record, motion });
      if (start + phase * length < duration) sends.push({ vehicle, time: start + phase * length, motion });
    }
    for (const [id, { vehicle }] of before) if (!road.has(id)) leaving.push(vehicle);

    if (sends.length > 0) {
      sends.sort((a, b) => a.time - b.time);
      yield { end: Math.min(start + length, duration), vehicles: road.size, leaving, sends };
      leaving = [];
    }
    if (nextTime !== null && (nextTime - origin) / speed >= duration) return;
  }
  if (origin === null)
    throw new InputError(`${reader.file}: there is no <vehicle> record, so there is nothing to send`);
}
