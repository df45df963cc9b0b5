import type { Socket } from "node:net";
import { monotonicSeconds } from "./clock.ts";
import { type Handler, HttpError } from "./http-server.ts";

const BURST_SECONDS = 2;
/** Requests a second that a kept-alive connection has for itself, whatever else comes from its address. */
const CONNECTION_RATE = 10;
const MOST_ADDRESSES = 1000;

class Allowance {
  readonly #perSecond: number;
  #left: number;
  #time: number;

  constructor(perSecond: number, left: number, now: number) {
    this.#perSecond = perSecond;
    this.#left = left;
    this.#time = now;
  }

  take(now: number): boolean {
    this.#left = Math.min(BURST_SECONDS * this.#perSecond, this.#left + (now - this.#time) * this.#perSecond);
    this.#time = now;
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}

/**
 * Answers 429 to an address that asks more than `perSecond` times a second. Health checks belong outside it.
 * Behind a tunnel or a proxy, a dashboard shares its address with a runaway script, so its connection has an allowance
 * too. That one starts empty, or connecting anew would get round the limit.
 */
export function rateLimited(perSecond: number, handler: Handler, now = monotonicSeconds): Handler {
  const connections = new WeakMap<Socket, Allowance>();
  /** In the order in which they last asked. */
  const addresses = new Map<string | undefined, Allowance>();

  function admits(socket: Socket, time: number): boolean {
    const own = connections.get(socket);
    if (own?.take(time)) return true;
    if (!own) connections.set(socket, new Allowance(CONNECTION_RATE, 0, time));
    const address = socket.remoteAddress;
    const shared = addresses.get(address) ?? new Allowance(perSecond, BURST_SECONDS * perSecond, time);
    addresses.delete(address);
    if (addresses.size === MOST_ADDRESSES) addresses.delete(addresses.keys().next().value);
    addresses.set(address, shared);
    return shared.take(time);
  }

  return (request, response) => {
    if (admits(request.socket, now())) return handler(request, response);
    response.setHeader("retry-after", "1");
    throw new HttpError(429, `more than ${perSecond} requests a second come from this address; ask less often`);
  };
}
