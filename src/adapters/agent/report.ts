// What an agent publishes. Others read it: see docs/reference.md.
import { booleanOrNull, type Fields, fieldsOf, numberOrNull, topicFamily } from "../mqtt/messages.ts";

export const NODE_TOPICS = topicFamily("nodes", "metrics");

/** In the order of the firmware's bits. */
export const THROTTLE_FLAGS = ["underVoltage", "frequencyCapped", "throttled", "softTemperatureLimit"] as const;
export type ThrottleFlag = (typeof THROTTLE_FLAGS)[number];
export type Throttle = Readonly<Record<ThrottleFlag, boolean | null>>;

/** What the host lacks is null. */
export interface Readings {
  /** The busy share of all cores since the previous reading, 0 to 1. */
  readonly cpu: number | null;
  /** The share in use, 0 to 1. */
  readonly memory: number | null;
  readonly cores: number | null;
  /** Bytes. */
  readonly totalMemory: number | null;
  /** Whether containers' memory can be measured and limited. */
  readonly memoryCgroup: boolean | null;
  /** Degrees Celsius. */
  readonly temperature: number | null;
  /** The flags that were set at any time since the previous reading. */
  readonly throttle: Throttle | null;
  /** Where only the kernel's files can be read, since the agent started. */
  readonly throttleSinceBoot: Throttle | null;
}

export interface OnlineReport extends Readings {
  readonly online: true;
  /** Seconds until the next report, so that a reader can tell when the node has fallen silent. */
  readonly interval: number;
}

export type NodeReport = OnlineReport | { readonly online: false };

export const DEFAULT_INTERVAL = 5;
export const MAX_INTERVAL = 3600;
/** The most nodes that a reader of the reports keeps. */
export const MAX_NODES = 1000;

export function throttleOf(flagAt: (flag: ThrottleFlag, bit: number) => boolean | null): Throttle {
  return Object.fromEntries(THROTTLE_FLAGS.map((flag, bit) => [flag, flagAt(flag, bit)])) as Throttle;
}

function parseThrottle(value: unknown, name: string): Throttle | null {
  if (value === undefined || value === null) return null;
  const fields = fieldsOf(value, name);
  return throttleOf((flag) => booleanOrNull(fields[flag], `${name}.${flag}`));
}

export function parseNodeReport(fields: Fields): NodeReport {
  if (booleanOrNull(fields.online, "online") === false) return { online: false };
  return {
    online: true,
    interval: numberOrNull(fields.interval, "interval", 0, MAX_INTERVAL) ?? DEFAULT_INTERVAL,
    cpu: numberOrNull(fields.cpu, "cpu", 0, 1),
    memory: numberOrNull(fields.memory, "memory", 0, 1),
    cores: numberOrNull(fields.cores, "cores", 0, 1e5),
    totalMemory: numberOrNull(fields.totalMemory, "totalMemory", 0, Number.MAX_SAFE_INTEGER),
    memoryCgroup: booleanOrNull(fields.memoryCgroup, "memoryCgroup"),
    temperature: numberOrNull(fields.temperature, "temperature", -100, 200),
    throttle: parseThrottle(fields.throttle, "throttle"),
    throttleSinceBoot: parseThrottle(fields.throttleSinceBoot, "throttleSinceBoot"),
  };
}
