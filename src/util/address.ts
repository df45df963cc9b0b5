// Addresses to listen on, and subnets.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { BlockList, createServer, isIP } from "node:net";
import { codeOf } from "./errors.ts";

export interface Address {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
}

export const ADDRESS_HINT = "an address such as 127.0.0.1:9470, [::1]:9470 or a bare port";

/** Reads HOST:PORT; a bare port is on loopback. Null if the text is no address. */
export function parseAddress(text: string): Address | null {
  const match = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]+)):)?(\d{1,5})$/i.exec(text.trim());
  if (!match || Number(match[3]) > 65535) return null;
  return { host: match[1] ?? match[2] ?? "127.0.0.1", port: Number(match[3]) };
}

/** Below the ports that Linux and macOS hand out by themselves, which any new connection could take in the meantime. */
const PORTS = { first: 20_000, count: 10_000 } as const;

/** Ports are taken in turn, so that two programs which start together never get the same. */
let turn = randomInt(PORTS.count);

/** A loopback port that was free a moment ago, for a program that cannot choose its own and tell us. */
export async function freePort(): Promise<number> {
  for (let tries = 1; ; tries++) {
    const port = PORTS.first + (turn++ % PORTS.count);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
    } catch (error) {
      if (codeOf(error) === "EADDRINUSE" && tries < PORTS.count) continue;
      throw error;
    }
    await once(server.close(), "close");
    return port;
  }
}

/** Null if `range` is neither an address nor a subnet. */
export function isWithin(address: string, range: string): boolean | null {
  const [, base = "", bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const longest = isIP(base) === 6 ? 128 : 32;
  const prefix = Number(bits ?? longest);
  if (!isIP(base) || prefix > longest) return null;
  const familyOf = (ip: string): "ipv4" | "ipv6" => (isIP(ip) === 6 ? "ipv6" : "ipv4");
  const subnet = new BlockList();
  subnet.addSubnet(base, prefix, familyOf(base));
  return subnet.check(address, familyOf(address));
}
