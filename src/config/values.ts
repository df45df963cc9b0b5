// The kinds of value that a config file holds.

import { resolve } from "node:path";
import * as z from "zod";
import { ADDRESS_HINT, type Address, parseAddress } from "../util/address.ts";
import { formatDuration } from "../util/format.ts";
import type { SecretSource } from "../util/secret.ts";
import { DURATION_HINT, parseDuration } from "../util/time.ts";
import { parsed } from "../util/values.ts";

export function duration(min: number, max: number): z.ZodType<number> {
  return parsed(DURATION_HINT, parseDuration).refine((seconds) => seconds >= min && seconds <= max, {
    error: `expected ${formatDuration(min)} to ${formatDuration(max)}`,
  });
}

export const address: z.ZodType<Address> = parsed(ADDRESS_HINT, parseAddress);

export const functionName = z
  .string()
  .regex(/^[a-zA-Z0-9][\w.-]{0,127}$/, "expected a function name: letters, digits, dots, hyphens and underscores");

export const hostName = z
  .string()
  .regex(/^[\w.-]{1,253}$/, "expected a host name without a port, such as pi.example.com");

export const httpUrl = z.string().superRefine((text, context) => {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (!url || !/^https?:$/.test(url.protocol)) context.addIssue("expected a URL that starts with http:// or https://");
  else if (url.username || url.password) context.addIssue("a URL may hold no login; use `user` and `password`");
});

/** A path in a config file is relative to that file, wherever the command is run. */
export function pathFrom(directory: string): z.ZodType<string> {
  return z
    .string()
    .min(1)
    .transform((path) => resolve(directory, path));
}

export function secretFrom(directory: string): z.ZodType<SecretSource> {
  return z.union([z.strictObject({ file: pathFrom(directory) }), z.strictObject({ env: z.string().min(1) })], {
    error: "a secret is not written here; use { file: PATH } or { env: VARIABLE }",
  });
}

function parseBytes(text: string): number | null {
  const [, count, prefix = "", binary] = /^(\d{1,12}(?:\.\d+)?) ?([kMG])(i?)B?$/i.exec(text) ?? [];
  return count ? Math.round(Number(count) * (binary ? 1024 : 1000) ** (1 + "kmg".indexOf(prefix.toLowerCase()))) : null;
}

export const BYTES_HINT = "a size such as 128MiB or 1GB";

export const bytes: z.ZodType<number> = parsed(BYTES_HINT, parseBytes);
