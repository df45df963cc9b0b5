// Checks on JSON from outside. A schema library would add its weight to every replica's start.

/** The message says which field is wrong and what it should be. */
export class Malformed extends Error {}

/** Fields that we don't know are ignored, so that newer senders can add some. */
export type Fields = Readonly<Record<string, unknown>>;

export function fieldsOf(value: unknown, name: string): Fields {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new Malformed(`${name} must be a JSON object`);
  }
  return value as Fields;
}

export function numberIn(value: unknown, name: string, least: number, most: number): number {
  if (typeof value === "number" && value >= least && value <= most) return value;
  throw new Malformed(`${name} must be a number from ${least} to ${most}`);
}

export function wholeNumberIn(value: unknown, name: string, least: number, most: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value;
  throw new Malformed(`${name} must be a whole number from ${least} to ${most}`);
}

export function booleanOrNull(value: unknown, name: string): boolean | null {
  if (value === undefined || value === null || typeof value === "boolean") return value ?? null;
  throw new Malformed(`${name} must be true, false or null`);
}

export function numberOrNull(value: unknown, name: string, least: number, most: number): number | null {
  return value === undefined || value === null ? null : numberIn(value, name, least, most);
}
