import { type Logger, pino } from "pino";
import { takesColour } from "./colour.ts";
import { writeLog } from "./plain-log.ts";

export type { Logger };

export const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

/** Logs to stderr: sentences on a terminal, JSON lines anywhere else. */
export async function createLogger(level: LogLevel = "info"): Promise<Logger> {
  const options = { level, base: null, formatters: { level: (label: string) => ({ level: label }) } };
  if (!process.stderr.isTTY) return pino(options, { write: writeLog });
  const { prettyFactory } = (await import("pino-pretty")).default;
  const prettify = prettyFactory({
    colorize: takesColour(process.stderr),
    hideObject: true,
    translateTime: "SYS:HH:MM:ss",
  });
  const { widthOf, wrap } = await import("./terminal.ts");
  const fitted = (line: string): string => wrap(line, widthOf(process.stderr)).join("\n");
  return pino(options, { write: (entry) => process.stderr.write(prettify(entry).replace(/.+/g, fitted)) });
}
