// What the operator is told of, and when: faults and spent error budgets, once they have lasted and once they have ended.
import { countOf } from "../../util/format.ts";
import { subjectOf } from "../faults.ts";
import type { Status } from "../status.ts";

export interface Alert {
  readonly kind: "fault" | "budget";
  readonly target: string | null;
  readonly text: string;
}

/** By a key that stays the same while the words change. */
export type Alerts = ReadonlyMap<string, Alert>;

export function alertsIn({ faults, stalled, targets }: Pick<Status, "faults" | "stalled" | "targets">): Alerts {
  const alerts = new Map<string, Alert>();
  for (const text of stalled ? [...faults, "the control loop has stalled"] : faults)
    alerts.set(`fault ${subjectOf(text)}`, { kind: "fault", target: null, text });
  for (const [target, { budgetLeft }] of Object.entries(targets)) {
    const debt = -Math.round(budgetLeft ?? 0);
    const text = `${target} has spent its error budget; it is over by ${countOf(debt, "late request")}`;
    if (debt > 0) alerts.set(`budget ${target}`, { kind: "budget", target, text });
  }
  return alerts;
}

/** Lets an alert fire once it has lasted, and end once it has been gone for as long, so that a flicker tells nobody. */
export class Debouncer {
  readonly firing = new Map<string, Alert>();
  /** Since when an alert has been otherwise than `firing` has it. */
  readonly #differs = new Map<string, number>();

  update(present: Alerts, now: number, after: number): void {
    for (const key of new Set([...present.keys(), ...this.firing.keys(), ...this.#differs.keys()])) {
      const alert = present.get(key);
      const since = this.#differs.get(key) ?? now;
      const isDifferent = present.has(key) !== this.firing.has(key);
      this.#differs.delete(key);
      if (isDifferent && now - since < after) this.#differs.set(key, since);
      else if (alert) this.firing.set(key, alert);
      else this.firing.delete(key);
    }
  }
}

/** These keys are released: see docs/reference.md. */
export interface Message {
  /** All of it in words, which is what chat services show. */
  readonly text: string;
  readonly time: number;
  readonly dryRun: boolean;
  readonly alerts: readonly (Alert & { readonly state: "firing" | "resolved" })[];
  /** How many more there were. */
  readonly omitted: number;
}

/** An outage can be one fault for each target, and a broker takes only so much. */
const MAX_ALERTS = 20;

/** What a receiver that was last `told` this has yet to hear. Null if nothing. */
export function newsOf(
  told: Alerts,
  firing: Alerts,
  { time, dryRun }: Pick<Message, "time" | "dryRun">,
): Message | null {
  const onlyIn = (these: Alerts, others: Alerts): Alert[] =>
    [...these].flatMap(([key, one]) => (others.has(key) ? [] : one));
  const all: Message["alerts"] = [
    ...onlyIn(firing, told).map((one) => ({ ...one, state: "firing" as const })),
    ...onlyIn(told, firing).map((one) => ({
      ...one,
      text: `resolved: ${one.text.split(";", 1)[0]}`,
      state: "resolved" as const,
    })),
  ];
  if (all.length === 0) return null;
  const alerts = all.slice(0, MAX_ALERTS);
  const omitted = all.length - alerts.length;
  const lines = [...alerts.map(({ text }) => text), ...(omitted > 0 ? [`and ${omitted} more`] : [])];
  return { text: `fuzzyscale${dryRun ? " (dry run)" : ""}: ${lines.join("\n")}`, time, dryRun, alerts, omitted };
}
