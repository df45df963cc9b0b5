import { readFileSync } from "node:fs";
import Ajv from "ajv";

const ajv = new Ajv({ allErrors: true, allowUnionTypes: true });
const validators = {};

/** A JSON Schema as the build wrote it: "config" or "cluster". */
export const shipped = (name) => JSON.parse(readFileSync(`dist/${name}.schema.json`, "utf8"));

export function faultsBy(name, value) {
  validators[name] ??= ajv.compile(shipped(name));
  validators[name](value);
  return (validators[name].errors ?? []).map(({ instancePath, message }) => `${instancePath} ${message}`);
}
