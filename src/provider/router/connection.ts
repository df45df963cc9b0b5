import { connect, type Socket } from "node:net";
import type { Address } from "../../util/address.ts";

/** Who has a connection for the time of one call. */
export interface ConnectionUser {
  onData(bytes: Buffer): void;
  onDrain(): void;
  /** Without an error, the replica closed it in good order. */
  onClose(error: Error | undefined): void;
}

/** Allows for one lost SYN. A node that has lost power refuses nothing, so only this limit finds it out. */
const CONNECT_SECONDS = 2.5;
/** Below any common server's keep-alive time, so that we never send on a connection that the replica is closing. */
const IDLE_SECONDS = 1;

/** A TCP connection to a replica, which closes itself when nobody has used it for a while. */
export class Connection {
  readonly socket: Socket;
  #user: ConnectionUser | null = null;
  #idleTimer: NodeJS.Timeout | undefined;

  /** `onSettled` is told once whether the connection opened. */
  constructor({ host, port }: Address, onSettled: (isOpen: boolean) => void, onGone: () => void) {
    const socket = connect({ host, port, noDelay: true });
    const deadline = setTimeout(() => socket.destroy(), CONNECT_SECONDS * 1000);
    let hasOpened = false;
    let failure: Error | undefined;
    this.socket = socket;
    socket
      .once("connect", () => {
        clearTimeout(deadline);
        hasOpened = true;
        onSettled(true);
      })
      .on("data", (bytes) => (this.#user ? this.#user.onData(bytes) : socket.destroy()))
      .on("drain", () => this.#user?.onDrain())
      .on("error", (error) => {
        failure = error;
      })
      .once("end", () => socket.destroy())
      .once("close", () => {
        clearTimeout(deadline);
        clearTimeout(this.#idleTimer);
        onGone();
        if (hasOpened) this.#user?.onClose(failure);
        else onSettled(false);
      });
  }

  use(user: ConnectionUser): void {
    this.#user = user;
  }

  idle(): void {
    this.#user = null;
    this.socket.resume();
    this.#idleTimer ??= setTimeout(() => this.#user ?? this.close(), IDLE_SECONDS * 1000).unref();
    this.#idleTimer.refresh();
  }

  close(): void {
    this.#user = null;
    this.socket.destroy();
  }
}
