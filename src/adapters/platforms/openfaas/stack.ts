// Reads faas-cli's stack.yml. Keys that only concern building an image, such as `lang` and `handler`, are ignored.
import { dirname, resolve } from "node:path";
import * as z from "zod";
import { quote } from "../../../util/format.ts";
import { didYouMean } from "../../../util/suggest.ts";
import { optional } from "../../../util/values.ts";
import { readYamlFile } from "../../../util/yaml-file.ts";
import { FUNCTION_NAME, FUNCTION_NAME_HINT, type FunctionSpec, type Resources } from "./function.ts";

type Environment = Readonly<Record<string, string | undefined>>;

/** `$$`, or `${` up to its closing brace or the end of the text. */
const PLACEHOLDER = /\$\$|\$\{[^}]*\}?/g;
const VARIABLE = /^\$\{([A-Za-z_]\w*)(?::[-=]((?:(?!\$\{)[^}])*))?\}$/;

/** Text with its variables filled in. That happens after parsing, so no value can add YAML of its own. */
function textWith(environment: Environment): z.ZodType<string, string> {
  return z.string().transform((text, context) =>
    text.replace(PLACEHOLDER, (placeholder) => {
      if (placeholder === "$$") return "$";
      const [, name, fallback = ""] = VARIABLE.exec(placeholder) ?? [];
      if (name) return (Object.hasOwn(environment, name) && environment[name]) || fallback;
      context.addIssue(`expected \${NAME} or \${NAME:-default}; write $$ for a dollar sign`);
      return placeholder;
    }),
  );
}

function mapOf(text: z.ZodType<string, string>): z.ZodType<Record<string, string> | undefined> {
  const value = text.nullable().transform((given) => given ?? "");
  return optional(z.record(text, value));
}

function functionSchema(text: z.ZodType<string, string>) {
  const resources = optional(z.looseObject({ memory: optional(text), cpu: optional(text) }));
  return z.looseObject({
    image: text.pipe(z.string().min(1, "is empty; name an image, or set the variable that names it")),
    namespace: optional(text),
    fprocess: optional(text),
    environment: mapOf(text),
    environment_file: optional(z.array(text)),
    secrets: optional(z.array(text)),
    labels: mapOf(text),
    annotations: mapOf(text),
    constraints: optional(z.array(text)),
    limits: resources,
    requests: resources,
    readonly_root_filesystem: optional(text.pipe(z.stringbool({ error: "expected true or false" }))),
  });
}

function resourcesOf(given: Resources | undefined): Resources | undefined {
  return given && { memory: given.memory, cpu: given.cpu };
}

function readAsText<T>(file: string, schema: z.ZodType<T>): T {
  return readYamlFile(file, schema, { scalarsAsText: true });
}

const environmentFileSchema = z.object({ environment: mapOf(z.string()) });

/** faas-cli has keys of its own, so an unknown one is no error. One that is nearly ours was probably meant to be. */
function typosIn(given: object | undefined, known: readonly string[], place: string): string[] {
  return Object.keys(given ?? {}).flatMap((key) => {
    const hint = known.includes(key) ? "" : didYouMean(key, known);
    return hint ? `${place}: the key ${quote(key)} is ignored${hint}` : [];
  });
}

/** The functions of a stack file, in its order, with `${NAME}` and `${NAME:-default}` taken from `environment`. */
export function readStack(file: string, environment: Environment, warn?: (message: string) => void): FunctionSpec[] {
  const text = textWith(environment);
  const entrySchema = functionSchema(text);
  const functions = z.record(text.pipe(z.string().regex(FUNCTION_NAME)), entrySchema, {
    error: ({ code }) => (code === "invalid_key" ? `expected ${FUNCTION_NAME_HINT}` : undefined),
  });
  return Object.entries(readAsText(file, z.object({ functions })).functions).map(([service, entry]) => {
    const place = `${file}: functions.${service}`;
    const typos = [
      ...typosIn(entry, Object.keys(entrySchema.shape), place),
      ...(["limits", "requests"] as const).flatMap((key) => typosIn(entry[key], ["memory", "cpu"], `${place}.${key}`)),
    ];
    for (const typo of typos) warn?.(typo);
    // As in faas-cli, a file wins over `environment`, and a later file over an earlier one.
    const envVars = { ...entry.environment };
    for (const path of entry.environment_file ?? []) {
      Object.assign(envVars, readAsText(resolve(dirname(file), path), environmentFileSchema).environment);
    }
    return {
      service,
      image: entry.image,
      namespace: entry.namespace || undefined,
      envProcess: entry.fprocess,
      envVars,
      secrets: entry.secrets,
      labels: entry.labels,
      annotations: entry.annotations,
      constraints: entry.constraints,
      limits: resourcesOf(entry.limits),
      requests: resourcesOf(entry.requests),
      readOnlyRootFilesystem: entry.readonly_root_filesystem,
    };
  });
}
