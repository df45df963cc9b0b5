// Shares out room that is too small for all that is wanted.
import { type Amount, amountOf, fits, RESOURCES, sumOf } from "./capacity.ts";

export interface Claim {
  /** Granted whether it fits or not. */
  readonly least: number;
  readonly wanted: number;
  /** What so many replicas take. More never take less. */
  takenBy(replicas: number): Amount;
  /** The harm that is left with so many. */
  harmOn(replicas: number): number;
}

interface Offer {
  readonly replicas: number;
  /** The harm saved for each share of the scarcest resource. */
  readonly worth: number;
}

/** Each count is weighed many times over, and a harm may take a sum over a whole forecast. */
function remembering(claim: Claim): Claim {
  const [taken, harms]: [Amount[], number[]] = [[], []];
  return {
    least: claim.least,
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
function bestOffer(claim: Claim, granted: number, used: Amount, room: Amount): Offer | null {
  let best: Offer | null = null;
  for (let replicas = granted + 1; replicas <= claim.wanted; replicas += Math.max(1, (replicas - granted) >> 3)) {
    const cost = costOf(claim.takenBy(granted), claim.takenBy(replicas), used, room);
    if (cost === null) break;
    const worth = cost > 0 ? (claim.harmOn(granted) - claim.harmOn(replicas)) / cost : Infinity;
    if (!best || worth >= best.worth) best = { replicas, worth };
  }
  return best;
}

function indexOfBest(offers: readonly (Offer | null)[]): number {
  let best = 0;
  for (let index = 1; index < offers.length; index++)
    if ((offers[index]?.worth ?? -Infinity) > (offers[best]?.worth ?? -Infinity)) best = index;
  return best;
}

function fill(claims: readonly Claim[], room: Amount): number[] {
  const granted = claims.map(({ least }) => least);
  let used = sumOf(claims.map((claim) => claim.takenBy(claim.least)));
  const offers = claims.map((claim) => bestOffer(claim, claim.least, used, room));
  for (;;) {
    const index = indexOfBest(offers);
    const [claim, offer, count = 0] = [claims[index], offers[index], granted[index]];
    if (!claim || !offer) return granted;
    const [from, to, before] = [claim.takenBy(count), claim.takenBy(offer.replicas), used];
    // An offer that no longer fits is made again only when it comes up, since less room can only make it worse.
    if (costOf(from, to, used, room) !== null) {
      used = amountOf((resource) => before[resource] + to[resource] - from[resource]);
      granted[index] = offer.replicas;
    }
    offers[index] = bestOffer(claim, granted[index] ?? count, used, room);
  }
}

/** The count for each claim: its least, and then each further replica to where it saves the most harm. */
export function allocate(claims: readonly Claim[], room: Amount): number[] {
  const wanted = sumOf(claims.map((claim) => claim.takenBy(claim.wanted)));
  // A resource of which there is enough for all costs nothing, or it would count against those who use much of it.
  const scarce = amountOf((resource) => (fits(wanted[resource], room[resource]) ? Infinity : room[resource]));
  const isAmple = RESOURCES.every((resource) => scarce[resource] === Infinity);
  return isAmple ? claims.map((claim) => claim.wanted) : fill(claims.map(remembering), scarce);
}
