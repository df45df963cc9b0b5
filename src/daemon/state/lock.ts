import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdir, realpath, stat } from "node:fs/promises";
import { createServer } from "node:net";
import { codeOf, Failure } from "../../util/errors.ts";

/** A shorter name is padded by some releases of Node and not by others, which would then miss each other. */
const NAME_LENGTH = 108;

async function identityOf(directory: string): Promise<string> {
  await mkdir(directory, { recursive: true });
  const { dev, ino } = await stat(directory, { bigint: true });
  return createHash("sha256")
    .update(`${dev} ${ino} ${await realpath(directory)}`)
    .digest("hex");
}

/**
 * Keeps a second daemon out of the state directory, and returns the way to let go. The lock is one of Linux's abstract
 * sockets: the kernel frees it with the process, so no kill or power cut leaves it behind, and a full disk is no matter.
 */
export async function lockStateDirectory(directory: string): Promise<() => void> {
  if (process.platform !== "linux") return () => {};
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    await once(server.listen(`\0fuzzyscale-${await identityOf(directory)}`.padEnd(NAME_LENGTH, "-")), "listening");
  } catch (error) {
    // A directory that cannot be made is named when it is read or written, and is no reason not to scale.
    if (codeOf(error) !== "EADDRINUSE") return () => {};
    throw new Failure(
      `${directory}: another daemon is running on this state directory; stop it first, or use --dry-run`,
    );
  }
  return () => void server.close();
}
