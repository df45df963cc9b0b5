import { quote } from "../../util/format.ts";
import { type Log, throttledWarning } from "../../util/plain-log.ts";
import { type Fields, fieldsOf, Malformed } from "./fields.ts";
import { ID_HINT, isId, type TopicFamily } from "./topics.ts";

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
