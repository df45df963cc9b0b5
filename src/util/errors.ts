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
export function lacksTls(error: unknown): boolean {
  return /SSL routines:.*(wrong version number|packet length too long)/.test(messageOf(error));
}

/** The cause of a file or socket error in plain words. */
export function causeOf(error: unknown): string {
  if (lacksTls(error)) return "it does not speak TLS";
  return SYSTEM_CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
}
