import type { Readable } from "node:stream";
import axios, { type AxiosRequestConfig, type AxiosResponse } from "axios";
import { codeOf, connectionFault, Failure, messageOf } from "./errors.ts";
import { formatBytes } from "./format.ts";
import { readSecret, type SecretSource } from "./secret.ts";
import { shownUrl, urlBelow, withoutSecretsOf } from "./url.ts";

/** A service that we call. */
export interface Endpoint {
  /** It may hold a secret, so a message has `shownUrl` of it. */
  readonly url: string;
  /** A Unix socket to connect to instead of the URL's host. */
  readonly socket?: string;
  /** With `password`, for Basic authentication. */
  readonly user?: string;
  readonly password?: SecretSource;
  /** For Bearer authentication. */
  readonly token?: SecretSource;
}

export interface HttpRequest {
  readonly method?: "GET" | "POST" | "PUT" | "DELETE";
  /** Appended to the endpoint's URL; already escaped. */
  readonly path?: string;
  readonly query?: Readonly<Record<string, string>>;
  /** Sent as JSON, as a form if it is `URLSearchParams`, or as it is if it is a `Buffer`. */
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
  /** For a request that is no GET, but changes nothing either. */
  readonly isRepeatable?: boolean;
  /** Ends the request, reply body included. Every call has a deadline, because servers hang. */
  readonly signal: AbortSignal;
}

export interface HttpReply {
  readonly status: number;
  readonly text: string;
}

/** No reply arrived. */
export class Unreachable extends Failure {}

const MAX_REPLY_BYTES = 16 * 1024 * 1024;

const client = axios.create({
  responseType: "text",
  validateStatus: null,
  maxContentLength: MAX_REPLY_BYTES,
  // Credentials go to the configured address and to no other.
  maxRedirects: 0,
  proxy: false,
});

function authorization({ user, password, token }: Endpoint): Record<string, string> {
  if (token) return { authorization: `Bearer ${readSecret(token)}` };
  if (!password) return {};
  return { authorization: `Basic ${Buffer.from(`${user ?? ""}:${readSecret(password)}`).toString("base64")}` };
}

/** One exchange with `service` (its name in messages, such as "the gateway"). Any status is a reply. */
export async function exchange(service: string, endpoint: Endpoint, request: HttpRequest): Promise<HttpReply> {
  const { status, data } = await send<string>(service, endpoint, request);
  return { status, text: status < 300 ? data : withoutSecretsOf(endpoint.url, data) };
}

/** For a reply that may never end. */
export async function openStream(
  service: string,
  endpoint: Endpoint,
  request: HttpRequest,
): Promise<{ status: number; body: Readable }> {
  const config = { responseType: "stream", maxContentLength: -1 } as const;
  const { status, data } = await send<Readable>(service, endpoint, request, config);
  return { status, body: data };
}

export interface ReplyInPieces {
  readonly status: number;
  /** The text as it comes. Unless it is read, call `close`. */
  readonly pieces: AsyncIterable<string>;
  close(): void;
}

/** Like `exchange`, for a reply that is too large to hold at once. */
export async function exchangeInPieces(
  service: string,
  endpoint: Endpoint,
  request: HttpRequest,
): Promise<ReplyInPieces> {
  const { status, body } = await openStream(service, endpoint, request);
  async function* pieces(): AsyncGenerator<string> {
    let length = 0;
    try {
      for await (const piece of body.setEncoding("utf8") as AsyncIterable<string>) {
        length += piece.length;
        if (length > MAX_REPLY_BYTES) break;
        yield piece;
      }
    } catch (error) {
      throw unreachable(service, endpoint, error);
    }
    if (length > MAX_REPLY_BYTES) throw tooLarge(service, endpoint);
  }
  return { status, pieces: pieces(), close: () => void body.on("error", () => {}).destroy() };
}

const addressOf = ({ socket, url }: Endpoint): string => socket ?? shownUrl(url);

function tooLarge(service: string, endpoint: Endpoint): Unreachable {
  return new Unreachable(
    `the reply of ${service} at ${addressOf(endpoint)} is larger than ${formatBytes(MAX_REPLY_BYTES)}, which is the limit; check that the URL is right, or have it send less`,
  );
}

function unreachable(service: string, endpoint: Endpoint, error: unknown): Unreachable {
  const fix = `check that it runs and ${endpoint.socket ? "that this user may use the socket" : "that the URL is right"}`;
  const fault = codeOf(error) === "ERR_CANCELED" ? `no answer in time; ${fix}` : connectionFault(error, "http", fix);
  return new Unreachable(`cannot reach ${service} at ${addressOf(endpoint)}: ${fault}`);
}

/** A server may close an idle connection just as we use it again. The gateway does after 5 s, our default interval. */
function wasClosedAsIdle(error: unknown): boolean {
  const isReset = ["ECONNRESET", "EPIPE"].includes(codeOf(error) ?? "");
  return isReset && axios.isAxiosError(error) && !error.response && error.request?.reusedSocket === true;
}

/** The library's errors carry the request's headers, so they never leave this function. */
async function send<T>(
  service: string,
  endpoint: Endpoint,
  request: HttpRequest,
  config: AxiosRequestConfig = {},
): Promise<Pick<AxiosResponse<T>, "status" | "data">> {
  const headers = { ...request.headers, ...authorization(endpoint) };
  try {
    return await client.request<T>({
      ...config,
      url: request.path ? urlBelow(endpoint.url, request.path) : endpoint.url,
      socketPath: endpoint.socket,
      method: request.method ?? "GET",
      params: request.query,
      data: request.body,
      signal: request.signal,
      headers,
    });
  } catch (error) {
    const { method = "GET", isRepeatable = method === "GET" } = request;
    // Each try uses up a kept connection, so the last is on a new one.
    if (isRepeatable && wasClosedAsIdle(error)) return send(service, endpoint, request, config);
    throw messageOf(error).startsWith("maxContentLength")
      ? tooLarge(service, endpoint)
      : unreachable(service, endpoint, error);
  }
}
