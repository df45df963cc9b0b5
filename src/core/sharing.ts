// Fits what all targets want into the cluster: first those with an objective, then the background.

import type { StepContext } from "./analyse.ts";
import { type Amount, amountOf, fits, isIn, type Pool, RESOURCES, sumOf, takenBy } from "./capacity.ts";
import { isForGroup } from "./decision.ts";
import { applyGuards } from "./guards.ts";
import { amend, type DraftDecision, draftAsFollower, minimumOf, proposeForGroup } from "./plan.ts";
import { hasPolicy, isBackground, isMember } from "./settings.ts";

export interface Claim {
  /** Granted whether it fits or not. */
  readonly min: number;
  readonly wanted: number;
  /** What so many replicas take. More never take less. */
  takenBy(replicas: number): Amount;
  /** The harm that is left with so many. */
  harmOn(replicas: number): number;
}

interface NextCount {
  readonly replicas: number;
  /** The harm saved for each share of the scarcest resource. */
  readonly worth: number;
}

/** Each count is weighed many times over, and a harm may take a sum over a whole forecast. */
function memoised(claim: Claim): Claim {
  const [taken, harms]: [Amount[], number[]] = [[], []];
  return {
    min: claim.min,
    wanted: claim.wanted,
    takenBy: (replicas) => (taken[replicas] ??= claim.takenBy(replicas)),
    harmOn: (replicas) => (harms[replicas] ??= claim.harmOn(replicas)),
  };
}

/** The largest share of a resource that going from `before` to `after` takes. Null if that does not fit. */
function costOf(before: Amount, after: Amount, used: Amount, room: Amount): number | null {
  let cost = 0;
  for (const resource of RESOURCES) {
    const extra = after[resource] - before[resource];
    // A resource that the minimums have used up stops only those who need more of it.
    if (extra <= 0) continue;
    if (!fits(used[resource] + extra, room[resource])) return null;
    cost = Math.max(cost, extra / room[resource]);
  }
  return cost;
}

/**
 * The best next count for one claim. An overloaded target gains nothing from one more replica and much from five, so
 * the counts that fit are weighed by their average gain: the next 16 each, and those beyond an eighth apart.
 */
function bestNextCount(claim: Claim, granted: number, used: Amount, room: Amount): NextCount | null {
  let best: NextCount | null = null;
  for (let replicas = granted + 1; replicas <= claim.wanted; replicas += Math.max(1, (replicas - granted) >> 3)) {
    const cost = costOf(claim.takenBy(granted), claim.takenBy(replicas), used, room);
    if (cost === null) break;
    const worth = cost > 0 ? (claim.harmOn(granted) - claim.harmOn(replicas)) / cost : Infinity;
    if (!best || worth >= best.worth) best = { replicas, worth };
  }
  return best;
}

function indexOfBest(nextCounts: readonly (NextCount | null)[]): number {
  let best = 0;
  for (let index = 1; index < nextCounts.length; index++)
    if ((nextCounts[index]?.worth ?? -Infinity) > (nextCounts[best]?.worth ?? -Infinity)) best = index;
  return best;
}

function fill(claims: readonly Claim[], room: Amount): number[] {
  const granted = claims.map(({ min }) => min);
  let used = sumOf(claims.map((claim) => claim.takenBy(claim.min)));
  const nextCounts = claims.map((claim) => bestNextCount(claim, claim.min, used, room));
  for (;;) {
    const index = indexOfBest(nextCounts);
    const [claim, next, count = 0] = [claims[index], nextCounts[index], granted[index]];
    if (!claim || !next) return granted;
    const [from, to, before] = [claim.takenBy(count), claim.takenBy(next.replicas), used];
    // A count that no longer fits is worked out again only when it comes up, since less room can only make it worse.
    if (costOf(from, to, used, room) !== null) {
      used = amountOf((resource) => before[resource] + to[resource] - from[resource]);
      granted[index] = next.replicas;
    }
    nextCounts[index] = bestNextCount(claim, granted[index] ?? count, used, room);
  }
}

