// A web page can point its own domain at a server that the browser reaches, and then read it: DNS rebinding. Its
// requests still name that domain as their Host, so a server without a login answers only to names that are its own.
import { isIP } from "node:net";
import { hostname } from "node:os";
import { quote } from "./format.ts";

/** Docker Desktop's containers reach their computer's loopback by the second. */
const LOOPBACK_NAMES = ["localhost", "host.docker.internal"];
/** A Swarm service or a neighbour by mDNS. Whoever can forge these is on the network, and can reach the port anyway. */
const NETWORK_NAME = /^[\w-]+(\.local)?$/;

export const isLoopback = (host: string): boolean => /^(127(\.\d+){3}|::1|localhost)$/i.test(host);

const plain = (name: string): string => name.toLowerCase().replace(/\.$/, "");

/**
 * Why a server that listens on `listenHost` refuses a request with this Host header, or null. The port is not compared,
 * since a tunnel changes it. No browser leaves the header out.
 */
export function hostRefusal(
  header: string | undefined,
  listenHost: string,
  configured: readonly string[] = [],
): string | null {
  if (header === undefined) return null;
  const name = plain(header.replace(/:\d*$/, "").replace(/^\[(.*)\]$/, "$1"));
  if (isIP(name) || (!isLoopback(listenHost) && NETWORK_NAME.test(name))) return null;
  const machine = hostname();
  const short = machine.replace(/\..*/, "");
  const own = [...LOOPBACK_NAMES, listenHost, machine, short, `${short}.local`, ...configured];
  return own.some((one) => plain(one) === name)
    ? null
    : `${quote(name)} is not a name of this server; use its IP address`;
}
