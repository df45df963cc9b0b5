// Time that passes while no daemon runs.
import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import * as z from "zod";
import { SYSTEM_CLOCK } from "../../util/time.ts";

export const momentSchema = z.object({ wall: z.number(), boot: z.string().nullable(), uptime: z.number() });
export type Moment = z.infer<typeof momentSchema>;

/** Only Linux has one. */
function bootId(): string | null {
  try {
    return readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  } catch {
    return null;
  }
}

export function presentMoment(): Moment {
  return { wall: SYSTEM_CLOCK.wall(), boot: bootId(), uptime: uptime() };
}

/** Within one boot the kernel's uptime tells, whatever the wall clock did. Across a reboot there is only the date. */
export function secondsBetween(from: Moment, to: Moment): number {
  const isSameBoot = from.boot !== null && from.boot === to.boot;
  return Math.max(0, isSameBoot ? to.uptime - from.uptime : to.wall - from.wall);
}
