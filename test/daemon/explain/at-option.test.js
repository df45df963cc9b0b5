import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { localTime, parseSpan } from "../../../src/cli/at-option.ts";

const utc = (text) => Date.parse(`${text}Z`) / 1000;
/** 10:00 in Berlin, on the morning after the clocks went back. */
const NOW = utc("2026-10-25T09:00:00");

beforeAll(() => void vi.stubEnv("TZ", "Europe/Berlin"));
afterAll(() => void vi.unstubAllEnvs());

test.each([
  ["9:32", "2026-10-25T08:32:00", 60],
  ["14:32", "2026-10-24T12:32:00", 60],
  ["2026-07-01 14:32:05", "2026-07-01T12:32:05", 1],
  ["2026-07-01T14:32:05Z", "2026-07-01T14:32:05", 1],
  ["2026-07-01T14:32-05:00", "2026-07-01T19:32:00", 60],
  ["2026-07-01", "2026-06-30T22:00:00", 86400],
  ["10m ago", "2026-10-25T08:50:00", 0],
  ["1h30m", "2026-10-25T07:30:00", 0],
  ["1782916325", "2026-07-01T14:32:05", 1],
  ["1782916325.431", "2026-07-01T14:32:05.431", 0],
])("--at %s begins at %s UTC and lasts %d s", (text, start, seconds) => {
  const { from, to } = parseSpan(text, NOW);
  expect(from).toBe(utc(start));
  expect(to - from).toBeCloseTo(seconds, 2);
});

test.each(["", "noon", "10", "25:00", "2026-02-30 10:00", "01/02/2026", "2026-07-01 14:32 CST", "9999w"])(
  "--at %j is refused",
  (text) => expect(() => parseSpan(text, NOW)).toThrow("Expected a time such as 14:32"),
);

test("a time to come is refused, and a printed time is read back", () => {
  expect(() => parseSpan("2027-01-01 10:00", NOW)).toThrow("still to come; it is 2026-10-25 10:00:00");
  expect(parseSpan(localTime(NOW - 99.5), NOW).from).toBe(NOW - 100);
});
