// Fits what all targets want into the cluster: first those with an objective, then the background.

import { allocate, type Claim } from "./allocation.ts";
import { type Amount, amountOf, isIn, type Pool, sumOf, takenBy } from "./capacity.ts";
import { amend, type Draft, draftOf, leastOf } from "./draft.ts";
import { planAsFollower } from "./followers.ts";
import { applyGuards } from "./guards.ts";
import { proposeForGroup } from "./policies/group.ts";
import type { Turn } from "./policies/situation.ts";
import { hasPolicy, isBackground, isMember } from "./settings.ts";

/** A replica that moves serves nobody while it starts, so one that is there counts for this much more. */
const INCUMBENCY = 1.5;
/** So that among replicas which save nothing, each target keeps those that it has. Late requests a second. */
const TIE_BREAK = 1e-6;
/** Outweighs any lateness: a target that cannot be seen is not made to give way to one that can. */
const UNSEEN = 1e15;
/** Windows for which room must have been free before the background takes it. */
const WINDOWS_BEFORE_FILLING = 3;

/** A target from outside the pool takes nothing of it, and so gets all that it wants. */
function takenAt(pool: Pool, { subject }: Draft, replicas: number): Amount {
  return takenBy(isIn(pool, subject.target.name) ? replicas : 0, subject.known.recent.reservation);
}

function harmOf(draft: Draft): Claim["harmOn"] {
  const { subject, plan, previous, replicas: wanted } = draft;
  const priority = hasPolicy(subject.target) ? (subject.target.priority ?? 1) : 1;
  if (plan.proposal.kind === "hold") return (replicas) => UNSEEN * (wanted - replicas);
  // Without a model, each replica that is missing is taken to make its share of the requests late.
  const lateOn = plan.lateOn ?? ((replicas: number) => ((subject.seen?.rate ?? 0) * (wanted - replicas)) / wanted);
  const held = Math.min(wanted, previous ?? 0);
  return (replicas) => {
    const lost =
      replicas < held ? (INCUMBENCY - 1) * (lateOn(replicas) - lateOn(held)) + TIE_BREAK * (held - replicas) : 0;
    return priority * (lateOn(replicas) + lost);
  };
}

/** A leader's replica brings its members' with it. */
function claimOf(pool: Pool, leader: Draft, members: readonly Draft[]): Claim {
  const memberAt = (member: Draft, scale: number): Amount => {
    const { target } = member.subject;
    if (!isMember(target)) return takenAt(pool, member, member.replicas);
    const { replicas } = proposeForGroup(target, leader.subject.target.replicas, scale);
    return takenAt(pool, member, applyGuards(replicas, member.bounds).replicas);
  };
  return {
    least: leastOf(leader),
    wanted: leader.replicas,
    takenBy: (scale) => sumOf([takenAt(pool, leader, scale), ...members.map((member) => memberAt(member, scale))]),
    harmOn: harmOf(leader),
  };
}

function grant(drafts: readonly Draft[], claims: readonly Claim[], room: Amount): Map<Draft, number> {
  const counts = allocate(claims, room);
  return new Map(drafts.map((draft, index) => [draft, counts[index] ?? draft.replicas]));
}

/** A slow node takes no room from replicas that are there already: with fewer, things would only get worse. */
function roomFor(drafts: readonly Draft[], pool: Pool, kept: Amount): Amount {
  const [most, sound] = [without(pool.most, kept), without(pool.sound, kept)];
  const present = sumOf(drafts.map((draft) => takenAt(pool, draft, draft.previous ?? 0)));
  return amountOf((resource) => Math.max(sound[resource], Math.min(most[resource], present[resource])));
}

function without(room: Amount, taken: Amount): Amount {
  return amountOf((resource) => Math.max(0, room[resource] - taken[resource]));
}

/** The most that each target that is no follower can have. The background keeps only its minimums against them. */
function shareAmongLeaders(drafts: readonly Draft[], pool: Pool): Map<Draft, number> {
  const leaders = drafts.filter(({ subject }) => hasPolicy(subject.target));
  const background = drafts.filter(({ subject }) => isBackground(subject.target));
  const followers = drafts.filter(({ subject }) => isMember(subject.target) && !isBackground(subject.target));
  const following = followers.filter(({ plan }) => plan.proposal.kind !== "hold");
  // A member that holds follows nobody, so it claims for itself.
  const claimants = [...leaders, ...followers.filter((draft) => !following.includes(draft))];
  const membersOf = ({ subject: { target: leader } }: Draft): Draft[] =>
    following.filter(({ subject: { target } }) => isMember(target) && target.group.leader === leader.name);
  const kept = sumOf(background.map((draft) => takenAt(pool, draft, leastOf(draft))));
  const claims = claimants.map((draft) => claimOf(pool, draft, membersOf(draft)));
  return grant(claimants, claims, roomFor([...leaders, ...followers], pool, kept));
}

/** The most that each background target can have of what the others leave, in equal parts. */
function shareWhatIsLeft(drafts: readonly Draft[], pool: Pool, caps: ReadonlyMap<Draft, number>): Map<Draft, number> {
  const background = drafts.filter(({ subject }) => isBackground(subject.target));
  const others = drafts.filter(({ subject }) => !isBackground(subject.target));
  const claims = background.map((draft) => ({
    least: leastOf(draft),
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
function fillWhatIsLeft(drafts: readonly Draft[], pools: readonly Pool[], { elapsed, window }: Turn): void {
  const shares = new Map<Draft, number>();
  for (const pool of pools) {
    for (const [draft, most] of shareWhatIsLeft(drafts, pool, shares)) shares.set(draft, most);
  }
  for (const [draft, most] of shares) {
    const { recent } = draft.subject.known;
    const isPressed = most < draft.replicas;
    recent.roomyFor = most > (draft.previous ?? most) ? recent.roomyFor + elapsed : 0;
    amend(draft, { code: "cluster-full", atMost: most });
    if (isPressed && recent.roomyFor < WINDOWS_BEFORE_FILLING * window) {
      amend(draft, { code: "cluster-full", atMost: Math.max(draft.previous ?? most, leastOf(draft)) });
    }
  }
}

/** Cuts the drafts, by their targets' names, down to what the cluster holds. */
export function shareCluster(drafts: Map<string, Draft>, pools: readonly Pool[], turn: Turn): void {
  for (const pool of pools) {
    for (const [draft, most] of shareAmongLeaders([...drafts.values()], pool))
      amend(draft, { code: "cluster-full", atMost: most });
  }
  for (const [name, { subject, plan, bounds }] of drafts) {
    // Members follow what their leader got, not what it wanted.
    const { proposal } = plan;
    if (proposal.kind === "group" && proposal.globalScale !== drafts.get(proposal.leader)?.replicas)
      drafts.set(name, draftOf(subject, planAsFollower(subject, drafts, pools), [], bounds));
  }
  fillWhatIsLeft([...drafts.values()], pools, turn);
}