/** The count for each claim: its minimum, and then each further replica to where it saves the most harm. */
export function allocate(claims: readonly Claim[], room: Amount): number[] {
  const wanted = sumOf(claims.map((claim) => claim.takenBy(claim.wanted)));
  // A resource of which there is enough for all costs nothing, or it would count against those who use much of it.
  const scarce = amountOf((resource) => (fits(wanted[resource], room[resource]) ? Infinity : room[resource]));
  const isAmple = RESOURCES.every((resource) => scarce[resource] === Infinity);
  return isAmple ? claims.map((claim) => claim.wanted) : fill(claims.map(memoised), scarce);
}

/** A replica that moves serves nobody while it starts, so one that is there counts for this much more. */
const RUNNING_WEIGHT = 1.5;
/** So that among replicas which save nothing, each target keeps those that it has. Late requests a second. */
const TIE_BREAK = 1e-6;
/** Outweighs any lateness: a target that cannot be seen is not made to give way to one that can. */
const UNOBSERVED = 1e15;
/** Windows for which room must have been free before the background takes it. */
const WINDOWS_BEFORE_FILLING = 3;

/** A target from outside the pool takes nothing of it, and so gets all that it wants. */
function takenAt(pool: Pool, { target, state }: DraftDecision, replicas: number): Amount {
  return takenBy(isIn(pool, target.name) ? replicas : 0, state.recent.reservation);
}

/** By the model. Without one, each replica that is missing is taken to make its share of the requests late. */
function lateByDefault({ situation, observed, replicas: wanted }: DraftDecision): (replicas: number) => number {
  const predictor = situation?.predictor;
  if (predictor) return (replicas) => situation.traffic.rate * predictor.lateShareOn(replicas);
  return (replicas) => ((observed?.rate ?? 0) * (wanted - replicas)) / wanted;
}

function harmOf(draft: DraftDecision): Claim["harmOn"] {
  const { target, plan, previous, replicas: wanted } = draft;
  const priority = hasPolicy(target) ? (target.priority ?? 1) : 1;
  if (plan.proposal.kind === "hold") return (replicas) => UNOBSERVED * (wanted - replicas);
  const lateOn = plan.lateOn ?? lateByDefault(draft);
  const held = Math.min(wanted, previous ?? 0);
  return (replicas) => {
    const lost =
      replicas < held ? (RUNNING_WEIGHT - 1) * (lateOn(replicas) - lateOn(held)) + TIE_BREAK * (held - replicas) : 0;
    return priority * (lateOn(replicas) + lost);
  };
}

/** A leader's replica brings its members' with it. */
function claimOf(pool: Pool, leader: DraftDecision, members: readonly DraftDecision[]): Claim {
  const memberAt = (member: DraftDecision, scale: number): Amount => {
    const { target } = member;
    if (!isMember(target)) return takenAt(pool, member, member.replicas);
    const { replicas } = proposeForGroup(target, leader.target.replicas, scale);
    return takenAt(pool, member, applyGuards(replicas, member.bounds).replicas);
  };
  return {
    min: minimumOf(leader),
    wanted: leader.replicas,
    takenBy: (scale) => sumOf([takenAt(pool, leader, scale), ...members.map((member) => memberAt(member, scale))]),
    harmOn: harmOf(leader),
  };
}

function grant(drafts: readonly DraftDecision[], claims: readonly Claim[], room: Amount): Map<DraftDecision, number> {
  const counts = allocate(claims, room);
  return new Map(drafts.map((draft, index) => [draft, counts[index] ?? draft.replicas]));
}

/** A slow node takes no room from replicas that are there already: with fewer, things would only get worse. */
function roomFor(drafts: readonly DraftDecision[], pool: Pool, kept: Amount): Amount {
  const [most, sound] = [without(pool.most, kept), without(pool.sound, kept)];
  const present = sumOf(drafts.map((draft) => takenAt(pool, draft, draft.previous ?? 0)));
  return amountOf((resource) => Math.max(sound[resource], Math.min(most[resource], present[resource])));
}

