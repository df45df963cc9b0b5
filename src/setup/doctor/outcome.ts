import { isSeen, type Seen, type Unseen } from "./seen.ts";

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
