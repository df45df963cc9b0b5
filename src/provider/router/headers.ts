/** These describe one connection, or how a body is framed on it. Each side of the router has its own. */
const HOP_BY_HOP = new Set([
  "connection",
  "content-length",
  "expect",
  "keep-alive",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** Whether a header is passed on. `name` is in lower case. */
export function isEndToEnd(name: string): boolean {
  return !HOP_BY_HOP.has(name);
}
