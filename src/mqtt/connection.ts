import { connect as connectTcp, isIP, type Socket } from "node:net";
import { ErrorWithReasonCode, MqttClient } from "mqtt";
import { monotonicSeconds } from "../support/clock.ts";
import { causeOf, Failure, messageOf } from "../support/errors.ts";
import { quote } from "../support/format.ts";
import type { Log } from "../support/plain-log.ts";
import { readSecret } from "../support/secret.ts";
import { aborted, withDeadline } from "../support/signals.ts";
import { addressOf, type Broker, type BrokerAddress } from "./broker.ts";
import { outageLog, retryDelay, STABLE_SECONDS } from "./outages.ts";
import { publishPacket, writeSoon } from "./publish.ts";

export interface ConnectionOptions {
  readonly clientId: string;
  readonly log: Log;
  /** How long the broker may take to accept the login. */
  readonly connectSeconds?: number;
  /** Renewed after every reconnection. */
  readonly subscription?: { readonly filters: string[]; receive(topic: string, payload: Buffer): void };
  /** What the broker publishes if we vanish without closing. */
  readonly will?: { readonly topic: string; readonly message: object };
}

/**
 * Everything goes at QoS 0. A status or a reading is soon replaced by the next, so nothing is kept for later; and a
 * broker sends no QoS 0 message after confirming an unsubscription, which is what lets a replica leave without loss.
 */
export interface Connection {
  /** Connected and subscribed. */
  readonly ready: boolean;
  /** Connected, but so much is still unsent that `publish` would drop a message. */
  readonly congested: boolean;
  /** Sends `message` as JSON. False if it was dropped because the broker is away or is not reading. */
  publish(topic: string, message: object): boolean;
  /** Once this resolves, no more messages arrive. */
  unsubscribe(): Promise<void>;
  /** Sends what is still buffered, then leaves. */
  close(): Promise<void>;
}

const MAX_UNSENT_BYTES = 4 * 1024 * 1024;
const FAREWELL_SECONDS = 2;
const LOGIN_REFUSED = [4, 5];

function openSocket({ host, port, secure }: BrokerAddress): Socket {
  // TLS is loaded on demand because it costs a small process several megabytes.
  const socket = secure
    ? process.getBuiltinModule("node:tls").connect({ host, port, servername: isIP(host) ? undefined : host })
    : connectTcp({ host, port });
  // Nagle's algorithm would add some 40 ms to every roundtrip.
  return socket.setNoDelay(true);
}

function explain({ url, user }: Broker, error: unknown): string {
  if (error instanceof ErrorWithReasonCode && LOGIN_REFUSED.includes(error.code)) {
    return user === undefined
      ? `the broker at ${url} refused the login: it wants a user and a password; give both`
      : `the broker at ${url} refused the login of ${quote(user)}; check the user and the password`;
  }
  const cause = /timeout/i.test(messageOf(error)) ? "no answer in time" : causeOf(error);
  return `cannot reach the broker at ${url}: ${cause}; check that it runs and that the URL is right`;
}

/** A broker that hangs must not keep us from stopping. */
function briefly(work: Promise<unknown>): Promise<unknown> {
  return withDeadline(FAREWELL_SECONDS, undefined, (signal) => Promise.race([work.catch(() => {}), aborted(signal)]));
}

/** `report` hears the outcome of every attempt and every loss: null for ready, else the fault. */
function open(broker: Broker, options: ConnectionOptions, report: (fault: string | null) => void): Connection {
  const { clientId, subscription, will, connectSeconds = 5 } = options;
  const address = addressOf(broker.url);
  let filters = subscription?.filters ?? [];
  let ready = false;
  let closing = false;
  let fault: string | null = null;
  let socket: Socket;

  const attempt = ({ options: login }: MqttClient): Socket => {
    fault = null;
    try {
      if (broker.password) login.password = readSecret(broker.password);
    } catch (error) {
      // A file that is being rotated may be missing for a moment; the last password is the best guess.
      if (login.password === undefined) throw error;
    }
    socket = openSocket(address);
    // The library passes on only some socket errors.
    return socket.on("error", (error) => {
      fault ??= explain(broker, error);
    });
  };
  const client = new MqttClient(attempt, {
    clientId,
    username: broker.user,
    will: will && { topic: will.topic, payload: Buffer.from(JSON.stringify(will.message)) },
    keepalive: 10,
    connectTimeout: connectSeconds * 1000,
    reconnectOnConnackError: true,
    resubscribe: false,
    queueQoSZero: false,
    // The cache is 65,536 ready-made buffers, about 10 MB.
    writeCache: false,
  });

  let failures = 0;
  let readySince = Infinity;
  // Ahead of the library's own listener, which sets the timer.
  client.prependListener("close", () => {
    if (monotonicSeconds() - readySince > STABLE_SECONDS) failures = 0;
    readySince = Infinity;
    client.options.reconnectPeriod = 1000 * retryDelay(failures++, Math.random);
  });

  const becomeReady = (): void => {
    readySince = monotonicSeconds();
    ready = true;
    report(null);
  };
  client.on("connect", () => {
    if (filters.length === 0) return becomeReady();
    client.subscribe(filters, { qos: 0 }, (error) => {
      if (!error) return becomeReady();
      if (!client.connected) return;
      fault ??= `the broker at ${broker.url} refused the subscription to ${filters.join(", ")}; allow it in its ACL`;
      socket.destroy();
    });
  });
  client.on("error", (error) => {
    fault ??= explain(broker, error);
  });
  client.on("close", () => {
    const wasReady = ready;
    ready = false;
    if (closing) return;
    if (wasReady) report(`lost the connection to the broker at ${broker.url}`);
    else report(fault ?? explain(broker, new Error("it closed the connection")));
  });
  // A retained message is an old one, replayed to each new subscriber.
  client.on("message", (topic, payload, { retain }) => retain || subscription?.receive(topic, payload));

  return {
    get ready() {
      return ready;
    },
    get congested() {
      return client.connected && socket.writableLength > MAX_UNSENT_BYTES;
    },
    publish(topic, message) {
      if (!client.connected || closing || socket.writableLength > MAX_UNSENT_BYTES) return false;
      writeSoon(socket, publishPacket(topic, JSON.stringify(message)));
      return true;
    },
    async unsubscribe() {
      const subscribed = filters;
      filters = [];
      if (client.connected && subscribed.length > 0) await briefly(client.unsubscribeAsync(subscribed));
    },
    async close() {
      closing = true;
      await briefly(client.endAsync(!client.connected));
      socket.destroy();
    },
  };
}

/** For a service: returns at once and keeps trying for ever, even after a refused login. */
export function keepConnected(broker: Broker, options: ConnectionOptions): Connection {
  return open(broker, options, outageLog(broker.url, options.log));
}

/** For a command: fails if the first attempt does. Later outages are ridden out. */
export function connect(broker: Broker, options: ConnectionOptions): Promise<Connection> {
  return new Promise((resolve, reject) => {
    let report = (fault: string | null): void => {
      if (fault === null) {
        report = outageLog(broker.url, options.log);
        resolve(connection);
      } else {
        report = () => {};
        connection.close().then(() => reject(new Failure(fault)), reject);
      }
    };
    const connection = open(broker, options, (fault) => report(fault));
  });
}
