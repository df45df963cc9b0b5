import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTrace } from "../../src/traces/read-trace.ts";
import { InputError } from "../../src/util/errors.ts";
import { fuzzyscale } from "../support/cli.js";
import { scratch } from "../support/files.js";
import { at, read } from "./support.js";

const DURATIONS = `time,duration\n${[0, 3.1, 3.4, 11.9, 12.6, 30.2, 31.9].map((second) => `${1e9 + second},0.2`).join("\n")}`;

test.for([
  [
    "time,a,b\n0,1,2\n60,3,4\n",
    ':2: cannot tell the value column among "a", "b"; name it with --column',
    { column: "3" },
    { rates: [2 / 60, 4 / 60] },
  ],
  [
    "01/02/2024,1\n02/02/2024,2\n03/02/2024,2\n",
    ':1: "01/02/2024" may have the day or the month first; say which with --date-order',
    { dateOrder: "day-first" },
    { step: 86400 },
  ],
  [
    "01/02/2024 0:00,1\n01/02/2024 0:05,2\n",
    "--date-order",
    { dateOrder: "month-first" },
    { times: [at("2024-01-02T00:00Z"), at("2024-01-02T00:05Z")] },
  ],
  [
    't,rate\n0,"1,234"\n1,7\n',
    ':2: "1,234" may have a decimal sign or a thousands separator',
    { decimal: "point" },
    { rates: [1234, 7] },
  ],
  ["t;rate\n0;1.234\n1;7\n", "--decimal", { decimal: "comma" }, { rates: [1234, 7] }],
  [
    "2024-01-01 6:00 CST,1\n2024-01-01 7:00 CST,1\n",
    ':1: the zone "CST" has several meanings',
    { timezone: "America/Chicago" },
    { times: [at("2024-01-01T12:00Z"), at("2024-01-01T13:00Z")] },
  ],
  [
    "time,count\n0,1\n1,1\n1,2\n",
    ":4: the time of line 3 comes again with another value",
    { sum: true },
    { rates: [1, 3] },
  ],
  [DURATIONS, "a row may be one event", { unit: "event", step: 20 }, { rates: [0.25, 0.1] }],
  [
    "time\n2024-01-01 0:00\n2024-01-01 0:05\n2024-01-01 0:10\n",
    "5 min apart but have no values",
    { unit: "event", step: 300 },
    { step: 300 },
  ],
  ["time,count\n0,60\n", "at least two times", { step: 60 }, { rates: [1] }],
  ["12,5\n7,25\n13,5\n", "--decimal", { decimal: "comma" }, { rates: [12.5, 7.25, 13.5] }],
])("an ambiguous file names the flag that settles it: %#", async ([content, problem, options, expected]) => {
  await expect(read(content)).rejects.toMatchObject({ exitCode: 2, message: expect.stringContaining(problem) });
  expect(await read(content, options)).toMatchObject(expected);
});

