// Fits what all targets want into the cluster: first those with an objective, then the background.
import { proposeForGroup } from "../policies/group.ts";
import type { Turn } from "../policies/situation.ts";
import { hasPolicy, isBackground, isMember } from "../terms/settings.ts";
import { allocate, type Claim } from "./allocation.ts";
import { type Amount, amountOf, type Capacity, sumOf, takenBy } from "./capacity.ts";
import { amend, type Draft, draftOf, leastOf } from "./draft.ts";
import { planAsFollower } from "./followers.ts";
import { applyGuards } from "./guards.ts";

/** A replica that moves serves nobody while it starts, so one that is there counts for this much more. */
const INCUMBENCY = 1.5;
/** So that among replicas which save nothing, each target keeps those that it has. Late requests a second. */
const TIE_BREAK = 1e-6;
/** Outweighs any lateness: a target that cannot be seen is not made to give way to one that can. */
const UNSEEN = 1e15;
/** Windows for which room must have been free before the background takes it. */
const WINDOWS_BEFORE_FILLING = 3;

const takenAt = ({ subject }: Draft, replicas: number): Amount => takenBy(replicas, subject.known.recent.reservation);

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
function claimOf(leader: Draft, members: readonly Draft[]): Claim {
  const memberAt = (member: Draft, scale: number): Amount => {
    const { target } = member.subject;
    if (!isMember(target)) return takenAt(member, member.replicas);
    const { replicas } = proposeForGroup(target, leader.subject.target.replicas, scale);
    return takenAt(member, applyGuards(replicas, member.bounds).replicas);
  };
  return {
    least: leastOf(leader),
    wanted: leader.replicas,
    takenBy: (scale) => sumOf([takenAt(leader, scale), ...members.map((member) => memberAt(member, scale))]),
    harmOn: harmOf(leader),
  };
}

function grant(drafts: readonly Draft[], claims: readonly Claim[], room: Amount): Map<Draft, number> {
  const counts = allocate(claims, room);
  return new Map(drafts.map((draft, index) => [draft, counts[index] ?? draft.replicas]));
}

/** A slow node takes no room from replicas that are there already: with fewer, things would only get worse. */
function roomFor(drafts: readonly Draft[], capacity: Capacity, kept: Amount): Amount {
  const [most, sound] = [without(capacity.most, kept), without(capacity.sound, kept)];
  const present = sumOf(drafts.map((draft) => takenAt(draft, draft.previous ?? 0)));
  return amountOf((resource) => Math.max(sound[resource], Math.min(most[resource], present[resource])));
}

function without(room: Amount, taken: Amount): Amount {
  return amountOf((resource) => Math.max(0, room[resource] - taken[resource]));
}

/** The most that each target that is no follower can have. The background keeps only its minimums against them. */
function shareAmongLeaders(drafts: readonly Draft[], capacity: Capacity): Map<Draft, number> {
  const leaders = drafts.filter(({ subject }) => hasPolicy(subject.target));
  const background = drafts.filter(({ subject }) => isBackground(subject.target));
  const followers = drafts.filter(({ subject }) => isMember(subject.target) && !isBackground(subject.target));
  const following = followers.filter(({ plan }) => plan.proposal.kind !== "hold");
  // A member that holds follows nobody, so it claims for itself.
  const claimants = [...leaders, ...followers.filter((draft) => !following.includes(draft))];
  const membersOf = ({ subject: { target: leader } }: Draft): Draft[] =>
    following.filter(({ subject: { target } }) => isMember(target) && target.group.leader === leader.name);
  const kept = sumOf(background.map((draft) => takenAt(draft, leastOf(draft))));
  const claims = claimants.map((draft) => claimOf(draft, membersOf(draft)));
  return grant(claimants, claims, roomFor([...leaders, ...followers], capacity, kept));
}

/** The most that each background target can have of what the others leave, in equal parts. */
function shareWhatIsLeft(drafts: readonly Draft[], { sound }: Capacity): Map<Draft, number> {
  const background = drafts.filter(({ subject }) => isBackground(subject.target));
  const others = drafts.filter(({ subject }) => !isBackground(subject.target));
  const claims = background.map((draft) => ({
    least: leastOf(draft),
    wanted: draft.replicas,
    takenBy: (replicas: number) => takenAt(draft, replicas),
    harmOn: (replicas: number) => -Math.log(1 + replicas),
  }));
  return grant(background, claims, without(sound, sumOf(others.map((draft) => takenAt(draft, draft.replicas)))));
}

/** The background gives way at once, and grows only into room that has stayed free, or it would churn with the load. */
function fillWhatIsLeft(drafts: readonly Draft[], capacity: Capacity, { elapsed, window }: Turn): void {
  for (const [draft, most] of shareWhatIsLeft(drafts, capacity)) {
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
export function shareCluster(drafts: Map<string, Draft>, capacity: Capacity, turn: Turn): void {
  for (const [draft, most] of shareAmongLeaders([...drafts.values()], capacity))
    amend(draft, { code: "cluster-full", atMost: most });
  for (const [name, { subject, plan, bounds }] of drafts) {
    // Members follow what their leader got, not what it wanted.
    const { proposal } = plan;
    if (proposal.kind === "group" && proposal.globalScale !== drafts.get(proposal.leader)?.replicas)
      drafts.set(name, draftOf(subject, planAsFollower(subject, drafts, capacity), [], bounds));
  }
  fillWhatIsLeft([...drafts.values()], capacity, turn);
}
