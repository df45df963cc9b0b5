import { dirname, resolve } from "node:path";
import * as z from "zod";
import type { Address } from "../util/address.ts";
import { parseYaml, readYamlText } from "../util/yaml-file.ts";
import { type Config, configSchema } from "./config.ts";
import { address } from "./values.ts";

const STATED = z.object({ api: z.object({ listen: address.optional() }).optional() });

/** A config, and its `api.listen` only if the file states it. The file is read once, since it may be a pipe. */
export function loadWithStatedListen(file: string): { config: Config; listen: Address | undefined } {
  const text = readYamlText(file);
  const config = parseYaml(file, text, configSchema(dirname(resolve(file))));
  return { config, listen: parseYaml(file, text, STATED).api?.listen };
}
