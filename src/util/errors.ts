/** Something outside the program went wrong. The message names the cause and the fix, and is safe to print and log. */
export class Failure extends Error {
  readonly exitCode: number = 1;
}

/** The user's flags or files are wrong. The message names the file, the place and the cause. */
export class InputError extends Failure {
  override readonly exitCode: number = 2;
  // The bundle shortens the names of classes, and users of the library get to see this one.
  override name = "InputError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

const SYSTEM_CAUSES: Readonly<Record<string, string>> = {
  EACCES: "permission denied",
  EADDRINUSE: "the address is in use",
  EADDRNOTAVAIL: "this host has no such address",
  EAI_AGAIN: "the host name could not be looked up",
  ECONNREFUSED: "connection refused",
  ECONNRESET: "the connection was dropped",
  EHOSTUNREACH: "no route to the host",
  EISDIR: "it is a directory",
  ENOENT: "no such file or directory",
  ENOSPC: "the disk is full",
  ENOTDIR: "a part of the path is not a directory",
  ENOTFOUND: "the host name is unknown",
  EROFS: "the file system is read-only",
  ETIMEDOUT: "no answer in time",
};

/** Whether TLS was tried on a port that answers in plain text. OpenSSL's versions word that in two ways. */
function lacksTls(error: unknown): boolean {
  return /SSL routines:.*(wrong version number|packet length too long)/.test(messageOf(error));
}

const UNKNOWN_CA = "its certificate is from a CA that is not trusted here";

/** OpenSSL's codes for a chain that leads to no trusted CA. */
const UNTRUSTED: Readonly<Record<string, string>> = {
  CERT_UNTRUSTED: UNKNOWN_CA,
  DEPTH_ZERO_SELF_SIGNED_CERT: "its certificate is self-signed",
  SELF_SIGNED_CERT_IN_CHAIN: UNKNOWN_CA,
  UNABLE_TO_GET_ISSUER_CERT: UNKNOWN_CA,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNKNOWN_CA,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNKNOWN_CA,
};

/** No CA setting helps with these. */
const INVALID: Readonly<Record<string, string>> = {
  CERT_HAS_EXPIRED: "its certificate has expired; renew it, or check this host's clock",
  CERT_NOT_YET_VALID: "its certificate is not valid yet; check this host's clock",
  ERR_TLS_CERT_ALTNAME_INVALID: "its certificate is for another name; put a name that it is for in the URL",
};

/** With its fix, which is the same for every client. */
function certificateFault(error: unknown): string | undefined {
  const code = codeOf(error) ?? "";
  const cause = UNTRUSTED[code];
  if (!cause) return INVALID[code];
  return `${cause}; to trust it, start with the environment variable NODE_EXTRA_CA_CERTS set to the PEM file of its CA`;
}

/** The cause of a file or socket error in plain words. */
export function causeOf(error: unknown): string {
  if (lacksTls(error)) return "it does not speak TLS";
  return certificateFault(error) ?? SYSTEM_CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
}

/** "cause; fix" of a failed connection. `scheme` is the protocol's without TLS, and `fix` is for faults outside TLS. */
export function connectionFault(error: unknown, scheme: "http" | "mqtt", fix: string): string {
  const advice = lacksTls(error) ? `try ${scheme}:// in place of ${scheme}s://` : fix;
  return certificateFault(error) ?? `${causeOf(error)}; ${advice}`;
}
