import { canRedraw } from "../util/terminal.ts";
import { paint } from "./colour.ts";

/** A line on stderr that a terminal redraws in place. In a pipe only the lines that are kept appear. */
export const liveLine = {
  show(text: string): void {
    if (canRedraw(process.stderr)) process.stderr.write(`\r\x1b[K${text.slice(0, (process.stderr.columns || 80) - 1)}`);
  },
  keep(text: string): void {
    liveLine.show("");
    process.stderr.write(`${text}\n`);
  },
};

/** A log that does not tear the live line. */
export const liveLog = {
  info: liveLine.keep,
  warn: (message: string): void => liveLine.keep(`${paint("yellow", "warning:", process.stderr)} ${message}`),
};
