/** A road with a traffic light every `spacing` metres. All turn green whenever Unix time is a multiple of `cycle`. */
export interface SignalPlan {
  readonly spacing: number;
  readonly cycle: number;
  /** Seconds of green in each cycle. */
  readonly green: number;
  /** Metres per second. */
  readonly speedLimit: number;
}

export interface Motion {
  /** Metres along the road. */
  readonly position: number;
  /** Metres per second. */
  readonly speed: number;
}

export interface Advice {
  /** `stop` means at the light, not at once. */
  readonly action: "go" | "stop";
  /** The speed to hold up to the light; 0 with `stop`. */
  readonly speed: number;
  /** Metres to the light. */
  readonly distance: number;
}

/** Nobody follows advice to crawl, so below this share of the limit it is better to drive up and stop. */
export const SLOWEST_SHARE = 0.25;

/** Aim this share of the green away from both its ends, since advice takes time to arrive and to follow. */
const MARGIN_SHARE = 0.05;

/** How to reach the next light during the first green that the speed limit allows. `time` is Unix time. */
export function advise(plan: SignalPlan, { position, speed }: Motion, time: number): Advice {
  const { spacing, cycle, green, speedLimit } = plan;
  const distance = spacing - (position % spacing);
  const margin = MARGIN_SHARE * green;
  const soonest = distance / speedLimit;
  const phase = time % cycle;
  const greenStart = Math.ceil((phase + soonest - (green - margin)) / cycle) * cycle - phase;
  const fastest = greenStart + margin > soonest ? distance / (greenStart + margin) : speedLimit;
  const crawl = SLOWEST_SHARE * speedLimit;
  if (fastest < crawl) return { action: "stop", speed: 0, distance };
  const slowest = Math.max(crawl, distance / (greenStart + green - margin));
  // A vehicle that will make this green anyway is spared a change of speed.
  return { action: "go", speed: speed >= slowest && speed <= fastest ? speed : fastest, distance };
}
