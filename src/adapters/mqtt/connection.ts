import { connect as connectTcp, isIP, type Socket } from "node:net";
import { ErrorWithReasonCode, MqttClient } from "mqtt";
import { aborted, withDeadline } from "../../util/async.ts";
import { connectionFault, Failure, messageOf } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import type { Log } from "../../util/plain-log.ts";
import type { Random } from "../../util/random.ts";
import { readSecret } from "../../util/secret.ts";
import { monotonicSeconds } from "../../util/time.ts";
import { addressOf, type Broker, type BrokerAddress } from "./broker.ts";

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
  /** The broker was away so recently that its other clients may still be waiting for their next attempt. */
  readonly recovering: boolean;
  /** Connected, but so much is still unsent that `publish` would drop a message. */
  readonly congested: boolean;
  /** Sends `message` as JSON. False if it was dropped because the broker is away or is not reading. */
  publish(topic: string, message: object): boolean;
  /** Whether the broker sends anything within so many seconds of a ping. A frozen one keeps the connection open. */
  answers(seconds: number): Promise<boolean>;
  /** Once this resolves, no more messages arrive. */
  unsubscribe(): Promise<void>;
  /** Sends what is still buffered, then leaves. */
  close(): Promise<void>;
}

const MAX_UNSENT_BYTES = 4 * 1024 * 1024;
const CLOSE_TIMEOUT = 2;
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
  const fix = "check that it runs and that the URL is right";
  const fault = /timeout/i.test(messageOf(error)) ? `no answer in time; ${fix}` : connectionFault(error, "mqtt", fix);
  return `cannot reach the broker at ${url}: ${fault}`;
}

/** A broker that hangs must not keep us from stopping. */
function withCloseTimeout(work: Promise<unknown>): Promise<unknown> {
  return withDeadline(CLOSE_TIMEOUT, undefined, (signal) => Promise.race([work.catch(() => {}), aborted(signal)]));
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
  const awaitingPacket = new Set<(isHeard: boolean) => void>();
  const settle = (isHeard: boolean): void => {
    for (const resolve of awaitingPacket) resolve(isHeard);
    awaitingPacket.clear();
  };
  client.on("packetreceive", () => awaitingPacket.size > 0 && settle(true));
  // A retained message is an old one, replayed to each new subscriber.
  client.on("message", (topic, payload, { retain }) => retain || subscription?.receive(topic, payload));

  return {
    get ready() {
      return ready;
    },
    get recovering() {
      return failures > 0 && monotonicSeconds() - readySince < RECOVERY_SECONDS;
    },
    get congested() {
      return client.connected && socket.writableLength > MAX_UNSENT_BYTES;
    },
    publish(topic, message) {
      if (!client.connected || closing || socket.writableLength > MAX_UNSENT_BYTES) return false;
      client.publish(topic, JSON.stringify(message));
      return true;
    },
    async answers(seconds) {
      if (!client.connected) return false;
      client.sendPing();
      const heard = new Promise<boolean>((resolve) => awaitingPacket.add(resolve));
      const timer = setTimeout(() => settle(false), seconds * 1000);
      return heard.finally(() => clearTimeout(timer));
    },
    async unsubscribe() {
      const subscribed = filters;
      filters = [];
      if (client.connected && subscribed.length > 0) await withCloseTimeout(client.unsubscribeAsync(subscribed));
    },
    async close() {
      closing = true;
      await withCloseTimeout(client.endAsync(!client.connected));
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

// How a client behaves while its broker is away: how long it waits, and what it says.

/** A connection that ends sooner is part of the same outage, whose causes are not named again nor its waits shortened. */
const STABLE_SECONDS = 30;
const FIRST_RETRY_DELAY = 0.5;
/** Short, because the road is blind until its clients are back. */
const MAX_RETRY_DELAY = 2;
/** The longest wait, and time to log in. */
const RECOVERY_SECONDS = MAX_RETRY_DELAY + 0.5;

/** Seconds to wait after `failures` earlier failures in a row. Chance spreads the clients that lost one broker together. */
export function retryDelay(failures: number, random: Random): number {
  return (Math.min(MAX_RETRY_DELAY, FIRST_RETRY_DELAY * 2 ** failures) * (1 + random())) / 2;
}

/** Logs each cause of an outage once, and its end. */
function outageLog(url: string, log: Log): (fault: string | null) => void {
  const named = new Set<string>();
  let readySince = Infinity;
  let hasWarned = false;
  return (fault) => {
    if (fault === null) {
      if (hasWarned) log.info(`connected to the broker at ${url}`);
      hasWarned = false;
      readySince = monotonicSeconds();
      return;
    }
    if (monotonicSeconds() - readySince > STABLE_SECONDS) named.clear();
    readySince = Infinity;
    if (named.has(fault)) return;
    named.add(fault);
    hasWarned = true;
    log.warn(`${fault} (trying again every second or two)`);
  };
}
