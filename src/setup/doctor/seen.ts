import { withDeadline } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";

/** Something that was looked for. Without a value, `needs` says what it would take, and `fault` what went wrong. */
export type Seen<T> = { readonly value: T } | Unseen;

export interface Unseen {
  readonly value?: undefined;
  readonly needs: string;
  readonly fault?: string;
}

/** Runs `work` against `service` for at most `seconds`. An outside fault is a fact like any other. */
export async function look<T>(
  service: string,
  seconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<Seen<T>> {
  try {
    return { value: await withDeadline(seconds, undefined, work) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { needs: `an answer from ${service}`, fault: error.message };
  }
}

export function isSeen<T>(seen: Seen<T>): seen is { readonly value: T } {
  return !("needs" in seen);
}
