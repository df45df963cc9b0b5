// What every check is made of. A probe does the I/O and yields plain data; a check judges that, and does no I/O.

import type { Config } from "../../config/config.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";

/** A config with the sections that a running daemon needs. */
export type FullConfig = Config & Required<Pick<Config, "platform">>;

/** What a probe found. Without a value, `needs` says what it would take, and `fault` what went wrong. */
export type Probe<T> = { readonly value: T } | Unavailable;

export interface Unavailable {
  readonly value?: undefined;
  readonly needs: string;
  readonly fault?: string;
}

/** Runs `work` against `service` for at most `seconds`. An outside fault is a fact like any other. */
export async function probe<T>(
  service: string,
  seconds: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<Probe<T>> {
  try {
    return { value: await withDeadline(seconds, undefined, work) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { needs: `an answer from ${service}`, fault: error.message };
  }
}

export function hasValue<T>(result: Probe<T>): result is { readonly value: T } {
  return !("needs" in result);
}

export type Outcome =
  | { readonly status: "ok" | "skipped"; readonly message: string }
  | { readonly status: "finding"; readonly message: string; readonly fix: string };

export const ok = (message: string): Outcome => ({ status: "ok", message });
export const finding = (message: string, fix: string): Outcome => ({ status: "finding", message, fix });
export const skipped = ({ needs }: Unavailable): Outcome => ({ status: "skipped", message: `needs ${needs}` });

/** The clients word a fault as "cause; fix". The cause may quote a server's own semicolons. */
export function findingOf(fault: string): Outcome {
  const [, cause, fix] = /^(.*); (.*)$/s.exec(fault) ?? [];
  return cause && fix ? finding(cause, fix) : finding(fault, "correct that, and run doctor again");
}

/** A service that does not answer is a finding in one check. Those that build on it use `skipUnless`. */
export function requireAnswer<T>(result: Probe<T>, check: (value: T) => Outcome[]): Outcome[] {
  if (hasValue(result)) return check(result.value);
  return [result.fault === undefined ? skipped(result) : findingOf(result.fault)];
}

export function skipUnless<T>(result: Probe<T>, check: (value: T) => Outcome[]): Outcome[] {
  return hasValue(result) ? check(result.value) : [skipped(result)];
}

export function orOk(outcomes: Outcome[], message: string): Outcome[] {
  return outcomes.length > 0 ? outcomes : [ok(message)];
}
