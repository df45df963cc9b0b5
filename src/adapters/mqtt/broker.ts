import { InputError } from "../../util/errors.ts";
import type { SecretSource } from "../../util/secret.ts";

/** A broker that we connect to. */
export interface Broker {
  /** `mqtt://HOST[:PORT]` or `mqtts://HOST[:PORT]`. It never holds a login, so it is safe to log. */
  readonly url: string;
  readonly user?: string | undefined;
  readonly password?: SecretSource | undefined;
}

/** A broker that we started. */
export interface RunningBroker {
  readonly url: string;
  close(): Promise<void>;
}

export interface BrokerAddress {
  readonly host: string;
  readonly port: number;
  readonly secure: boolean;
}

/** `setting` names where the URL came from. A refused URL is not repeated, because it may hold a password. */
export function addressOf(url: string, setting = "the broker's URL"): BrokerAddress {
  if (url.includes("@")) {
    throw new InputError(`${setting} holds a login; give the user and a password file separately`);
  }
  const parsed = URL.canParse(url) ? new URL(url) : null;
  if (!parsed?.hostname || !/^mqtts?:$/.test(parsed.protocol) || parsed.pathname.length > 1 || /[?#]/.test(url)) {
    throw new InputError(`${setting} must look like mqtt://HOST:1883 or mqtts://HOST:8883`);
  }
  const secure = parsed.protocol === "mqtts:";
  const host = parsed.hostname.replace(/^\[|\]$/g, "");
  return { host, port: Number(parsed.port || (secure ? 8883 : 1883)), secure };
}
