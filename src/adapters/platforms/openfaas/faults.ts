// What the refusals of the OpenFaaS API mean. The daemon logs each distinct message once, so one fault must always read the same.
import { Failure } from "../../../util/errors.ts";
import { quote } from "../../../util/format.ts";
import type { HttpReply } from "../../../util/http-client.ts";
import { shownUrl } from "../../../util/url.ts";
import type { GatewaySettings } from "../platform.ts";

/** In messages. The URL may be a gateway's or a provider's, and one that does not answer cannot tell us which. */
export const API_NAME = "OpenFaaS";

export class UnknownFunction extends Failure {}

export class UnknownRoute extends Failure {}

/** A fault that may be gone a moment later. */
export class PassingFault extends Failure {}

export function notAGateway({ url }: GatewaySettings): Failure {
  return new UnknownRoute(
    `${shownUrl(url)} does not answer like an OpenFaaS gateway or provider; set platform.url to its API address`,
  );
}

function refusedLogin({ url, user, password, token }: GatewaySettings): Failure {
  if (token) return new Failure(`${API_NAME} at ${shownUrl(url)} refused the token; check that it is current`);
  if (!password)
    return new Failure(`${API_NAME} at ${shownUrl(url)} needs a login; set platform.user and platform.password`);
  const source = "file" in password ? password.file : `the environment variable ${password.env}`;
  return new Failure(
    `${API_NAME} at ${shownUrl(url)} refused the login of ${quote(user ?? "")}; check platform.user and the password in ${source}`,
  );
}

/** The server's own words, less the times, addresses and ids that differ from one attempt to the next. */
function explanationIn({ status, text }: HttpReply): string {
  const steady = text
    .slice(0, 1000)
    .trim()
    .replace(/\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\d+(\.\d+){3}(:\d+)?|\b(?=[a-z]*\d)[a-z\d]{12,}\b|\d{4,}/g, "…");
  return steady && !steady.startsWith("<") ? `status ${status}, ${quote(steady, 200)}` : `status ${status}`;
}

/** The meaning of a reply outside 2xx to a request about the function `name`. */
export function faultOf(reply: HttpReply, settings: GatewaySettings, name: string): Failure {
  const { status, text } = reply;
  const api = `${API_NAME} at ${shownUrl(settings.url)}`;
  if (status === 401 || status === 403) return refusedLogin(settings);
  if (status < 400) {
    return new Failure(`${api} answers with a redirect; set platform.url to the address that it leads to`);
  }
  // The first is how Go's router, and so the gateway's metrics port, refuses a path. Web servers send a page.
  if (status === 405 || (status === 404 && /^(404 page not found|\s*<)/.test(text))) return notAGateway(settings);
  // faas-swarm passes Docker's "no such service" on as a 500.
  if (status === 404 || /no such service/i.test(text)) {
    const place = settings.namespace ? ` in the namespace ${quote(settings.namespace)}` : "";
    return new UnknownFunction(`${api} has no function ${quote(name)}${place}; deploy it, or correct the name`);
  }
  if (status === 502 || status === 503 || status === 504) {
    return new PassingFault(`${api} is unavailable; check that the provider runs, and see its log`);
  }
  if (status === 500 && text.includes("/validate")) {
    return new PassingFault(`${api} cannot reach its authentication plugin; check that the plugin runs`);
  }
  if (status === 409 || text.includes("update out of sequence")) {
    return new PassingFault(
      `${quote(name)} was being changed by something else; if this lasts, look for a stuck rollout or a second scaler`,
    );
  }
  if (status >= 500 || status === 408 || status === 429) {
    return new PassingFault(`${api} failed on ${quote(name)} (${explanationIn(reply)}); see the provider's log`);
  }
  return new Failure(
    `${api} rejected the request for ${quote(name)} (${explanationIn(reply)}); correct the function's settings`,
  );
}
