// Notices that a function has become slower or faster, as with a new release or a slow dependency, by Page's test on
// how far each point lies from the model.
import type { ScaledTarget } from "../target.ts";
import { residualOf } from "./candidates.ts";
import { addEvidence, MIN_REQUESTS, type Point, pointAt, windowsIn } from "./evidence.ts";
import { type Replica, type ServiceModel, unloadedLatencyOf } from "./service-model.ts";

export interface ChangeTest {
  /** The usual size of a residual. */
  scatter: number;
  slower: number;
  faster: number;
  /** Windows since a change was last taken to have passed. */
  sincePassed: number;
  /** Whether the former model was put aside for a slower one. */
  hasSlowed: boolean;
  /** The points since `slower` left zero, which may be those of another function. */
  suspects: Point[];
}

/** Of a residual: before any is known, at least, besides at a load not yet visited, and of a measured service time. */
const SCATTER = { first: 0.1, min: 0.05, unvisited: 0.1, timed: 0.02 } as const;
/** Windows. */
const MEMORY = 30;
const VISITED_AFTER = 5;
/** In scatters: what each window must exceed, and the sum that is a change. */
const ALLOWANCE = 2.5;
const THRESHOLD = 4;
/** The most that a window counts for. A speed-up needs more than one, so that the last reading shows it alone. */
const MAX_DISTANCE = { slower: 12, faster: 5 } as const;
/** As a logarithm, latencies that are this close are the same. */
export const SAME_LATENCY = 0.15;
/** A load this far beyond all that are known may show the limit, or the unloaded latency, for the first time. */
const BEYOND = 1.1;
const BUSIER = 1.3;
/** Fewer late requests than this share are a stuck replica, whatever they do to the mean. */
const FEW = 0.3;
/** A service time above this share of the latency may be a router's, which includes the waiting in the replica. */
const TIMED = 0.95;

export function initialChangeTest(): ChangeTest {
  return { scatter: SCATTER.first, slower: 0, faster: 0, sincePassed: Infinity, hasSlowed: false, suspects: [] };
}

/** What the model makes of the present backlog. */
export interface Backlog {
  /** It began at a load that is too much. */
  readonly wasOverloaded: boolean;
  /** It began, or still grows, at a load that should be borne. */
  readonly isUnexplained: boolean;
}

export function hasChanged(
  test: ChangeTest,
  { evidence, replica }: { readonly evidence: readonly Point[]; readonly replica: Replica },
  point: Point,
  { routing, slo }: ScaledTarget,
  { wasOverloaded, isUnexplained }: Backlog,
): boolean {
  const known = pointAt(evidence, point.load, point.replicas);
  // What the model has always missed at this load is no change.
  const trust = known ? known.windows / (known.windows + VISITED_AFTER) : 0;
  const fromModel = residualOf(point, replica, routing);
  const fromKnown = fromModel - (known ? trust * residualOf(known, replica, routing) : 0);
  const residual = Math.abs(fromKnown) < Math.abs(fromModel) ? fromKnown : fromModel;
  const chance = Math.max(0.1, replica.variability - 1) / Math.max(MIN_REQUESTS, point.requests / point.windows);
  const scatter = Math.sqrt(Math.max(SCATTER.min, test.scatter) ** 2 + chance + (1 - trust) * SCATTER.unvisited ** 2);
  const windows = Math.min(1, point.windows);
  test.scatter += (Math.min(1.25 * Math.abs(residual), 3 * scatter) - test.scatter) * (windows / MEMORY);
  test.sincePassed += point.windows;
  const add = (side: "slower" | "faster", distance: number): void => {
    test[side] = Math.max(0, test[side] + (Math.min(MAX_DISTANCE[side], distance) - ALLOWANCE) * windows);
  };

  const isFew = point.late > 0 && point.late < FEW && point.latency > slo.latency / 2;
  const mayBeSlower = !isFew && !wasOverloaded && evidence.some(({ load }) => load * BEYOND > point.load);
  const mayBeFaster = evidence.some(({ load }) => load < point.load * BEYOND);
  // A service time that is measured apart from the waiting shows a change more surely than the latency does.
  const { serviceTime } = point;
  const isTimed = serviceTime !== null && serviceTime < TIMED * point.latency;
  const before = trust > 0.5 ? (known?.serviceTime ?? null) : null;
  const timed = isTimed && before ? Math.log(serviceTime / before) / Math.sqrt(SCATTER.timed ** 2 + chance) : null;
  const slowing = Math.min(residual, Math.log((serviceTime ?? Infinity) / replica.serviceTime));
  // Less load never makes service longer, so it is also held to that of the busier ones.
  const busier = evidence.filter(({ load, windows }) => load > BUSIER * point.load && windows > VISITED_AFTER);
  const longest = Math.max(0, ...busier.map((one) => one.serviceTime ?? 0));
  const beyondBusier =
    serviceTime && longest ? Math.log(serviceTime / longest) / Math.sqrt(SCATTER.min ** 2 + chance) : 0;
  const slower = Math.max(isTimed ? beyondBusier : -Infinity, timed ?? (mayBeSlower ? slowing / scatter : 0));
  // It is no slower unless it was once quicker. If more replicas only fail to help, the model is wrong, and the next fit
  // needs the points on fewer replicas to see that.
  const wasQuicker = timed !== null || evidence.some(({ latency }) => Math.log(point.latency / latency) > SAME_LATENCY);
  add("slower", wasQuicker ? Math.max(slower, isUnexplained ? residual / scatter : -Infinity) : 0);
  add("faster", timed === null ? (mayBeFaster ? -residual / scatter : 0) : -timed);
  if (Math.max(test.slower, test.faster) <= THRESHOLD) return false;
  Object.assign(test, { slower: 0, faster: 0, suspects: [] });
  return true;
}

