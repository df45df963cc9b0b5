import { monotonicSeconds } from "./time.ts";

/** As much of a logger as the functions, the agent and the vehicles need. A pino logger fits. */
export interface Log {
  info(message: string): void;
  warn(message: string): void;
}

/** Node keeps what a pipe has no room for, without limit. */
const MAX_UNREAD_BYTES = 256 * 1024;
/** Seconds that a reader gets for the last lines. */
const LAST_LINES_WAIT = 1;

/** Writes a line of log, or drops it if nobody has read the earlier ones. */
export function writeLog(line: string): void {
  if (process.stderr.writableLength < MAX_UNREAD_BYTES) process.stderr.write(line);
}

/** For when a service's work is over. Node would wait for ever for a reader of the log that is stuck. */
export function exitDespiteUnreadLog(): void {
  setInterval(() => {
    if (process.stderr.writableLength > 0 && process.stdout.writableLength === 0) process.exit();
  }, LAST_LINES_WAIT * 1000).unref();
}

/** For replicas and the agent, where a logging library would be paid for in memory on every node. */
export const stderrLog: Log = {
  info: (message) => writeLog(`${message}\n`),
  warn: (message) => writeLog(`warning: ${message}\n`),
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
