// The accepted async calls on disk, a file each, and the lock that says which provider works them off.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import * as z from "zod";
import { causeOf, codeOf, Failure } from "../../util/errors.ts";
import { parseJson } from "../../util/values.ts";

/** Of a call as it is stored. NATS Streaming has the same limit. */
export const MAX_CALL_BYTES = 2 ** 20;

/** These go into the head of a request, so they are held to what HTTP allows there. */
export const callSchema = z.object({
  name: z.string().regex(/^[\w-]+$/),
  /** With the query. */
  path: z.string().regex(/^\/[!-~]*$/),
  /** By names in lower case. */
  headers: z.record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), z.array(z.string().regex(/^[\t -~\x80-\xff]*$/))),
  /** In base64. */
  body: z.string(),
});
export type AsyncCall = z.infer<typeof callSchema>;

const VERSION = 1;
const fileSchema = callSchema.extend({ version: z.literal(VERSION) });

/** What is kept in memory of a stored call. */
export interface Entry {
  /** Files sort by it in the order of arrival. */
  readonly file: string;
  readonly name: string;
  /** Seconds since 1970. */
  readonly acceptedAt: number;
  readonly bytes: number;
}

const FILE = /^(\d{15})-\d{6}-[\da-f-]{36}\.([\w-]+)\.json$/;
/** Of a Unix socket's path, on macOS. */
const MAX_SOCKET_PATH = 103;

export class CallStore {
  readonly #directory: string;
  readonly #lock: string;
  #count = 0;

  private constructor(directory: string) {
    this.#directory = directory;
    this.#lock = join(directory, "lock");
  }

  static async open(directory: string): Promise<CallStore> {
    const store = new CallStore(directory);
    const refuse = (cause: string): never => {
      throw new Failure(`${directory}: cannot keep the queue there: ${cause}; choose another directory`);
    };
    if (Buffer.byteLength(store.#lock) > MAX_SOCKET_PATH) refuse("its path is too long");
    // Calls carry their callers' logins.
    await mkdir(directory, { recursive: true, mode: 0o700 }).catch((error: unknown) => refuse(causeOf(error)));
    return store;
  }

  /** The call's entry, and how to store it so that it outlasts a power cut. */
  prepare(call: AsyncCall): { readonly entry: Entry; write(): Promise<void> } {
    const text = JSON.stringify({ version: VERSION, ...call });
    const now = Date.now();
    const order = `${String(now).padStart(15, "0")}-${String(this.#count++ % 1e6).padStart(6, "0")}`;
    const file = `${order}-${randomUUID()}.${call.name}.json`;
    return {
      entry: { file, name: call.name, acceptedAt: now / 1000, bytes: Buffer.byteLength(text) },
      write: () => writeFile(join(this.#directory, file), text, { mode: 0o600, flush: true }),
    };
  }

  /** Null if someone has removed it, or it was never written whole, and so never accepted. */
  async read({ file }: Entry): Promise<AsyncCall | null> {
    const text = await readFile(join(this.#directory, file), "utf8").catch((error: unknown) => {
      if (codeOf(error) === "ENOENT") return "";
      throw error;
    });
    return parseJson(fileSchema, text);
  }

  remove({ file }: Entry): Promise<void> {
    return rm(join(this.#directory, file), { force: true });
  }

  /** The entries of the files that `isKnown` does not know. */
  async list(isKnown: (file: string) => boolean): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (const file of await readdir(this.#directory)) {
      const [, time, name] = FILE.exec(file) ?? [];
      if (!name || isKnown(file)) continue;
      const { size } = await stat(join(this.#directory, file));
      entries.push({ file, name, acceptedAt: Number(time) / 1000, bytes: size });
    }
    return entries;
  }

  /**
   * Returns the way to let go, or null while another provider holds the lock. It is a socket in the directory: that
   * works between containers, and nobody answers on one that a kill has left behind.
   */
  async lock(): Promise<(() => void) | null> {
    const probe = connect(this.#lock);
    const isHeld = await once(probe, "connect").then(
      () => true,
      () => false,
    );
    probe.destroy();
    if (isHeld) return null;
    await rm(this.#lock, { force: true });
    const server = createServer((socket) => socket.destroy());
    await once(server.listen(this.#lock), "listening");
    return () => void server.close();
  }
}
