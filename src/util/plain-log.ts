import { monotonicSeconds } from "./time.ts";

/** As much of a logger as the functions, the agent and the vehicles need. A pino logger fits. */
export interface Log {
  info(message: string): void;
  warn(message: string): void;
}

/** For replicas and the agent, where a logging library would be paid for in memory on every node. */
export const stderrLog: Log = {
  info: (message) => void process.stderr.write(`${message}\n`),
  warn: (message) => void process.stderr.write(`warning: ${message}\n`),
};

const QUIET_SECONDS = 60;

/** Warns of a fault that may come with every message: at once, then at most once a minute, with the count so far. */
export function throttledWarning(log: Log, now = monotonicSeconds): (message: string) => void {
  let count = 0;
  let quietUntil = -Infinity;
  return (message) => {
    count++;
    if (now() < quietUntil) return;
    quietUntil = now() + QUIET_SECONDS;
    log.warn(count === 1 ? message : `${message} (${count} so far)`);
  };
}
