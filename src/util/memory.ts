// V8 is tuned for machines with memory to spare. These flags are set from inside, so they hold however we are started.
import { setFlagsFromString } from "node:v8";

/** Keeps the young generation small and collects sooner. Left alone, V8 adds 30 to 60 MB to a long-running process. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--optimize-for-size");
}

/** Resident bytes. Beyond this, a container's limit of 128 MB matters more than CPU. */
const LARGE = 115 * 2 ** 20;

/**
 * The same for a process that computes in bursts. `--optimize-for-size` forgets the shapes of objects that have all
 * died, and the optimised code with them, so the net's engine would be compiled again after every collection.
 * It is therefore put off until the process is large, where it saves about 10 MB.
 */
export function keepHeapSmallAndCode(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=20");
  setFlagsFromString("--retain-maps-for-n-gc=1000");
  // What runs only every few minutes would otherwise be parsed again each time.
  setFlagsFromString("--no-flush-bytecode");
  // Waking other threads costs more than they save on so small a generation.
  setFlagsFromString("--no-parallel-scavenge");
  const watch = setInterval(() => {
    if (process.memoryUsage.rss() < LARGE) return;
    clearInterval(watch);
    keepHeapSmall();
  }, 2000).unref();
}

/** For a process that has no use for speed: the compilers' own code and work space are then never paged in. */
export function interpretOnly(): void {
  setFlagsFromString("--no-opt");
  setFlagsFromString("--no-sparkplug");
}
