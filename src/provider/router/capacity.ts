import type { IncomingMessage } from "node:http";

/** About what an open call takes in memory. */
const PLACE_BYTES = 16 * 1024;
/** Node reads this much of a body that nobody takes from it. */
const MAX_BUFFERED_BYTES = 80 * 1024;

/** What one open call holds. */
export interface Ticket {
  readonly name: string;
  readonly request: Body;
  places: number;
}

type Body = Pick<IncomingMessage, "headers" | "complete" | "readableLength">;

function placesFor({ headers, complete, readableLength }: Body): number {
  const announced = headers["transfer-encoding"] ? Infinity : Number(headers["content-length"] ?? 0);
  return 1 + Math.floor(Math.min(complete ? readableLength : announced, MAX_BUFFERED_BYTES) / PLACE_BYTES);
}

/**
 * Shares the router's memory among the functions' open calls, queued or in flight. A function may hold as many places as
 * are still free, as a port does in a switch's shared buffer (Choudhury and Hahne, 1998). So one alone gets half of
 * them, and however many are flooded, there is room for a quiet one.
 */
export class Capacity {
  readonly #held = new Map<string, number>();
  /** Their bodies were still arriving, so they were charged for the largest. The gateway never sends a length. */
  readonly #estimated = new Set<Ticket>();
  #free: number;

  constructor(places: number) {
    this.#free = places;
  }

  /** Null if the function has used up its share. */
  admit(name: string, request: Body): Ticket | null {
    if (!this.#hasRoom(name)) this.#refund();
    if (!this.#hasRoom(name)) return null;
    const ticket = { name, request, places: 0 };
    this.#charge(ticket, placesFor(request));
    if (ticket.places > 1) this.#estimated.add(ticket);
    return ticket;
  }

  release(ticket: Ticket): void {
    this.#estimated.delete(ticket);
    this.#charge(ticket, 0);
  }

  #hasRoom(name: string): boolean {
    return (this.#held.get(name) ?? 0) < this.#free;
  }

  #refund(): void {
    for (const ticket of this.#estimated) {
      if (!ticket.request.complete) continue;
      this.#estimated.delete(ticket);
      this.#charge(ticket, placesFor(ticket.request));
    }
  }

  #charge(ticket: Ticket, places: number): void {
    const held = (this.#held.get(ticket.name) ?? 0) + places - ticket.places;
    if (held === 0) this.#held.delete(ticket.name);
    else this.#held.set(ticket.name, held);
    this.#free -= places - ticket.places;
    ticket.places = places;
  }
}
