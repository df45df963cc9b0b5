// Whether the hosts agree on the time.

import { formatDuration } from "../../util/format.ts";
import { SYSTEM_CLOCK } from "../../util/time.ts";
import { finding, type Outcome, ok, type Probe, skipUnless } from "./check.ts";

/** Another clock's time, and ours before and after asking for it. All in seconds since 1970. */
export interface ClockReading {
  readonly before: number;
  readonly theirs: number;
  readonly after: number;
}

export async function readClock(ask: () => Promise<number>): Promise<ClockReading> {
  const before = SYSTEM_CLOCK.wall();
  const theirs = await ask();
  return { before, theirs, after: SYSTEM_CLOCK.wall() };
}

/** Clocks under NTP agree to milliseconds, so seconds mean that one runs free. */
const TOLERANCE = 2;

/** The other clock was read at some moment between ours, so a slow answer is never taken for skew. */
function compare(service: string, { before, theirs, after }: ClockReading): Outcome[] {
  const skew = Math.max(theirs - after, before - theirs);
  if (skew <= TOLERANCE) return [ok(`this host and ${service} agree on the time`)];
  return [
    finding(
      `the clock of ${service} is ${formatDuration(skew)} ${theirs > after ? "ahead of" : "behind"} this host's`,
      "give both hosts the same time server, and check them with timedatectl",
    ),
  ];
}

interface Facts {
  readonly prometheus: { readonly clock: Probe<ClockReading> };
  readonly docker: { readonly engine: Probe<{ readonly clock: ClockReading }> };
}

export function clockSkew({ prometheus, docker }: Facts): Outcome[] {
  return [
    ...skipUnless(prometheus.clock, (clock) => compare("Prometheus", clock)),
    ...skipUnless(docker.engine, ({ clock }) => compare("Docker", clock)),
  ];
}
