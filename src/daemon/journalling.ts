// Ties the journal to a daemon.
import manifest from "../../package.json" with { type: "json" };
import type { Config } from "../config/config.ts";
import { pause } from "../util/async.ts";
import { countOf, formatDuration } from "../util/format.ts";
import { SYSTEM_CLOCK } from "../util/time.ts";
import type { Context } from "./context.ts";
import type { DaemonEvent } from "./events.ts";
import type { Faults } from "./faults.ts";
import { Journal, type Note } from "./journal/journal.ts";
import { journalDirectory } from "./journal/segments.ts";

/** Seconds. A failed write is not tried again sooner, since each try costs a snapshot. */
const FLUSH_PERIOD = 300;

/** `current` gives the config as it is after any reload. */
export function journalFor(stateDirectory: string, current: () => Config, faults: Faults, dryRun: boolean): Journal {
  return new Journal({
    directory: journalDirectory(stateDirectory),
    release: manifest.version,
    clock: SYSTEM_CLOCK,
    limits: () => current().journal,
    report: (...messages) => faults.set("journal", ...messages),
    dryRun,
  });
}

export async function keepJournal({ journal, stopping }: Context): Promise<void> {
  let isStopping: boolean;
  do {
    await pause(FLUSH_PERIOD, stopping);
    isStopping = stopping.aborted;
    await journal.flush();
  } while (!isStopping);
}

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

export function noteOf(event: DaemonEvent): Note {
  return { event: event.kind, target: "target" in event ? event.target : undefined, text: textOf(event) };
}
