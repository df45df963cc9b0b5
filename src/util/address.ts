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
