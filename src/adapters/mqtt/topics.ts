import { InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";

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
