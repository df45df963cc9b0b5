import { monotonicSeconds } from "../util/clock.ts";
import { formatDuration } from "../util/format.ts";
import { liveLine } from "./live-line.ts";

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
