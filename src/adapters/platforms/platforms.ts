// The table of platforms. Nothing else knows them by name: the rest asks for a platform's capabilities.
import * as z from "zod";
import { openfaas } from "./openfaas/definition.ts";
import type { Capabilities, Platform, PlatformDefinition, PlatformSettings, ValueSchemas } from "./platform.ts";
import { swarm } from "./swarm/definition.ts";

/** By `platform.type`. */
export const PLATFORMS: Record<string, PlatformDefinition> = { openfaas, swarm };

/** The config's `platform` section. */
export function platformSchema(values: ValueSchemas): z.ZodType<PlatformSettings> {
  const forms = Object.entries(PLATFORMS).map(([type, { description, keys }]) =>
    z.strictObject({ type: z.literal(type).describe(description), ...keys(values) }),
  );
  type Form = (typeof forms)[number];
  const error = `expected the type ${Object.keys(PLATFORMS).join(" or ")}`;
  return z.discriminatedUnion("type", forms as [Form, ...Form[]], error);
}

function definitionOf({ type }: PlatformSettings): PlatformDefinition {
  const definition = PLATFORMS[type];
  if (!definition) throw new RangeError(`unknown platform type ${type}`);
  return definition;
}

export function capabilitiesOf(settings: PlatformSettings): Capabilities {
  return definitionOf(settings).capabilities(settings);
}

/** It does not touch the network until it is used. */
export function createPlatform(settings: PlatformSettings): Promise<Platform> {
  return definitionOf(settings).create(settings);
}
