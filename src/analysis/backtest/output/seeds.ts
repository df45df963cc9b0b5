// What other seeds say of a verdict, in words.
import { formatShare } from "../../../util/format.ts";
import type { Sample, Stability } from "../seeds.ts";

/** What follows the name of a replay that is not stable. `isCluster`: a late share is then that of the worst target. */
export function doubtText({ result, samples }: Stability, isCluster = false): string {
  const outcomeOf = ({ holds, target, lateShare, seed }: Sample): string =>
    `${holds ? "holds" : "misses"} with --seed ${seed} (${isCluster ? `${target} ` : ""}${formatShare(lateShare)} late)`;
  const [first] = samples;
  if (result === "differs") return `${outcomeOf(first)} but ${outcomeOf(samples.at(-1) ?? first)}`;
  const shares = samples.map(({ lateShare }) => lateShare);
  const range = [...new Set([Math.min(...shares), Math.max(...shares)].map(formatShare))].join(" to ");
  const seeds = samples.length > 1 ? ` under ${samples.length} seeds` : "";
  return `${first.holds ? "holds" : "misses"}, but too narrowly to be sure (${isCluster ? "its worst target is " : ""}${range} late${seeds}, and ${formatShare(first.allowed)} is allowed)`;
}
