import type { Readable } from "node:stream";
import axios, { type AxiosRequestConfig, type AxiosResponse } from "axios";
import { causeOf, codeOf, Failure, lacksTls, messageOf } from "./errors.ts";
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
    if (messageOf(error).startsWith("maxContentLength")) {
      throw new Unreachable(
        `the reply of ${service} at ${endpoint.socket ?? shownUrl(endpoint.url)} is larger than ${formatBytes(MAX_REPLY_BYTES)}, which is the limit; check that the URL is right, or have it send less`,
      );
    }
    const cause = codeOf(error) === "ERR_CANCELED" ? "no answer in time" : causeOf(error);
    const fix = lacksTls(error)
      ? "try http:// in place of https://"
      : `check that it runs and ${endpoint.socket ? "that this user may use the socket" : "that the URL is right"}`;
    throw new Unreachable(`cannot reach ${service} at ${endpoint.socket ?? shownUrl(endpoint.url)}: ${cause}; ${fix}`);
  }
}
