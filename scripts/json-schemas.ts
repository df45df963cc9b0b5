// JSON Schemas for editors, made from the schemas that read the files. The build writes them to dist/; no command loads this.
import * as z from "zod";
import { configSchema } from "../src/config/config.ts";
import { CONFIG_KEYS } from "../src/config/descriptions.ts";
import { TARGET_FORMS, target } from "../src/config/targets.ts";
import { BYTES_HINT } from "../src/config/values.ts";
import { CLUSTER_KEYS, clusterShape } from "../src/setup/cluster/cluster-file.ts";
import { DURATION_HINT } from "../src/util/time.ts";

type Json = z.core.JSONSchema.JSONSchema;

const AMOUNT = String.raw`(\d+(\.\d+)?|\.\d+)`;
/** What the values that our own code parses look like, by their hint. A test holds each against its parser. */
export const PATTERNS: Readonly<Record<string, string>> = {
  [DURATION_HINT]: String.raw`^\s*(${AMOUNT}|(${AMOUNT} ?(ms|min|s|m|h|d|w) ?)+)\s*$`,
  [BYTES_HINT]: String.raw`^\d{1,12}(\.\d+)? ?[kKmMgG][iI]?[bB]?$`,
};

function inputOf(schema: z.ZodType): Json {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    // The draft that editors know best.
    target: "draft-7",
    io: "input",
    override({ zodSchema, jsonSchema }) {
      if (zodSchema === target.in) jsonSchema.anyOf = Object.values(TARGET_FORMS).map(inputOf);
      else if (zodSchema instanceof z.ZodUnknown) {
        const pattern = PATTERNS[jsonSchema.description ?? ""];
        Object.assign(jsonSchema, { type: ["string", "number"] }, pattern && { pattern });
      }
    },
  });
  // One schema that serves under several keys is one object here, and each key needs its own description.
  return JSON.parse(JSON.stringify(json));
}

/** Every schema within `json`, with its keys joined by dots. Lists and alternatives add nothing to the path. */
export function* partsOf(
  json: Json,
  path = "",
  isKey = false,
): Generator<{ path: string; json: Json; isKey: boolean }> {
  yield { path, json, isKey };
  for (const [key, inner] of Object.entries(json.properties ?? {}))
    yield* partsOf(inner as Json, path ? `${path}.${key}` : key, true);
  for (const inner of [json.items ?? [], json.anyOf ?? [], json.oneOf ?? []].flat())
    yield* partsOf(inner as Json, path);
}

/** The key of a secret is described where it is used, and its two forms here. */
const SECRET_KEYS: Readonly<Record<string, string>> = {
  file: "The file that holds the secret, relative to this one.",
  env: "The environment variable that holds the secret.",
};

function described(title: string, schema: z.ZodType, keys: Readonly<Record<string, string>>): Json {
  const root = inputOf(schema);
  for (const { path, json, isKey } of partsOf(root)) {
    const text = isKey ? (keys[path] ?? SECRET_KEYS[path.split(".").at(-1) ?? ""]) : undefined;
    if (text) json.description = json.description ? `${text} It takes ${json.description}.` : text;
    if (json.maximum === Number.MAX_SAFE_INTEGER) delete json.maximum;
  }
  return { $schema: "http://json-schema.org/draft-07/schema#", title, ...root };
}

/** A cluster file's values are all read as text, whereas an editor takes `007` for a number and `true` for a boolean. */
function withScalarsAsText(root: Json): Json {
  for (const { json } of partsOf(root)) {
    if (json.enum?.includes("true"))
      Object.assign(json, { type: "boolean", enum: undefined, default: json.default === "true" });
    if (json.type !== "string" || json.enum) continue;
    Object.assign(json, { type: ["string", "number"] });
    if (json.const === undefined) continue;
    json.enum = [Number(json.const), json.const];
    delete json.const;
  }
  return root;
}

/** `defaults` takes a target's keys, and with it a target need not state what is otherwise required. */
function withDefaultsSection(root: Json): Json {
  const { targets, defaults } = root.properties as Record<"targets" | "defaults", Json>;
  const forms = (targets.items as Json).anyOf ?? [];
  const isLeftToDefaults = (key: string): boolean => key === "slo" || key === "replicas";
  const stated = forms.map((form) => {
    const sections = Object.entries(form.properties as Record<string, Json>).filter(([key]) => isLeftToDefaults(key));
    const properties = Object.fromEntries(sections.map(([key, { required }]) => [key, { type: "object", required }]));
    const { required = [] } = form;
    for (const [, section] of sections) delete section.required;
    form.required = required.filter((key) => !isLeftToDefaults(key));
    return { type: "object", required, properties };
  });
  const { name: _, ...properties } = structuredClone(forms[0]?.properties ?? {});
  const section = { description: defaults.description, type: "object", properties, additionalProperties: false };
  const unlessDefaults = {
    if: { required: ["defaults"] },
    else: { properties: { targets: { type: "array", items: { anyOf: stated } } } },
  };
  return { ...root, properties: { ...root.properties, defaults: section }, ...unlessDefaults } as Json;
}

/** By file name. */
export function jsonSchemas(): Record<string, Json> {
  return {
    "config.schema.json": withDefaultsSection(described("fuzzyscale config", configSchema("."), CONFIG_KEYS)),
    "cluster.schema.json": withScalarsAsText(described("fuzzyscale cluster file", clusterShape("."), CLUSTER_KEYS)),
  };
}