function without(room: Amount, taken: Amount): Amount {
  return amountOf((resource) => Math.max(0, room[resource] - taken[resource]));
}

/** The most that each target that is no follower can have. The background keeps only its minimums against them. */
function shareAmongLeaders(drafts: readonly DraftDecision[], pool: Pool): Map<DraftDecision, number> {
  const leaders = drafts.filter(({ target }) => hasPolicy(target));
  const background = drafts.filter(({ target }) => isBackground(target));
  const followers = drafts.filter(({ target }) => isMember(target) && !isBackground(target));
  const following = followers.filter(({ plan }) => plan.proposal.kind !== "hold");
  // A member that holds follows nobody, so it claims for itself.
  const claimants = [...leaders, ...followers.filter((draft) => !following.includes(draft))];
  const membersOf = ({ target: leader }: DraftDecision): DraftDecision[] =>
    following.filter(({ target }) => isMember(target) && target.group.leader === leader.name);
  const kept = sumOf(background.map((draft) => takenAt(pool, draft, minimumOf(draft))));
  const claims = claimants.map((draft) => claimOf(pool, draft, membersOf(draft)));
  return grant(claimants, claims, roomFor([...leaders, ...followers], pool, kept));
}

/** The most that each background target can have of what the others leave, in equal parts. */
function shareWhatIsLeft(
  drafts: readonly DraftDecision[],
  pool: Pool,
  caps: ReadonlyMap<DraftDecision, number>,
): Map<DraftDecision, number> {
  const background = drafts.filter(({ target }) => isBackground(target));
  const others = drafts.filter(({ target }) => !isBackground(target));
  const claims = background.map((draft) => ({
    min: minimumOf(draft),
    wanted: caps.get(draft) ?? draft.replicas,
    takenBy: (replicas: number) => takenAt(pool, draft, replicas),
    harmOn: (replicas: number) => -Math.log(1 + replicas),
  }));
  return grant(
    background,
    claims,
    without(pool.sound, sumOf(others.map((draft) => takenAt(pool, draft, draft.replicas)))),
  );
}

/** The background gives way at once, and grows only into room that has stayed free, or it would churn with the load. */
function fillWhatIsLeft(
  drafts: readonly DraftDecision[],
  pools: readonly Pool[],
  { elapsed, window }: StepContext,
): void {
  const shares = new Map<DraftDecision, number>();
  for (const pool of pools) {
    for (const [draft, most] of shareWhatIsLeft(drafts, pool, shares)) shares.set(draft, most);
  }
  for (const [draft, most] of shares) {
    const { recent } = draft.state;
    const isPressed = most < draft.replicas;
    recent.roomyFor = most > (draft.previous ?? most) ? recent.roomyFor + elapsed : 0;
    amend(draft, { code: "cluster-full", atMost: most });
    if (isPressed && recent.roomyFor < WINDOWS_BEFORE_FILLING * window) {
      amend(draft, { code: "cluster-full", atMost: Math.max(draft.previous ?? most, minimumOf(draft)) });
    }
  }
}

/** Cuts the drafts, by their targets' names, down to what the cluster holds. */
export function shareCluster(drafts: Map<string, DraftDecision>, pools: readonly Pool[], context: StepContext): void {
  for (const pool of pools) {
    for (const [draft, most] of shareAmongLeaders([...drafts.values()], pool))
      amend(draft, { code: "cluster-full", atMost: most });
  }
  for (const [name, draft] of drafts) {
    // Members follow what their leader got, not what it wanted.
    const { proposal } = draft.plan;
    if (isForGroup(proposal) && proposal.globalScale !== drafts.get(proposal.leader)?.replicas)
      drafts.set(name, draftAsFollower(draft, drafts, pools, context));
  }
  fillWhatIsLeft([...drafts.values()], pools, context);
}
