// Shares out room that is too small for all that is wanted.
import { type Amount, amountOf, fits, RESOURCES, sumOf } from "./capacity.ts";

export interface Claim {
  /** Granted whether it fits or not. */
  readonly least: number;
  readonly wanted: number;
  /** What so many replicas take. */
  takenBy(replicas: number): Amount;
  /** The harm that is left with so many. */
  harmOn(replicas: number): number;
}

interface Offer {
  readonly replicas: number;
  /** The harm saved for each share of the scarcest resource. */
  readonly worth: number;
}

/**
 * The best next count for one claim. An overloaded target gains nothing from one more replica and much from five, so
 * every count that fits is weighed, by its average gain.
 */
function bestOffer(claim: Claim, granted: number, used: Amount, room: Amount): Offer | null {
  const [before, harm] = [claim.takenBy(granted), claim.harmOn(granted)];
  let best: Offer | null = null;
  for (let replicas = granted + 1; replicas <= claim.wanted; replicas += Math.max(1, (replicas - granted) >> 3)) {
    const taken = claim.takenBy(replicas);
    const extra = amountOf((resource) => taken[resource] - before[resource]);
    // A resource that the minimums have used up stops only those who need more of it.
    const after = amountOf((resource) => (extra[resource] > 0 ? used[resource] + extra[resource] : 0));
    if (!fits(after, room)) break;
    const share = Math.max(
      ...RESOURCES.map((resource) => (extra[resource] > 0 ? extra[resource] / room[resource] : 0)),
    );
    const worth = share > 0 ? (harm - claim.harmOn(replicas)) / share : Infinity;
    if (!best || worth >= best.worth) best = { replicas, worth };
  }
  return best;
}

/** The count for each claim: its least, and then each further replica to where it saves the most harm. */
export function allocate(claims: readonly Claim[], room: Amount): number[] {
  const granted = claims.map(({ least }) => least);
  let used = sumOf(claims.map((claim) => claim.takenBy(claim.least)));
  const offers = claims.map((claim) => bestOffer(claim, claim.least, used, room));
  for (;;) {
    const worths = offers.map((offer) => offer?.worth ?? -Infinity);
    const index = worths.indexOf(Math.max(...worths));
    const [claim, offer, count = 0] = [claims[index], offers[index], granted[index]];
    if (!claim || !offer) return granted;
    // An offer is made again only when it comes up, since less room can only make it worse.
    const fresh = bestOffer(claim, count, used, room);
    if (fresh?.replicas === offer.replicas) {
      const [from, to, before] = [claim.takenBy(count), claim.takenBy(offer.replicas), used];
      used = amountOf((resource) => before[resource] + to[resource] - from[resource]);
      granted[index] = offer.replicas;
      offers[index] = bestOffer(claim, offer.replicas, used, room);
    } else offers[index] = fresh;
  }
}
