import type { SecretSource } from "../support/secret.ts";

export const PASSWORD_VARIABLE = "FUZZYSCALE_GATEWAY_PASSWORD";

/** `--password-file`, or else the environment. */
export function gatewayPassword(file: string | undefined): SecretSource | undefined {
  if (file !== undefined) return { file };
  return process.env[PASSWORD_VARIABLE] ? { env: PASSWORD_VARIABLE } : undefined;
}
