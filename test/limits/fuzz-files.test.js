import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readDay } from "../../src/adapters/monitors/scrape/day-file.ts";
import { openNetFile } from "../../src/analysis/simulator/net-file.ts";
import { loadConfig } from "../../src/config/config.ts";
import { KnowledgeFile } from "../../src/daemon/state/knowledge-file.ts";
import { PolicyFiles } from "../../src/daemon/state/policy-files.ts";
import { InputError } from "../../src/util/errors.ts";
import { recordingLog } from "../adapters/mqtt/support.js";
import { scratch, scratchFile } from "../support/files.js";
import { read } from "../traces/support.js";
import { damaged, numbersIn, readFcd, times, withOddField } from "./support.js";

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));

/** Each text is either refused by the file's name or read, in which case `check` judges the result. Some must be read. */
async function fuzz(texts, parse, check, numRuns = 50) {
  let readings = 0;
  await fc.assert(
    fc.asyncProperty(texts, async (text) => {
      try {
        check(await parse(text), text);
        readings++;
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        expect(error.message).toMatch(/fuzzyscale-test-/);
        expect(error.message).not.toMatch(/undefined|\[object|call stack/);
      }
    }),
    { numRuns },
  );
  expect(readings).toBeGreaterThan(0);
}

const allFinite = (value) => expect(numbersIn(value).filter((number) => !Number.isFinite(number))).toEqual([]);

test.each([
  ["dated rows", `time,count\n${times(8, (n) => `2026-01-05T10:0${n}:00Z,${60 + n}\n`)}`],
  ["semicolons", `time;rate\n${times(8, (n) => `${1_767_600_000 + 60 * n};${n},5\n`)}`],
  ["bare values", times(12, (n) => `${n * 7}\n`)],
  ["Prometheus's JSON", '[{"metric":{},"values":[[1767600000,"1.5"],[1767600060,"2"],[1767600120,"4"]]}]'],
])("a damaged trace of %s is refused, or gives real rates in order of time", (_, text) =>
  fuzz(damaged(text), read, ({ times, rates, step }) => {
    allFinite([times, rates, step]);
    expect([step > 0, rates.length, rates.every((rate) => rate >= 0)]).toEqual([true, times.length, true]);
    expect(times.every((time, index) => index === 0 || time > times[index - 1])).toBe(true);
  }),
);

test("a trace gives back its rates, whatever its delimiter, line ends, order and packing", async () => {
  const rates = fc.array(fc.nat(1e6), { minLength: 3, maxLength: 20 }).map((all) => all.map((rate) => rate / 100));
  const form = fc.tuple(fc.constantFrom(...",;\t|"), fc.constantFrom("\n", "\r\n", "\r"), fc.boolean(), fc.boolean());
  await fc.assert(
    fc.asyncProperty(rates, form, async (written, [delimiter, end, isReversed, isPacked]) => {
      const rows = written.map((rate, index) => `${1_767_600_000 + 60 * index}${delimiter}${rate}`);
      const text = [`time${delimiter}rate`, ...(isReversed ? rows.reverse() : rows)].join(end);
      expect(await read(isPacked ? gzipSync(text) : text)).toMatchObject({ rates: written, step: 60 });
    }),
    { numRuns: 25 },
  );
});

test("damaged floating-car data is refused, or gives numbers that stand in it", () => {
  const timestep = (n) => `<timestep time="${n}.00"><vehicle id="a" pos="${120 + n}.50" speed="13.25"/></timestep>\n`;
  const text = `<fcd-export>\n${times(2, timestep)}</fcd-export>`;
  const odd = fc.constantFrom(" ", "0x10", "0b11").map((speed) => text.replace("13.25", speed).replace("0.00", "0.5"));
  return fuzz(fc.oneof({ arbitrary: damaged(text), weight: 9 }, odd), readFcd, (timesteps, given) => {
    const written = Array.from(given.matchAll(/"\s*([-+]?[\d.e]+)\s*"/g), ([, number]) => Number(number));
    expect(written).toEqual(expect.arrayContaining(numbersIn(timesteps)));
  });
});

test("a damaged config is refused, or has finite numbers", () => {
  const text = `interval: 2s
targets:
  - &app
    name: app
    slo: { latency: 2s, attainment: 0.99 }
    replicas: { min: 1, max: 32 }
    schedules: [{ start: "30 7 * * mon-fri", end: "0 19 * * *", min: 4 }]
  - { <<: *app, name: other }
`;
  return fuzz(damaged(text, 1), (given) => loadConfig(scratchFile("c.yml", given)), allFinite);
});

test("a damaged net is refused, or has no NaN", () =>
  fuzz(
    damaged(fixture("net-v1.yml").toString(), 1),
    (given) => openNetFile(scratchFile("net.yml", given)).netAt({}),
    (net) => expect(numbersIn(net)).not.toContain(Number.NaN),
    40,
  ));

test("a damaged day of history keeps its whole lines, and gives only real rates", () => {
  const run = { start: 1_767_600_000, step: 10, rates: [1.5, 0, 12] };
  const line = JSON.stringify(run);
  return fuzz(
    fc.oneof(damaged(line), withOddField(run)),
    (given) => readDay(scratchFile("day.jsonl", `${line}\n${given}\n${line}\n`)),
    ({ runs, damaged }) => {
      expect([runs[0], runs.at(-1), damaged || runs.length === 3]).toEqual([run, run, true]);
      expect(runs.flatMap(({ rates }) => rates).every((rate) => Number.isFinite(rate) && rate >= 0)).toBe(true);
    },
  );
});

test.each([
  ["knowledge.json", fixture("released/state/knowledge.json"), String],
  ["habits/app.json.gz", gunzipSync(fixture("released/state/habits/web.json.gz")), gzipSync],
])("%s with an odd field is passed over, or holds only finite numbers", (path, text, pack) => {
  const directory = scratch({ [path]: "" });
  async function load(given) {
    writeFileSync(join(directory, path), pack(given));
    const log = recordingLog();
    const knowledge = await new KnowledgeFile(directory).load(log, { readOnly: true });
    await new PolicyFiles(directory, () => 0).load(knowledge, log, { readOnly: true });
    return {
      log,
      kept: Array.from(knowledge.targets.values(), ({ learned, large }) => [learned, large.predictive?.dynamics]),
    };
  }
  const check = ({ log, kept }) => {
    allFinite(kept);
    expect([...log.infos, ...log.warnings]).toEqual([expect.stringMatching(/^restored|is damaged/)]);
  };
  return fuzz(withOddField(JSON.parse(text)), load, check, 25);
});
