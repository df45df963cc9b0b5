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

export function oneOf<const Names extends readonly string[]>(
  names: Names,
): z.ZodEnum<z.core.util.ToEnum<Names[number]>> {
  return z.enum(names, `expected one of: ${names.join(", ")}`);
}
