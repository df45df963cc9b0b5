// Progress on stderr: a line that is redrawn in place, and a bar.
import { canRedraw, paint } from "../util/colour.ts";
import { formatDuration } from "../util/format.ts";
import { clip, widthOf } from "../util/terminal.ts";
import { monotonicSeconds } from "../util/time.ts";

/** A line on stderr that a terminal redraws in place. In a pipe only the lines that are kept appear. */
export const liveLine = {
  show(text: string): void {
    // The last column stays free, or the cursor would go on to the next line.
    if (canRedraw(process.stderr)) process.stderr.write(`\r\x1b[K${clip(text, widthOf(process.stderr) - 1)}`);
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

const WIDTH = 30;

export function progressText(share: number, elapsed: number): string {
  const filled = Math.floor(share * WIDTH);
  const left = elapsed >= 1 && share > 0 && share < 1 ? Math.ceil((elapsed * (1 - share)) / share) : null;
  const bar = `${"█".repeat(filled)}${"·".repeat(WIDTH - filled)} ${Math.floor(100 * share)} %`;
  return left === null ? bar : `${bar}, about ${formatDuration(left)} left`;
}

/** Shows a bar on a terminal while `work` runs, and wipes it afterwards. */
export async function withProgressBar<T>(work: (onProgress: (share: number) => void) => Promise<T>): Promise<T> {
  const start = monotonicSeconds();
  const show = (share: number): void => liveLine.show(progressText(share, monotonicSeconds() - start));
  show(0);
  try {
    return await work(show);
  } finally {
    liveLine.show("");
  }
}
