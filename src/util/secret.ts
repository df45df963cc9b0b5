import { causeOf, InputError } from "./errors.ts";
import { readSmallFile } from "./files.ts";

const MAX_BYTES = 64 * 1024;

/** Where a secret is kept. Settings hold only this, so printing them gives nothing away. */
export type SecretSource = { readonly file: string } | { readonly env: string };

/** A flag's file, or else the environment variable, if that is set. */
export function fileOrVariable(file: string | undefined, env: string): SecretSource | undefined {
  if (file !== undefined) return { file };
  return process.env[env] ? { env } : undefined;
}

/** Reads a secret as it is now, so that a rotated file takes effect without a restart. */
export function readSecret(source: SecretSource): string {
  if ("env" in source) {
    const value = process.env[source.env];
    if (!value)
      throw new InputError(`the environment variable ${source.env} is empty or not set; put the secret in it`);
    return value;
  }
  let text: string;
  try {
    text = readSmallFile(source.file, MAX_BYTES).toString();
  } catch (error) {
    throw new InputError(`${source.file}: cannot read the secret: ${causeOf(error)}`);
  }
  // Editors and `echo` end the file with a line break that is no part of the secret.
  const value = text.replace(/[\r\n]+$/, "");
  if (!value) throw new InputError(`${source.file}: the file is empty; put the secret in it`);
  return value;
}