test.for([
  ["", "t.csv: the file is empty"],
  ["time,count\n", "found no row with a time"],
  ["time,count\n0,\n60,\n", "the file has no values"],
  ["time,count\n0,1\n60,many\n", 't.csv:3: "many" is not a number'],
  ["time,count\n0,#DIV/0!\n60,1\n", 't.csv:2: "#DIV/0!" is not a number'],
  ["time,count\n0,1\n60,-4\n", 't.csv:3: "-4" is not a number of zero or more'],
  ["time,rate\n0,1\n60,9.97e36\n", 't.csv:3: "9.97e36" is too large'],
  ["time,count\n0,1\n60,1,5\n120,1\n", "t.csv:3: the row has 3 fields"],
  ["time,count\n2024-01-01,1,5\n2024-01-02,2,5\n", "t.csv:2: the row has 3 fields"],
  ["time,count\n0,1\n60,1\n12", "t.csv:4: the row has 1 field"],
  ["time;rate\n0;1.5\n1;2,5\n", 't.csv:3: "2,5" and "1.5" on line 2 have different decimal signs'],
  [
    "time,count\n2023-02-30T00:00:00Z,1\n2023-03-01T00:00:00Z,1\n",
    't.csv:2: "2023-02-30T00:00:00Z" is not a time that exists',
  ],
  ["time,count\nyesterday,4\n2023-03-01,1\n2023-03-02,1\n", 't.csv:2: "yesterday" is not a time'],
  ["time,count\n2023-03-01,1\nsoon,4\n2023-03-02,1\n", 't.csv:3: "soon" is not a time'],
  ["time,count\n1700000000,1\n170000006,1\n", 't.csv:3: "170000006" is not a time'],
  ["13/01/2024,1\n01/14/2024,1\n", 't.csv:1: "13/01/2024" is not month-first'],
  ['time,count\n0,1\n1,"1\n', "not valid CSV"],
  ['{"status":"error","error":"bad query"}', 'Prometheus\'s refusal of a query: "bad query"'],
  ['{"data":{"resultType":"vector","result":[{"value":[1,"2"]}]}}', "/api/v1/query_range"],
  ["<fcd-export>", "--fcd"],
  ["PK\x03\x04", "save the data as CSV"],
  [gzipSync("time,count\n0,1\n60,2\n").subarray(0, 25), "the gzip data is damaged or cut short"],
])("a bad file is refused with its line and cause: %#", async ([content, problem]) => {
  await expect(read(content)).rejects.toMatchObject({ exitCode: 2, message: expect.stringContaining(problem) });
});

test("a file that cannot be read is named", async () => {
  await expect(readTrace(`${scratch()}/none.csv`)).rejects.toThrow("none.csv: cannot read the trace: no such file");
  await expect(readTrace("https://a.invalid/k3y.csv?token=abc")).rejects.toThrow(
    "https://a.invalid/…?…: the trace must be a file; download it first",
  );
  await expect(readTrace(scratch())).rejects.toThrow("it is a directory");
});

test("any jumble is refused cleanly, or gives finite rates at ascending times", async () => {
  const pieces = [
    "time",
    "count",
    "2024-03-01",
    "1/2/24",
    "7:05",
    "1700000000",
    "0",
    "5",
    "1.5",
    "1e400",
    "-1",
    "x",
    '"',
    "#",
    ",",
    ",",
    ";",
    " ",
    "\n",
    "\n",
  ];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...pieces), { maxLength: 40, size: "max" }), async (jumble) => {
      const outcome = await read(jumble.join("")).catch((error) => error);
      if (outcome instanceof Error) return void expect(outcome).toBeInstanceOf(InputError);
      expect(outcome.rates.every((rate) => rate >= 0 && rate < Infinity)).toBe(true);
      expect(
        outcome.times.every((time, i) => Number.isFinite(time) && time > (outcome.times[i - 1] ?? -Infinity)),
      ).toBe(true);
    }),
    { numRuns: 1000 },
  );
});

test("a command takes the flags, and keeps the line about the file off stdout", async () => {
  const cwd = scratch({ "t.csv": "01/02/2024 0:00;1,500\n01/02/2024 0:01;3,000\n" });
  const flags = ["--date-order", "day-first", "--decimal", "comma", "--timezone", "Asia/Tokyo", "--unit", "rate"];
  const { stdout, stderr } = await fuzzyscale(["calibrate", "--trace", "t.csv", "--json", ...flags], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ samples: 2, max: 3 });
  expect(stderr).toMatch(/^t\.csv: 2 values, 60 s apart from 2024-01-31T15:00:00Z.*$/);
});

test("UTF-16 without its byte order mark is refused, with the encodings that are read", async () => {
  await expect(read(Buffer.from("time,cars\n0,1\n60,2\n", "utf16le"))).rejects.toThrow(/UTF-16 with a byte order mark/);
});
