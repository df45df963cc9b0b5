// The kinds of value that a cluster file holds.

import { isIPv4 } from "node:net";
import { Address4 } from "ip-address";
import * as z from "zod";
import { parsed } from "../../util/values.ts";

export interface Subnet {
  /** The network's own address, such as 192.168.1.0. */
  readonly address: string;
  readonly prefix: number;
}

/** Loopback, multicast and 0.x.x.x are addresses too, but no machine on a network has one. */
export function parseIpv4(text: string): string | null {
  const first = Number.parseInt(text, 10);
  return isIPv4(text) && first > 0 && first !== 127 && first < 224 ? text : null;
}

/** Reads 192.168.1.50/24 as that address and the subnet around it. */
export function parseCidr(text: string): { address: string; subnet: Subnet } | null {
  const [, address = "", length] = /^(.*)\/(\d\d?)$/.exec(text) ?? [];
  const prefix = Number(length);
  if (parseIpv4(address) === null || prefix < 8 || prefix > 30) return null;
  return { address, subnet: { address: new Address4(`${address}/${prefix}`).startAddress().correctForm(), prefix } };
}

export function subnetText({ address, prefix }: Subnet): string {
  return `${address}/${prefix}`;
}

/** Why no machine in `subnet` can have this address, or null if one can. */
export function addressProblem(address: string, subnet: Subnet): string | null {
  const network = new Address4(subnetText(subnet));
  const [first, last] = [network.startAddressExclusive(), network.endAddressExclusive()];
  const value = new Address4(address).bigInt();
  if (value >= first.bigInt() && value <= last.bigInt()) return null;
  return `${address} is outside ${subnetText(subnet)}, whose machines have ${first.correctForm()} to ${last.correctForm()}`;
}

/** How many length-prefixed fields a key of each type has, the type's own name included (RFC 4253, 5656, 8709). */
const SSH_KEY_FIELDS = new Map([
  ["ssh-ed25519", 2],
  ["ssh-rsa", 3],
  ["ecdsa-sha2-nistp256", 3],
  ["ecdsa-sha2-nistp384", 3],
  ["ecdsa-sha2-nistp521", 3],
  ["sk-ssh-ed25519@openssh.com", 3],
  ["sk-ecdsa-sha2-nistp256@openssh.com", 4],
]);

function fieldsOf(blob: Buffer): Buffer[] | null {
  const fields: Buffer[] = [];
  let at = 0;
  while (at + 4 <= blob.length) {
    const end = at + 4 + blob.readUInt32BE(at);
    fields.push(blob.subarray(at + 4, end));
    at = end;
  }
  return at === blob.length ? fields : null;
}

/** What is wrong with a line of a `.pub` file, or null. The key is the only way in, so a clipped one costs a reflash. */
export function publicKeyProblem(line: string): string | null {
  if (line.includes("PRIVATE KEY")) return "this is a private key; use the public one, from the file that ends in .pub";
  const [, type = "", base64 = ""] = /^(\S+) +([A-Za-z0-9+/]+=*)(?: [^\p{C}\p{Zl}\p{Zp}]*)?$/u.exec(line) ?? [];
  if (!SSH_KEY_FIELDS.has(type))
    return "expected a public SSH key: the one line of a file such as ~/.ssh/id_ed25519.pub";
  const fields = base64.length % 4 === 0 ? fieldsOf(Buffer.from(base64, "base64")) : null;
  const isWhole = fields !== null && fields.length === SSH_KEY_FIELDS.get(type) && fields[0]?.toString() === type;
  return isWhole ? null : "the key is damaged or cut short; copy the whole line again";
}

/** Ansible or the resolver gives these a meaning of their own. */
const RESERVED_HOSTS = ["all", "ungrouped", "localhost"];

/** cloud-init leaves an account that exists as it is, and these take no login. `default` is its own keyword. */
const RESERVED_USERS = (
  "_apt _chrony avahi backup bin daemon default games irc list lp mail man messagebus news nobody polkitd proxy root " +
  "sshd sync sys syslog uucp www-data"
).split(" ");

const isOneLine = (text: string): boolean => !/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/u.test(text);

export const ipv4 = parsed("an IPv4 address, such as 192.168.1.50", parseIpv4);

export const subnet = parsed(
  "a subnet from /8 to /30, such as 192.168.1.0/24",
  (text) => parseCidr(text)?.subnet ?? null,
);

export const hostName = z
  .string()
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "expected up to 63 small letters, digits and inner hyphens")
  .refine((name) => !RESERVED_HOSTS.includes(name), "this name is reserved; choose another");

export const userName = z
  .string()
  .regex(/^[a-z_][a-z0-9_-]{0,31}$/, "expected up to 32 small letters, digits, - and _, starting with a letter")
  .refine((name) => !RESERVED_USERS.includes(name), "the system has this account for itself; choose another name");

export const publicKey = z
  .string()
  .trim()
  .superRefine((line, context) => {
    const problem = publicKeyProblem(line);
    if (problem) context.addIssue(problem);
  });

/** Intl also takes offsets, abbreviations and any case, whereas a node looks the name up as a file. */
export const timeZone = parsed("a time zone, such as Europe/Berlin or UTC", (text) => {
  if (!/^(UTC|[A-Z][A-Za-z]+(\/[A-Z][\w+-]*)+)$/.test(text)) return null;
  try {
    const known = new Intl.DateTimeFormat("en", { timeZone: text }).resolvedOptions().timeZone;
    return known.toLowerCase() === text.toLowerCase() ? known : text;
  } catch {
    return null;
  }
});

export const wifiName = parsed("a Wi-Fi name of 1 to 32 bytes on one line", (text) =>
  text !== "" && Buffer.byteLength(text) <= 32 && isOneLine(text) ? text : null,
);

export const country = parsed("a country code of two capitals, such as DE", (text) =>
  /^[A-Z]{2}$/.test(text) ? text : null,
);

/** The name becomes a field of Mosquitto's password file, a word of its ACL file and a level of a topic. */
export const mqttUserName = z
  .string()
  // It becomes part of the name of a Swarm secret, which may have 64 characters.
  .regex(/^\w[\w.-]{0,49}$/, "expected up to 50 letters, digits and _ . -, starting with a letter or digit")
  .refine(
    (name) => !["traffic", "node", "fleet"].includes(name),
    "is one of the stack's own logins; choose another name",
  );

export const topicFilter = parsed(
  "an MQTT topic on one line, with + only as a whole level and # as the last",
  (text) => {
    const levels = text.split("/");
    const hasValidWildcards = levels.every(
      (level, i) => !/[+#]/.test(level) || level === "+" || (level === "#" && i === levels.length - 1),
    );
    // An ACL file drops the spaces around a topic.
    return text !== "" && text === text.trim() && isOneLine(text) && hasValidWildcards ? text : null;
  },
);
