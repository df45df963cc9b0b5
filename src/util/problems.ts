// Turns a schema's issues into what the user reads.
import type * as z from "zod";
import { didYouMean } from "./suggest.ts";

export type Path = readonly PropertyKey[];

export interface Problem {
  readonly path: Path;
  readonly message: string;
}

export const MAX_PROBLEMS = 50;

/**
 * Parses so that `problemsOf` can make suggestions. A finished issue names the unknown keys but not the known ones,
 * and only an error map gets to see the schema, so it notes them on the issue. `alsoKnown` are further keys that may
 * have been meant at the top.
 */
export function check<T>(
  schema: z.ZodType<T>,
  input: unknown,
  alsoKnown: readonly string[] = [],
): z.ZodSafeParseResult<T> {
  return schema.safeParse(input, {
    reportInput: true,
    error(issue) {
      if (issue.code !== "unrecognized_keys") return undefined;
      const { shape = {} } = issue.inst as Partial<z.ZodObject>;
      Object.assign(issue, { known: [...Object.keys(shape), ...(issue.input === input ? alsoKnown : [])] });
      return undefined;
    },
  });
}

function keySuggestion(issue: z.core.$ZodIssue, key: string): string {
  return "known" in issue ? didYouMean(key, issue.known as string[]) : "";
}

function wordSuggestion(given: unknown, known: readonly unknown[]): string {
  const words = known.filter((word) => typeof word === "string");
  return typeof given === "string" ? didYouMean(given, words) : "";
}

function suggestion(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_value") return wordSuggestion(issue.input, issue.values);
  if (issue.code === "unrecognized_keys") return keySuggestion(issue, issue.keys[0] ?? "");
  if (issue.code !== "invalid_union") return "";
  if (issue.discriminator === undefined) return issue.errors.flat().map(suggestion).find(Boolean) ?? "";
  const given = (issue.input as Record<string, unknown> | undefined)?.[issue.discriminator];
  return wordSuggestion(given, ("options" in issue && issue.options) || []);
}

export function problemsOf(issue: z.core.$ZodIssue): Problem[] {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key, index) => ({
      path: [...issue.path, key],
      message: `unknown key${(index < MAX_PROBLEMS && keySuggestion(issue, key)) || "; check its spelling and indentation"}`,
    }));
  }
  if (issue.code === "invalid_type" && issue.input === undefined) return [{ path: issue.path, message: "is required" }];
  return [{ path: issue.path, message: issue.message.replace(/^Invalid (input|option): /, "") + suggestion(issue) }];
}
