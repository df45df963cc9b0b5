// Schemas of single values, whose errors say what was expected.
import * as z from "zod";

/** Text or a number that `parse` understands; it returns null for anything else. */
export function parsed<T>(hint: string, parse: (text: string) => T | null): z.ZodType<T> {
  // The JSON Schema for editors learns the kind of value from this.
  return z
    .unknown()
    .register(z.globalRegistry, { description: hint })
    .transform((input, context) => {
      const value = typeof input === "string" || typeof input === "number" ? parse(String(input)) : null;
      if (value !== null) return value;
      context.addIssue({ code: "custom", message: input === undefined ? `is required: ${hint}` : `expected ${hint}` });
      return z.NEVER;
    });
}

/** Null counts as absent. It is a YAML key with nothing after it, or whatever a Go client has empty. */
export function optional<T>(schema: z.ZodType<T>): z.ZodType<T | undefined> {
  return schema.nullish().transform((value) => value ?? undefined);
}

export function oneOf<const Names extends readonly string[]>(
  names: Names,
): z.ZodEnum<z.core.util.ToEnum<Names[number]>> {
  return z.enum(names, `expected one of: ${names.join(", ")}`);
}

/** Null if the text is not JSON, or does not fit the schema. */
export function parseJson<T>(schema: z.ZodType<T>, text: string): T | null {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return null;
  }
}
