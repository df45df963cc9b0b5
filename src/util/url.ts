// URLs that may hold a secret: in a login, a query or a fragment, and also as a part of the path.

/** The parts of a path that are no secret, since our own pages and the usual servers' have them. */
const PUBLIC_PARTS: ReadonlySet<string> = new Set(["", "metrics", "appmetrics", "function", "prometheus", "status"]);
const HIDDEN = "…";

/** A user's URL as a message may show it: `https://host/k3y/metrics?token=x` becomes `https://host/…/metrics?…`. */
export function shownUrl(url: string): string {
  if (!URL.canParse(url)) return HIDDEN;
  const { protocol, host, pathname, search } = new URL(url);
  const path = pathname.replace(/[^/]+/g, (part) => (PUBLIC_PARTS.has(part) ? part : HIDDEN));
  return `${protocol}//${host}${path === "/" ? "" : path}${search && `?${HIDDEN}`}`;
}

/** Hiding a shorter part wherever it occurs would garble a text, and protect nothing. */
const MIN_SECRET_LENGTH = 6;

/** A server's words without the hidden parts of its URL, which a refusal often repeats. */
export function withoutSecretsOf(url: string, text: string): string {
  const { pathname, search, searchParams } = new URL(url);
  const written = [...pathname.split("/"), ...search.split(/[?&]/).map((pair) => pair.replace(/^.*?=/, ""))];
  const decoded = [...new URLSearchParams(pathname.replaceAll("/", "&").replace(/[+=]/g, encodeURIComponent)).keys()];
  return [...written, ...decoded, ...searchParams.values()]
    .filter((part) => part.length >= MIN_SECRET_LENGTH && !PUBLIC_PARTS.has(part))
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
}

/** Adds an escaped path, which may have a query, to that of `url`. Its own query stays. */
export function urlBelow(url: string, path: string): string {
  const { origin, pathname, search } = new URL(url);
  return origin + pathname.replace(/\/+$/, "") + path + (path.includes("?") ? search.replace("?", "&") : search);
}
