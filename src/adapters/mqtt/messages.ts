import { InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import { type Log, throttledWarning } from "../../util/plain-log.ts";

/** A family of topics with a client's id as one level, so that a broker's ACL pattern can confine each client. */
export interface TopicFamily {
  /** Matches every member. */
  readonly filter: string;
  of(id: string): string;
  /** The id's level of a topic, unchecked, or null if the topic is of another family. */
  idIn(topic: string): string | null;
}

export const ID_HINT = "1 to 128 characters without /, +, # or control characters";

export function isId(text: string): boolean {
  return /^[^/+#\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]{1,128}$/u.test(text);
}

/** Makes any text but the empty one an id, and different texts different ids: `a/b` becomes `a%2Fb`. */
export function idFrom(text: string): string {
  // The copy also lets go of any larger string that `text` was sliced from.
  const escaped = Buffer.from(text)
    .toString()
    .replace(/[%/+#\p{Cc}\p{Noncharacter_Code_Point}]/gu, encodeURIComponent);
  if (isId(escaped)) return escaped;
  // Loaded on demand, because the agent uses this file and has little memory to spare.
  const digest = process.getBuiltinModule("node:crypto").createHash("sha256").update(text).digest("hex");
  return `${[...escaped].slice(0, 100).join("")}%~${digest.slice(0, 16)}`;
}

export function topicFamily(prefix: string, suffix: string): TopicFamily {
  const [start, end] = [`${prefix}/`, `/${suffix}`];
  return {
    filter: `${start}+${end}`,
    of(id) {
      if (!isId(id)) throw new InputError(`${quote(id)} cannot be part of a topic; use ${ID_HINT}`);
      return start + id + end;
    },
    idIn: (topic) => (topic.startsWith(start) && topic.endsWith(end) ? topic.slice(start.length, -end.length) : null),
  };
}

// Checks on JSON from outside. A schema library would add its weight to every replica's start.

/** The message says which field is wrong and what it should be. */
export class Malformed extends Error {}

/** Fields that we don't know are ignored, so that newer senders can add some. */
export type Fields = Readonly<Record<string, unknown>>;

export function fieldsOf(value: unknown, name: string): Fields {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new Malformed(`${name} must be a JSON object`);
  }
  return value as Fields;
}

export function numberIn(value: unknown, name: string, min: number, max: number): number {
  if (typeof value === "number" && value >= min && value <= max) return value;
  throw new Malformed(`${name} must be a number from ${min} to ${max}`);
}

export function wholeNumberIn(value: unknown, name: string, min: number, max: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw new Malformed(`${name} must be a whole number from ${min} to ${max}`);
}

export function booleanOrNull(value: unknown, name: string): boolean | null {
  if (value === undefined || value === null || typeof value === "boolean") return value ?? null;
  throw new Malformed(`${name} must be true, false or null`);
}

export function numberOrNull(value: unknown, name: string, min: number, max: number): number | null {
  return value === undefined || value === null ? null : numberIn(value, name, min, max);
}

export interface Route {
  readonly topics: TopicFamily;
  /** Throws `Malformed` to refuse the message. */
  handle(id: string, fields: Fields): void;
}

const MAX_PAYLOAD_BYTES = 64 * 1024;

function decode(payload: Buffer): unknown {
  if (payload.length > MAX_PAYLOAD_BYTES) throw new Malformed(`the payload is larger than ${MAX_PAYLOAD_BYTES} bytes`);
  try {
    return JSON.parse(payload.toString());
  } catch {
    throw new Malformed("the payload is not JSON");
  }
}

/** Hands each message to its route. A malformed one is dropped, and logged without flooding. */
export function receiver(
  routes: readonly Route[],
  log: Log,
  onMalformed?: () => void,
): (topic: string, payload: Buffer) => void {
  // Each route has its own warning, so that a broken vehicle does not hide a broken node.
  const watched = routes.map((route) => ({ route, warn: throttledWarning(log) }));
  return (topic, payload) => {
    for (const { route, warn } of watched) {
      const id = route.topics.idIn(topic);
      if (id === null) continue;
      try {
        if (!isId(id)) throw new Malformed(`the id must be ${ID_HINT}`);
        route.handle(id, fieldsOf(decode(payload), "the payload"));
      } catch (error) {
        if (!(error instanceof Malformed)) throw error;
        onMalformed?.();
        warn(`dropped a malformed message on ${quote(topic)}: ${error.message}`);
      }
    }
  };
}
