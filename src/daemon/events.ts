import { countOf, formatDuration } from "../util/format.ts";
import type { EventRecord } from "./journal/records.ts";

/** What the operator did to a running daemon, or what came of it. Plain JSON. */
export type DaemonEvent =
  /** The keys that changed. `context.config` is already the new one. */
  | { readonly kind: "reload"; readonly changed: readonly string[] }
  | { readonly kind: "reload-refused"; readonly cause: string }
  /** `seconds` is null for one that lasts until `resume`. */
  | { readonly kind: "pause"; readonly target: string; readonly seconds: number | null }
  | { readonly kind: "pin"; readonly target: string; readonly replicas: number; readonly seconds: number | null }
  | { readonly kind: "resume"; readonly target: string; readonly expired: boolean };

const lasting = (seconds: number | null): string =>
  seconds === null ? "until resumed" : `for ${formatDuration(seconds)}`;

function textOf(event: DaemonEvent): string {
  switch (event.kind) {
    case "reload":
      return `the config was reloaded; changed: ${event.changed.join(", ") || "nothing"}`;
    case "reload-refused":
      // The cause may quote the config, and with it a secret that was put there by mistake.
      return "a new config was refused; the log says why";
    case "pause":
      return `${event.target} was paused ${lasting(event.seconds)}`;
    case "pin":
      return `${event.target} was pinned at ${countOf(event.replicas, "replica")} ${lasting(event.seconds)}`;
    case "resume":
      return `${event.target} was resumed${event.expired ? ", as its time was up" : ""}`;
  }
}

export function noteOf(event: DaemonEvent): Omit<EventRecord, "kind" | "time"> {
  return { event: event.kind, target: "target" in event ? event.target : undefined, text: textOf(event) };
}
