import { setFlagsFromString } from "node:v8";

const FLAGS = ["--semi-space-growth-factor=1", "--optimize-for-size", "--no-opt", "--no-sparkplug"];

/**
 * Trades speed, which an agent has no use for, for memory, which it takes from every node. Left alone, V8 grows the
 * heap and pages in its compilers, which adds 20 to 40 MB over the first thousands of reports.
 */
export function favourMemory(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
