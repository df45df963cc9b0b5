// V8 is tuned for machines with memory to spare. These flags are set from inside, so they hold however we are started.
import { setFlagsFromString } from "node:v8";

/** Keeps the young generation small and collects sooner. Left alone, V8 adds 30 to 60 MB to a long-running process. */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--optimize-for-size");
}

/** For a process that has no use for speed: the compilers' own code and work space are then never paged in. */
export function interpretOnly(): void {
  setFlagsFromString("--no-opt");
  setFlagsFromString("--no-sparkplug");
}
