import fc from "fast-check";
import { expect, test } from "vitest";
import { addressOf } from "../../src/adapters/mqtt/broker.ts";
import { targetOfLabels } from "../../src/config/labels.ts";
import { isCron, schedule } from "../../src/config/schedule.ts";
import { bytes } from "../../src/config/values.ts";
import { parseAddress } from "../../src/util/address.ts";
import { InputError } from "../../src/util/errors.ts";
import { linesOf } from "../../src/util/lines.ts";
import { parseDuration } from "../../src/util/time.ts";
import { damaged, numbersIn } from "./support.js";

const holds = (...args) => fc.assert(fc.property(...args.slice(0, -1), (...values) => void args.at(-1)(...values)));

test("a duration is the sum of its parts, and a damaged one is finite or refused", () => {
  holds(fc.nat(999), fc.nat(59), fc.nat(999), fc.constantFrom("", " "), (hours, minutes, millis, gap) =>
    expect(parseDuration([`${hours}h`, `${minutes}m`, `${millis}ms`].join(gap))).toBeCloseTo(
      3600 * hours + 60 * minutes + millis / 1000,
    ),
  );
  holds(damaged("1h30.5m"), (text) => {
    const seconds = parseDuration(text);
    expect(seconds === null || (seconds >= 0 && seconds < Infinity && !/[-,e]/.test(text))).toBe(true);
  });
});

test("a size is its count of units, and a damaged one is finite or refused", () => {
  const units = { kB: 1e3, KiB: 1024, MB: 1e6, Mi: 2 ** 20, GB: 1e9, GiB: 2 ** 30 };
  holds(fc.nat(9999), fc.constantFrom(...Object.keys(units)), (count, unit) =>
    expect(bytes.parse(`${count}${unit}`)).toBe(count * units[unit]),
  );
  holds(damaged("128.5MiB"), (text) => expect(Number.isInteger(bytes.safeParse(text).data ?? 0)).toBe(true));
});

test("an address comes back as it was written, and a damaged one has a real port or is refused", () => {
  holds(fc.oneof(fc.ipV4(), fc.ipV6(), fc.domain()), fc.nat(65_535), (host, port) => {
    expect(parseAddress(`${host.includes(":") ? `[${host}]` : host}:${port}`)).toEqual({ host, port });
  });
  holds(damaged("[::1]:9470"), (text) => {
    const address = parseAddress(text);
    if (address) expect([address.port, address.port < 65_536]).toEqual([Number(text.split(":").at(-1)), true]);
  });
  holds(damaged("mqtts://pi.local:8883"), (text) => {
    try {
      expect(addressOf(text).port).toBeLessThan(65_536);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
  });
});

const startOf = (start) => schedule.safeParse({ start, end: "59 23 31 12 *", min: 1 }).data?.start;

test("a cron range names the values in it, and a damaged expression names real ones or is refused", () => {
  holds(fc.nat(29), fc.nat(30), fc.integer({ min: 1, max: 20 }), (from, length, step) => {
    const minutes = Array.from({ length: Math.floor(length / step) + 1 }, (_, index) => from + index * step);
    expect(startOf(`${from}-${from + length}/${step} 7 * * *`).minutes).toEqual(minutes);
  });
  const ranges = { minutes: [0, 59], hours: [0, 23], days: [1, 31], months: [1, 12], weekdays: [0, 6] };
  holds(damaged("0-30/15 7,19 1-28 jan-oct mon-fri"), (text) => {
    for (const [field, values] of Object.entries(startOf(text) ?? {})) {
      const [least, most] = ranges[field];
      expect(values.length > 0 && values.every((value) => value >= least && value <= most), text).toBe(true);
    }
  });
});

test("cron takes names and nicknames, but no name that runs into another nor a vast range", () => {
  expect(["0 3 * January MON", "@daily", "0 3 L * *", "0 3 15W * *", "*/2 * * * * *"].filter(isCron)).toHaveLength(5);
  expect(["0 0 * jan1 *", "0 0 * janfeb *", "0-999999999 * * * *"].filter(isCron)).toEqual([]);
});

const withLabel = (key, text) =>
  targetOfLabels({ name: "app", labels: { "fuzzyscale.slo.latency": "2s", [`fuzzyscale.${key}`]: text } }, 8);

test("damaged labels give a target with finite numbers, or one line on what is wrong", () => {
  const labels = { "replicas.max": "12", "reservation.memory": "64MiB", priority: "2.5", "scaleToZero.after": "15m" };
  for (const [key, text] of Object.entries(labels)) {
    const label = fc.oneof(fc.tuple(damaged(key), fc.constant(text)), fc.tuple(fc.constant(key), damaged(text)));
    holds(label, (pair) => {
      const result = withLabel(...pair);
      if (typeof result === "string") expect(result).toMatch(/^the labels of "app" are wrong: .+$/);
      else expect(numbersIn(result).every(Number.isFinite)).toBe(true);
    });
  }
});

test("a label is refused if it is nested without end, or would hide another", () => {
  expect(withLabel("a.".repeat(50_000), "1")).toMatch(/is longer than 128 characters/);
  expect(withLabel("slo.latency.max", "1")).toMatch(/cannot be set together with "fuzzyscale.slo.latency"/);
});

test("lines are the same however the text is cut into chunks", async () => {
  const chunks = fc.array(fc.string({ unit: fc.constantFrom("a", "b", "\r", "\n"), maxLength: 5 }));
  await fc.assert(
    fc.asyncProperty(chunks, async (pieces) => {
      const expected = pieces.join("").split(/\r\n|\n|\r/);
      if (expected.at(-1) === "") expected.pop();
      const lines = [];
      for await (const line of linesOf(pieces, 3)) lines.push(line);
      expect(lines).toEqual(expected.map((line) => (line.length > 3 ? null : line)));
    }),
  );
});
