import { InputError } from "../../util/errors.ts";
import { seededRandom } from "../../util/random.ts";
import { type DriveOptions, drive, type VehicleResult } from "../drive.ts";
import type { Round } from "../schedule.ts";
import type { FcdReader } from "./reader.ts";
import { fcdRounds, type ReplaySettings } from "./rounds.ts";

export interface Replay {
  readonly result: VehicleResult;
  /** What is wrong with the file, if that ended the replay early. */
  readonly fault: InputError | null;
}

/** Sends a status for each vehicle record. A file that is at fault before its first one fails without connecting. */
export async function replayFcd(
  reader: FcdReader,
  options: DriveOptions & Omit<ReplaySettings, "random">,
): Promise<Replay> {
  const rounds = fcdRounds(reader, { ...options, random: seededRandom(options.seed) });
  const first = await rounds.next();
  let fault: InputError | null = null;
  async function* untilFault(): AsyncGenerator<Round> {
    try {
      if (!first.done) yield first.value;
      yield* rounds;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      fault = error;
    }
  }
  try {
    const result = await drive(untilFault(), options, "wait");
    return { result, fault };
  } finally {
    await rounds.return(undefined);
  }
}
