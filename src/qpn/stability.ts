import type { CompiledNet } from "./engine/compile.ts";
import { type Evidence, totalsOf } from "./evidence.ts";
import { meansOf, standardError } from "./measures.ts";
import type { Totals } from "./totals.ts";

const LEAST_GROWTH = 10;
const GROWTH_IN_ERRORS = 3;

const gainOf = ({ entered, left }: Totals): number => entered - left;

/**
 * In a stable place, what one batch gains the next loses, so the mean gain is well within its standard error. Under
 * overload every batch gains. The evidence must hold for a replication on its own: together, many short ones would
 * show beyond doubt that a stable queue fills up from empty.
 */
function keepsGaining(batches: readonly Totals[], replications: number): boolean {
  const gains = batches.map(gainOf);
  const gain = gains.reduce((sum, one) => sum + one, 0);
  const error = standardError(gains) * Math.sqrt(replications);
  return gain >= LEAST_GROWTH * replications && gain / gains.length > GROWTH_IN_ERRORS * error;
}

/** How many requests, or resources, the whole net starts with. */
function initialTokens({ marking, slotHoldsRequests }: CompiledNet, areRequests: number): number {
  return marking.reduce((sum, [slot, count]) => sum + (slotHoldsRequests[slot] === areRequests ? count : 0), 0);
}

/** The places whose tokens kept piling up. */
export function growingPlaces(compiled: CompiledNet, { batches, overall, replications }: Evidence): string[] {
  return compiled.net.places
    .filter(({ queue }, place) => {
      const own = totalsOf(batches, place);
      const [last, total] = [own.at(-1), overall.places[place]];
      if (!last || !total || !keepsGaining(own, replications)) return false;
      // With a server for each, tokens in service only follow a rising load.
      if (queue?.discipline === "is" && (meansOf(last, 0).waiting ?? 0) < LEAST_GROWTH) return false;
      // Tokens that were there from the start, such as slots that a falling load frees, have only moved.
      return gainOf(total) > replications * initialTokens(compiled, compiled.placeHoldsRequests[place] ?? 0);
    })
    .map(({ name }) => name);
}
