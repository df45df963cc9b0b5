// Checks what a caller passes in, and words the faults for someone who has no file and no flags.
import type * as z from "zod";
import { InputError } from "../util/errors.ts";
import { check, MAX_PROBLEMS, problemsOf } from "../util/problems.ts";
import { pathText } from "../util/yaml-file.ts";

/** Holds a schema's keys and values to a published type, so that neither can change alone. */
export type Shape<Type> = { readonly [Key in keyof Type]-?: z.ZodType<unknown, Type[Key]> };

/** `name` is the argument's, and starts the path of each problem. */
export function checked<Value>(name: string, schema: z.ZodType<Value>, value: unknown): Value {
  const result = check(schema, value);
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(problemsOf).slice(0, MAX_PROBLEMS);
  throw new InputError(problems.map(({ path, message }) => `${pathText([name, ...path])}: ${message}`).join("\n"));
}

/** `--date-order` becomes `options.dateOrder`, if that is one of `keys`. */
export function flagsAsKeys(text: string, keys: readonly string[]): string {
  return text.replace(/(?<=^|[ (])--([a-z-]+)/g, (flag, name: string) => {
    const key = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
    return keys.includes(key) ? `options.${key}` : flag;
  });
}

/** Runs code that the command line shares, whose errors name flags. */
export async function withoutFlags<Value>(keys: readonly string[], work: () => Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof InputError ? new InputError(flagsAsKeys(error.message, keys)) : error;
  }
}
