// The kinds of value that a cluster file holds.
import * as z from "zod";
import { parsed } from "../../config/values.ts";
import { parseCidr, parseIpv4 } from "./ipv4.ts";
import { publicKeyProblem } from "./ssh-key.ts";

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
    const hasSoundWildcards = levels.every(
      (level, i) => !/[+#]/.test(level) || level === "+" || (level === "#" && i === levels.length - 1),
    );
    // An ACL file drops the spaces around a topic.
    return text !== "" && text === text.trim() && isOneLine(text) && hasSoundWildcards ? text : null;
  },
);
