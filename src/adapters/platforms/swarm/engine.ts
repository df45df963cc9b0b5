import type { Readable } from "node:stream";
import { text as readText } from "node:stream/consumers";
import * as z from "zod";
import { Failure } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import { type Endpoint, exchange, type HttpReply, type HttpRequest, openStream } from "../../../util/http-client.ts";
import { shownUrl } from "../../../util/url.ts";
import { parseJson } from "../../../util/values.ts";
import type { EngineSettings } from "../platform.ts";

// Requests to a Docker engine, in the API version that it speaks.

export class NotFound extends Failure {}

/** A proxy before the engine does not allow the request. */
export class Refused extends Failure {}

/** The object changed between our read and our write. */
export class OutOfSequence extends Failure {}

/** Any other error that the engine answers with. */
export class Rejected extends Failure {
  readonly status: number;
  /** In the engine's words. */
  readonly reason: string;

  constructor(engine: string, status: number, reason: string) {
    super(`${engine} failed with status ${status}${reason && `, ${quote(reason, 200)}`}; see its log`);
    this.status = status;
    this.reason = reason.replace(/^rpc error: code = \w+ desc = /, "");
  }
}

const versionSchema = z.object({ ApiVersion: z.string().regex(/^\d+\.\d+$/) });
const errorSchema = z.object({ message: z.string() });

export class Engine {
  /** For messages. */
  readonly name: string;
  readonly #endpoint: Endpoint;
  #version: string | undefined;

  constructor({ url, socket }: EngineSettings) {
    this.#endpoint = url === undefined ? { url: "http://docker", socket } : { url };
    this.name = `Docker at ${url === undefined ? socket : shownUrl(url)}`;
  }

  async get<T>(
    path: string,
    query: HttpRequest["query"],
    schema: z.ZodType<T>,
    signal: AbortSignal,
    headers?: HttpRequest["headers"],
  ): Promise<T> {
    const value = parseExactly(schema, await this.#call({ path, query, headers, signal }));
    if (value === null) throw this.#notAnEngine();
    return value;
  }

  async post(
    path: string,
    query: HttpRequest["query"],
    body: unknown,
    signal: AbortSignal,
    more?: HttpRequest["headers"],
  ): Promise<void> {
    const headers = { ...more, "content-type": "application/json" };
    await this.#call({ method: "POST", path, query, headers, body: Buffer.from(stringifyExactly(body)), signal });
  }

  async delete(path: string, signal: AbortSignal): Promise<void> {
    await this.#call({ method: "DELETE", path, signal });
  }

  async stream(path: string, query: HttpRequest["query"], signal: AbortSignal): Promise<Readable> {
    const version = this.#version ?? (await this.#negotiate(signal));
    const { status, body } = await openStream("Docker", this.#endpoint, { path: `/v${version}${path}`, query, signal });
    if (status !== 200) throw this.#faultOf({ status, text: await readText(body) });
    return body;
  }

  /**
   * We ask in the engine's own newest version. An older one would hide the newer fields of a spec, and posting it
   * back would drop them. The few fields that we read are in every version that has Swarm.
   */
  async #negotiate(signal: AbortSignal): Promise<string> {
    const reply = await exchange("Docker", this.#endpoint, { path: "/version", signal });
    if (reply.status !== 200 && reply.status !== 404) throw this.#faultOf(reply);
    const version = parseJson(versionSchema, reply.text)?.ApiVersion;
    if (!version) throw this.#notAnEngine();
    return version;
  }

  async #call(request: HttpRequest, mayRenegotiate = true): Promise<string> {
    const version = this.#version ?? (await this.#negotiate(request.signal));
    this.#version = version;
    const reply = await exchange("Docker", this.#endpoint, { ...request, path: `/v${version}${request.path}` }).catch(
      (error: unknown) => {
        // An engine that went away may come back upgraded.
        this.#version = undefined;
        throw error;
      },
    );
    if (reply.status === 400 && /client version/.test(reply.text) && mayRenegotiate) {
      this.#version = undefined;
      return this.#call(request, false);
    }
    if (reply.status >= 300) throw this.#faultOf(reply);
    return reply.text;
  }

  #notAnEngine(): Failure {
    return new Failure(`${this.name} does not answer like a Docker engine; check platform.socket or platform.url`);
  }

  #faultOf({ status, text }: HttpReply): Failure {
    const message = parseJson(errorSchema, text)?.message ?? "";
    if (status === 404) return new NotFound(`${this.name}: ${quote(message)}`);
    if (message.includes("update out of sequence")) return new OutOfSequence(message);
    if (/not a swarm manager/i.test(message))
      return new Failure(`${this.name} is not a swarm manager; run the daemon on a manager`);
    if (status === 401 || status === 403)
      return new Refused(
        `${this.name} refuses the request; allow services and tasks, and posting, in the proxy before it`,
      );
    return new Rejected(this.name, status, message);
  }
}

// JSON that survives a round trip. A spec may hold 64-bit integers, such as an unlimited ulimit, which a JavaScript
// number would round; Swarm would take the rounded one for a change, and restart every task.

const MARK = "\u0000";
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;
const MARKED = /"\\u0000(-?\d+)"/g;

function parseExactly<T>(schema: z.ZodType<T>, text: string): T | null {
  const isLong = (token: string): boolean => /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
  return parseJson(
    schema,
    text.replace(STRING_OR_NUMBER, (token) => (isLong(token) ? JSON.stringify(MARK + token) : token)),
  );
}

function stringifyExactly(value: unknown): string {
  return JSON.stringify(value).replace(MARKED, "$1");
}
