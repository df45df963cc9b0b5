import fc from "fast-check";
import { expect, test } from "vitest";
import { NODE_TOPICS, parseNodeReport } from "../../../src/adapters/agent/report.ts";
import { receiver } from "../../../src/adapters/mqtt/messages.ts";
import { parseReply, parseStatus, parseWorkReport, STATUS_TOPICS } from "../../../src/traffic/messages.ts";
import { throttledWarning } from "../../../src/util/plain-log.ts";
import { recordingLog } from "./support.js";

test.each(["", "a/b", "+", "car#1", "a\nb", "a\0", "\ud800", "\uffff", "x".repeat(129)])(
  "%j cannot become part of a topic",
  (id) => expect(() => STATUS_TOPICS.of(id)).toThrow(/cannot be part of a topic/),
);

test.each(["007", "__proto__", "Straße 1", "$SYS", 'a"b'])("the id %j comes back from its topic unchanged", (id) => {
  expect(STATUS_TOPICS.idIn(STATUS_TOPICS.of(id))).toBe(id);
  expect(NODE_TOPICS.idIn(STATUS_TOPICS.of(id))).toBeNull();
});

test.each([
  ["car", "{", "the payload is not JSON"],
  ["car", "[]", "the payload must be a JSON object"],
  ["car", " ".repeat(70_000), "the payload is larger than"],
  ["car", '{"position":"1","speed":1}', "position must be a number"],
  ["car", '{"position":1,"speed":1e999}', "speed must be a number"],
  ["car", '{"position":1,"speed":1,"roundtrips":[-1]}', "each of roundtrips must be a number"],
  ["car", '{"position":1,"speed":1,"unanswered":1e9}', "unanswered must be a whole number from 0 to 1000"],
  ["", '{"position":1,"speed":1}', "the id must be"],
])("malformed status %# is counted each time and logged once with its cause", (id, payload, cause) => {
  const log = recordingLog();
  let malformed = 0;
  const receive = receiver([{ topics: STATUS_TOPICS, handle: (_, fields) => parseStatus(fields) }], log, () => {
    malformed++;
  });
  for (let n = 0; n < 5; n++) receive(`traffic/vehicles/${id}/status`, Buffer.from(payload));
  expect(malformed).toBe(5);
  expect(log.warnings).toEqual([expect.stringContaining(`"traffic/vehicles/${id}/status": ${cause}`)]);
});

test.each([parseStatus, parseReply, parseWorkReport, parseNodeReport])("no JSON can crash %o", (parse) => {
  const names = "seq position speed roundtrips unanswered action distance invocations online cpu throttle".split(" ");
  const value = fc.oneof(fc.nat(2), fc.jsonValue({ maxDepth: 1 }));
  const receive = receiver([{ topics: STATUS_TOPICS, handle: (_, fields) => parse(fields) }], recordingLog());
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...names), value, { maxKeys: 8 }), (fields) => {
      expect(() => receive(STATUS_TOPICS.of("car"), Buffer.from(JSON.stringify(fields)))).not.toThrow();
    }),
  );
});

test("a lasting fault is logged once a minute, with its count", () => {
  const log = recordingLog();
  let now = 0;
  const warn = throttledWarning(log, () => now);
  for (; now < 130; now++) warn("bad");
  expect(log.warnings).toEqual(["bad", "bad (61 so far)", "bad (121 so far)"]);
});
