// What every check is made of. A probe does the I/O and yields plain data; a check judges that, and does no I/O.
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

export type Outcome =
  | { readonly status: "ok" | "skipped"; readonly message: string }
  | { readonly status: "finding"; readonly message: string; readonly fix: string };

export const ok = (message: string): Outcome => ({ status: "ok", message });
export const finding = (message: string, fix: string): Outcome => ({ status: "finding", message, fix });
export const skipped = ({ needs }: Unseen): Outcome => ({ status: "skipped", message: `needs ${needs}` });

/** The clients word a fault as "cause; fix". The cause may quote a server's own semicolons. */
export function findingOf(fault: string): Outcome {
  const [, cause, fix] = /^(.*); (.*)$/s.exec(fault) ?? [];
  return cause && fix ? finding(cause, fix) : finding(fault, "correct that, and run doctor again");
}

/** For the one check that answers for a service being there. The checks that build on it skip instead. */
export function reached<T>(seen: Seen<T>, judge: (value: T) => Outcome[]): Outcome[] {
  if (isSeen(seen)) return judge(seen.value);
  return [seen.fault === undefined ? skipped(seen) : findingOf(seen.fault)];
}

export function given<T>(seen: Seen<T>, judge: (value: T) => Outcome[]): Outcome[] {
  return isSeen(seen) ? judge(seen.value) : [skipped(seen)];
}

export function orOk(outcomes: Outcome[], message: string): Outcome[] {
  return outcomes.length > 0 ? outcomes : [ok(message)];
}
