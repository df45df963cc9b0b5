import { InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { type Assignments, parseAmount } from "./settings.ts";

export interface Sweep {
  readonly name: string;
  readonly values: readonly string[];
}

const MAX_POINTS = 10_000;

export function parseAssignment(flag: string, text: string): [name: string, value: string] {
  const [, name, value] = /^\s*([^=]*[^=\s])\s*=\s*(.*\S)\s*$/.exec(text) ?? [];
  if (!name || !value) throw new InputError(`${flag} ${quote(text)}: expected NAME=VALUE`);
  return [name, value];
}

function expand(item: string, fault: (problem: string) => Error): string[] {
  if (item === "") throw fault("a value is empty");
  if (!item.includes(":")) return [item];
  const [from = null, to = null, step = 1, ...extra] = item.split(":").map(parseAmount);
  if (from === null || to === null || step === null || extra.length > 0)
    throw fault("a range is FROM:TO or FROM:TO:STEP");
  if (step <= 0 || to < from) throw fault("a range must ascend, in steps above zero");
  // Both roundings keep 0.1:0.3:0.1 at 0.1, 0.2 and 0.3.
  const length = Math.floor((to - from) / step + 1e-9) + 1;
  if (length > MAX_POINTS) throw fault(`a sweep can have ${MAX_POINTS} points at most`);
  return Array.from({ length }, (_, i) => String(Number((from + i * step).toPrecision(14))));
}

/** `rate=1:15:0.5`, `routing=random,round-robin`, or both kinds in one list. */
export function parseSweep(text: string): Sweep {
  const [name, list] = parseAssignment("--sweep", text);
  const fault = (problem: string): Error => new InputError(`--sweep ${quote(text)}: ${problem}`);
  return { name, values: [...new Set(list.split(",").flatMap((item) => expand(item.trim(), fault)))] };
}

/** Every combination, with the first sweep changing fastest. No sweeps give one point. */
export function pointsOf(sweeps: readonly Sweep[]): Assignments[] {
  const twice = sweeps.find(({ name }, i) => sweeps.findIndex((other) => other.name === name) < i);
  if (twice) throw new InputError(`${quote(twice.name)} is swept twice; list all its values in one --sweep`);
  const count = sweeps.reduce((product, { values }) => product * values.length, 1);
  if (count > MAX_POINTS) throw new InputError(`the sweep has ${count} points, and can have ${MAX_POINTS} at most`);
  return sweeps.reduce<Assignments[]>(
    (points, { name, values }) => values.flatMap((value) => points.map((point) => ({ ...point, [name]: value }))),
    [{}],
  );
}

export function pointText(point: Assignments): string {
  return Object.entries(point)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
}
