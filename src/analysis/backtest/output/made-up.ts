// No trace holds the service time or the objective, and every figure rests on them.
import { formatDuration } from "../../../util/format.ts";
import { type Assumed, SERVICE_TIMES, USUAL } from "../assumptions.ts";

const { least, most } = SERVICE_TIMES;

export const TELLING = {
  "--service-time": {
    noun: "service time",
    rule: `enough for the peak to need scaling, but within ${formatDuration(least)} to ${formatDuration(most)} and well under the objective`,
  },
  "--objective": { noun: "objective", rule: `${USUAL.serviceTimesInObjective} service times` },
} as const;

const madeUpIn = (all: readonly Assumed[]) =>
  Object.entries(TELLING).filter(([flag]) => all.some((assumed) => flag in assumed));

/** To be said before the run, while there is time to stop it. */
export function madeUpWarning(assumed: Assumed, subject = "This run"): string[] {
  const madeUp = madeUpIn([assumed]);
  if (madeUp.length === 0) return [];
  const values = madeUp.map(([flag, { noun, rule }]) => `the ${noun}, ${assumed[flag]} (${rule})`);
  const flags = madeUp.map(([flag]) => flag);
  return [
    `${subject} makes up ${values.join(", and ")}. The result will not describe your service; give yours with ${flags.join(" and ")}.`,
  ];
}

/** To stand beside the verdict. */
export function madeUpCaveat(all: readonly Assumed[]): string[] {
  const madeUp = madeUpIn(all);
  if (madeUp.length === 0) return [];
  const [nouns, flags] = [madeUp.map(([, { noun }]) => noun), madeUp.map(([flag]) => flag)];
  return [`This rests on a made-up ${nouns.join(" and ")}; give yours with ${flags.join(" and ")}.`];
}
