// The keys of faas-cli's stack.yml that say how an image is built.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import { InputError } from "../../util/errors.ts";
import { readYamlFile } from "../../util/yaml-file.ts";

export interface Recipe {
  readonly name: string;
  /** The directory that Docker builds. */
  readonly context: string;
  /** The stack file from which faas-cli must first put the context together, or null if it is the handler itself. */
  readonly assembleFrom: string | null;
  readonly buildArguments: Readonly<Record<string, string>>;
}

const literal = z.string().regex(/^(?![\s\S]*\$[{$])/, "variables are not filled in here; write the value itself");
const unsupported = z.null("is not supported; put it into the function's Dockerfile or build_args").optional();

const functionSchema = z.object({
  lang: literal.nullish(),
  handler: literal.nullish(),
  skip_build: z.stringbool({ error: "expected true or false" }).nullish(),
  build_args: z.record(literal, literal).nullish(),
  build_options: unsupported,
  build_secrets: unsupported,
});

const stackSchema = z.object({
  configuration: z.object({ copy: z.array(z.string()).nullish() }).nullish(),
  // The name becomes part of the image's.
  functions: z.record(z.string().regex(/^[a-z\d]+(-+[a-z\d]+)*$/), functionSchema, {
    error: ({ code }) =>
      code === "invalid_key" ? "expected a name of small letters, digits and inner hyphens" : undefined,
  }),
});

/** A recipe for each function that has a handler and no `skip_build`. Paths are relative to the file. */
export function readRecipes(file: string): Recipe[] {
  const { configuration, functions } = readYamlFile(file, stackSchema, { scalarsAsText: true });
  const directory = dirname(resolve(file));
  return Object.entries(functions).flatMap(([name, { lang, handler, skip_build, build_args }]) => {
    if (!handler || skip_build) return [];
    const isDockerfile = (lang ?? "dockerfile").toLowerCase() === "dockerfile";
    const source = resolve(directory, handler);
    const needed = isDockerfile ? join(source, "Dockerfile") : source;
    if (!existsSync(needed)) {
      throw new InputError(
        `${file}: functions.${name}.handler: ${needed} does not exist; correct the path or the lang`,
      );
    }
    const isWhole = isDockerfile && !configuration?.copy?.length;
    return {
      name,
      context: isWhole ? source : join(directory, "build", name),
      assembleFrom: isWhole ? null : resolve(file),
      buildArguments: build_args ?? {},
    };
  });
}
