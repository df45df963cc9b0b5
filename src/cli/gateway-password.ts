import { fileOrVariable, type SecretSource } from "../util/secret.ts";

export const PASSWORD_VARIABLE = "FUZZYSCALE_GATEWAY_PASSWORD";

/** `--password-file`, or else the environment. */
export function gatewayPassword(file: string | undefined): SecretSource | undefined {
  return fileOrVariable(file, PASSWORD_VARIABLE);
}