/**
 * The points that may now join the evidence. While a slowing is suspected they wait, or the evidence would come to
 * expect it, and would keep its lateness after it had passed. Quick ones never wait: they may just show more room.
 */
export function cleared(test: ChangeTest, point: Point): Point[] {
  if (test.slower === 0) return [...test.suspects.splice(0), point];
  addEvidence(test.suspects, point);
  return [];
}

/**
 * Windows: how long after a change it may prove to have passed, and how long until that is believed again. On replicas
 * to spare, a release that only serves fewer at once looks just like the old one.
 */
const PASSING = { min: 6, max: 45, again: 180 } as const;
/** The former model never saw the idle replicas that a slowness leaves, and may have taken this much waiting for service. */
const HIDDEN_WAIT = 0.4;

/** Not if another has lately been taken to have passed, or a lasting one would be forgotten again and again. */
export const mayPass = ({ sincePassed }: ChangeTest): boolean => sincePassed >= PASSING.again;

/** Puts the evidence aside, since the function may change back; or takes that back which was put aside, if it has. */
export function startAfresh(
  model: ServiceModel,
  test: ChangeTest,
  replica: Replica,
  point: Point,
  { routing }: ScaledTarget,
): void {
  const { former, evidence } = model;
  const mayBeBack = former !== null && mayPass(test);
  const isBack = mayBeBack && Math.abs(residualOf(point, former.replica, routing)) < SAME_LATENCY;
  if (isBack) test.sincePassed = 0;
  // The moments in which a function changes are not worth keeping in place of what held before them.
  if (isBack || !former || windowsIn(evidence) > Math.min(windowsIn(former.evidence), MEMORY)) {
    model.former = { replica, evidence };
    test.hasSlowed = residualOf(point, replica, routing) > 0;
  }
  Object.assign(model, isBack ? former : { evidence: [] });
}

/**
 * A dependency that was slow for a minute leaves evidence of a limit, and replicas to spare that never put it to the
 * test. So if the unloaded latency is soon as it was before, the former model is taken back.
 */
export function undoPassedChange(model: ServiceModel, test: ChangeTest): void {
  const { former, replica, evidence } = model;
  const windows = windowsIn(evidence);
  if (!former || !replica || windows < PASSING.min || !mayPass(test)) return;
  if (windows > Math.min(PASSING.max, windowsIn(former.evidence))) return;
  const slowing = Math.log(unloadedLatencyOf(replica) / unloadedLatencyOf(former.replica));
  if (slowing > SAME_LATENCY || -slowing > (test.hasSlowed ? HIDDEN_WAIT : SAME_LATENCY)) return;
  const { serviceTime } = evidence.reduce((a, b) => (b.windows > a.windows ? b : a));
  if (serviceTime && Math.log(serviceTime / unloadedLatencyOf(former.replica)) > SAME_LATENCY) return;
  Object.assign(model, former, { former: null });
  test.sincePassed = 0;
}
