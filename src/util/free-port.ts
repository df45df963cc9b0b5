import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { codeOf } from "./errors.ts";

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
