// The section `defaults`: keys that every target has unless it states them. They are laid under a target as it was
// written, so the result is checked like any other.
import * as z from "zod";
import { check } from "../util/problems.ts";
import { COMMON_KEYS, DEFAULT_KEYS, formOf } from "./targets.ts";

export type Section = Readonly<Record<string, unknown>>;

export function isSection(value: unknown): value is Section {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Sections are joined key by key. A list is one value. */
export function laidOver(below: unknown, above: unknown): unknown {
  if (!isSection(below) || !isSection(above)) return above;
  const own = Object.entries(above).map(([key, value]) => [key, laidOver(below[key], value)]);
  return { ...below, ...Object.fromEntries(own) };
}

/** A group's member and background work take only the keys that they can have. */
export function withDefaults(defaults: Section, target: unknown): unknown {
  const hasPolicy = formOf(target) === "policy";
  const fitting = Object.entries(defaults).filter(([key]) => hasPolicy || COMMON_KEYS.includes(key));
  return laidOver(Object.fromEntries(fitting), target);
}

/** Checks a config's `defaults`, and gives them to its targets. A wrong one is reported once, where it stands. */
export function applyDefaults(config: unknown, context: z.RefinementCtx): unknown {
  if (!isSection(config) || !isSection(config.defaults)) return config;
  const { defaults, targets } = config;
  const isGiven = (path: readonly PropertyKey[]): boolean =>
    path.reduce<unknown>((value, key) => Object(value)[key], defaults) !== undefined;
  // What they lack is for the targets to state.
  const issues = check(DEFAULT_KEYS, defaults).error?.issues.filter(({ path }) => isGiven(path)) ?? [];
  for (const issue of issues)
    context.issues.push({ ...issue, path: ["defaults", ...issue.path] } as z.core.$ZodRawIssue);
  if (issues.length > 0) return { ...config, targets: undefined };
  return Array.isArray(targets) ? { ...config, targets: targets.map((one) => withDefaults(defaults, one)) } : config;
}

export const defaults = z.record(z.string(), z.unknown(), "expected keys of a target, such as `slo: { latency: 2s }`");
