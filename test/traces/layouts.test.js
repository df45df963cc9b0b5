import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTrace } from "../../src/traces/read-trace.ts";
import { needShared } from "../support/needs.js";
import { at, read } from "./support.js";

const START = at("2024-03-13T07:00:00Z");
const EXPECTED = { times: [START, START + 60, START + 120], rates: [1, 20.575, 0], step: 60 };
const COUNTS = ["60", "1234.5", "0"];

const rows = (row) => COUNTS.map((count, minute) => row(minute, count)).join("\n");
const iso = (minute) => `2024-03-13T07:0${minute}:00Z`;
const BODY = rows((minute, count) => `${iso(minute)},${count}`);
const PLAIN = `timestamp,count\n${BODY}\n`;
const withTimes = (time) => `time,count\n${rows((minute, count) => `${time(minute)},${count}`)}`;
const withValue = (text, delimiter = ",") => PLAIN.replaceAll(",", delimiter).replace("1234.5", text);
const utf16 = Buffer.from(`\ufeff${PLAIN.replaceAll(",", "\t").replaceAll("\n", "\r\n")}`, "utf16le");

test.for([
  ["semicolons and a decimal comma", withValue("1234,5", ";")],
  ["thousands points", withValue("1.234,5", ";")],
  ["thousands spaces", withValue("1\u00a0234,5", "\t")],
  ["thousands commas", withValue('"1,234.5"')],
  ["a quoted decimal comma", withValue('"1234,5"')],
  ["an exponent", withValue("1.2345E+03", "|")],
  ["lined-up columns", withValue("1234.5", "    ")],
  ["spaces, also inside the time", rows((minute, count) => `2024-03-13 07:0${minute}:00 ${count}`)],
  ["a byte order mark and old Mac line ends", `\ufeff${PLAIN.replaceAll("\n", "\r")}`],
  ["UTF-16", utf16],
  ["big-endian UTF-16", Buffer.from(utf16).swap16()],
  ["gzip", gzipSync(utf16)],
  ["a title and notes", `Cars on the "north" ramp, 2024\n\nExported,2024-04-01\n# by hand\n${PLAIN}`],
  ["a commented header", `# a note\n# time,count\n${BODY}`],
  ["group names and units", `Details,Values\ntimestamp,count\nUTC,cars\n${BODY}`],
  ["a total and a closing remark", `${PLAIN}Total,1294.5\n,,\nSource: the city\n`],
  ["two exports in one file", PLAIN + PLAIN],
  ["no header", BODY],
  ["a padded title and no header", `The north ramp,\n,\n${BODY}`],
  ["units under names in another language", `Zeit,Autos\n-,%\n${BODY}`],
  ["the newest row first", `timestamp,count\n${BODY.split("\n").reverse().join("\n")}`],
  ["the value first", `cars,when\n${rows((minute, count) => `${count},${iso(minute)}`)}`],
  [
    "row numbers and remarks",
    `,when,cars,note\n${rows((minute, count) => `${minute},${iso(minute)},${count},"seen, ${"abc"[minute]}"`)}`,
  ],
  [
    "date and time apart",
    `Datum;Uhrzeit;Kfz\n${rows((minute, count) => `13.03.2024;07:0${minute};${count.replace(".", ",")}`)}`,
  ],
  ["an offset", withTimes((minute) => `2024-03-13 12:3${minute}:00.000+0530`)],
  ["day-first dates", withTimes((minute) => `13/03/2024 7:0${minute}`)],
  ["month-first dates", withTimes((minute) => `3/13/24 7:0${minute}:00\u202fAM`)],
  ["a web server's dates", withTimes((minute) => `[13/Mar/2024:03:0${minute}:00 -0400]`)],
  ["dates in words", withTimes((minute) => `"Wed, March 13, 2024 7:0${minute} am"`)],
  ["compact dates", withTimes((minute) => `20240313070${minute}`)],
  ["epoch seconds", withTimes((minute) => START + 60 * minute)],
  ["epoch milliseconds", withTimes((minute) => `${START + 60 * minute}000`)],
  [
    "InfluxDB 1",
    `name,tags,time,mean\n${rows((minute, count) => `requests,,${START + 60 * minute}000000000,${count}`)}`,
  ],
  ["old Grafana", `sep=;\nSeries;Time;Value\n${rows((minute, count) => `"web";"${iso(minute)}";${count}`)}`],
])("it reads %s", async ([, content]) => {
  expect(await read(content)).toMatchObject(EXPECTED);
});

test("one line says what was found and what was assumed", async () => {
  const { said } = await read("13.03.2024 07:00;1,5\n13.03.2024 07:01;-1\n13.03.2024 07:02;3\n13.03.2024 07:04;4\n");
  expect(said.replace(/^.*t\.csv/, "t.csv")).toBe(
    "t.csv: 3 values and 2 missing, 60 s apart from 2024-03-13T07:00:00Z, 8.5 requests in all; semicolon-separated; " +
      "no header, times from column 1, values from column 2; decimal commas; times taken as UTC (--timezone); as counts per interval (--unit)",
  );
});

test("a gap is left out, however it is written", async () => {
  const values = ["6", "", "-1", "NaN", "null", "n/a", "-1.0", "0"];
  expect(await read(`t,count\n${values.map((value, i) => `${i},${value}`).join("\n")}\n20,3`)).toMatchObject({
    times: [0, 7, 20],
    rates: [6, 0, 3],
  });
});

test.for([
  ["rate", "10", "30", {}, [10, 30]],
  ['"sum(rate(messages_total[20s]))"', "10", "30", {}, [10, 30]],
  ["web", "500 req/s", "1.5K req/s", {}, [500, 1500]],
  ["cars", "10", "30", {}, [1, 3]],
  ["cars", "10", "30", { unit: "rate" }, [10, 30]],
  ["rate", "10", "30", { unit: "count" }, [1, 3]],
  ["messages_total", "10", "30", {}, [2]],
  ["cars_total", "30", "10", {}, [3, 1]],
])("a column %s with %s and %s, and %j, has the rates %j", async ([name, first, second, options, rates]) => {
  expect((await read(`Time,${name}\n0,${first}\n10,${second}\n`, options)).rates).toEqual(rates);
});

test("times that jitter keep their rows, and crowded rows are put together", async () => {
  const jittered = await read("time,count\n0,60\n60.4,60\n119.7,60\n180.2,60\n300.1,60\n");
  expect(jittered).toMatchObject({ step: 60, rates: [1, 1, 1, 1, 1] });
  const crowded = "0,6\n60,6\n65,12\n120,6\n180,6\n240,6\n";
  expect((await read(`time,count\n${crowded}`)).rates).toEqual([0.1, 0.3, 0.1, 0.1, 0.1]);
  expect((await read(`time,rate\n${crowded}`)).rates).toEqual([6, 9, 6, 6, 6]);
  expect(await read("minute,count\n0,60\n1,120\n2,60\n3,0\n", { step: 120 })).toMatchObject({
    times: [0, 120],
    rates: [1.5, 0.5],
  });
});

test("local times run on through both changes of the clocks", async () => {
  const local = (day, clocks) => `time,count\n${clocks.map((clock, i) => `${day} ${clock},${i}`).join("\n")}`;
  const halfHours = (from, count) => Array.from({ length: count }, (_, i) => at(from) + 1800 * i);
  const timezone = "Europe/Berlin";
  expect((await read(local("2024-03-31", ["01:00", "01:30", "03:00"]), { timezone })).times).toEqual(
    halfHours("2024-03-31T00:00Z", 3),
  );
  const autumn = local("2024-10-27", ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]);
  expect((await read(autumn, { timezone })).times).toEqual(halfHours("2024-10-26T23:30Z", 6));
  await expect(read(autumn)).rejects.toThrow(/t\.csv:5: the time of line 3 comes again.*--timezone/);
});

test("the order of day and month, and the decimal sign, may show only in the last row", async () => {
  const days = Array.from({ length: 13 }, (_, i) => `${i + 1}/03/2024;${i < 12 ? "1,250" : "0,5"}`);
  const { times, rates } = await read(`day;rate\n${days.join("\n")}`);
  expect([times[1], rates[0]]).toEqual([at("2024-03-02T00:00Z"), 1.25]);
  const overnight = await read("1/2/2024 23:55,1\n2/2/2024 0:00,2\n");
  expect(overnight).toMatchObject({ step: 300, said: expect.stringContaining("day-first dates, since") });
});

test.for([
  ["one to a line", "3\n0\n\n-1\n5\n"],
  ["under a heading", "# cars\nrequests\r\n3\r\n0\r\nNaN\r\n5"],
  ["on one line", "3 0  -1 5 "],
  ["as a list", "[3, 0, null, 5]\n"],
])("bare values %s are a second apart, or as --step says", async ([, content]) => {
  expect(await read(content)).toMatchObject({
    times: [0, 1, 3],
    rates: [3, 0, 5],
    said: expect.stringContaining("--step"),
  });
  expect(await read(content, { step: 10 })).toMatchObject({ times: [0, 10, 30], rates: [0.3, 0, 0.5] });
});

test("a row for each event is counted, and an interval without one had no load", async () => {
  const seconds = ["00.1", "03.2", "00.7", "00.9", "03.2"];
  const log = (row) => seconds.map((second) => row(`2024-03-13 07:00:${second}`)).join("\n");
  const counted = { times: [0, 1, 2, 3].map((second) => START + second), rates: [3, 0, 0, 2] };
  expect(await read(log((time) => time))).toMatchObject(counted);
  expect(await read(`time,path\n${log((time) => `${time},/a`)}`)).toMatchObject(counted);
  expect(await read(seconds.map((second) => START + Number(second)).join("\n"))).toMatchObject(counted);
  expect(await read(`time,status,bytes\n${log((time) => `${time},200,17`)}`, { unit: "event", step: 2 })).toMatchObject(
    { rates: [1.5, 1] },
  );
});

const INFLUX = `#group,false,false,true,true,false,false,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string
#default,_result,,,,,,,
,result,table,_start,_stop,_time,_value,_field,host
${rows((minute) => `,,0,2024-03-01T00:00:00Z,2024-04-01T00:00:00Z,${iso(minute)},60,hits,a`)}

#datatype,string,long,dateTime:RFC3339,double,string,string
,result,table,_time,_value,_field,host
${rows((minute) => `,,1,${iso(minute)},120,hits,b`)}
`;
const points = (value) => [0, 1, 2].map((minute) => [START + 60 * minute, value(minute)]);
const prometheus = (...result) =>
  JSON.stringify({ status: "success", data: { resultType: "matrix", result } }, null, 1);

test.for([
  ["InfluxDB", INFLUX, { series: "host=b" }, /--series.*--sum/],
  [
    "Grafana",
    `"Time","a","b"\n${rows((minute) => `2024-03-13 07:0${minute}:00,60,120`)}`,
    { column: "b" },
    /--column.*--sum/,
  ],
  [
    "numbered detectors",
    `time,detector,count\n${rows((minute) => `${iso(minute)},7,60\n${iso(minute)},8,120`)}`,
    { series: "detector=8" },
    /--sum/,
  ],
  [
    "scrapes at different moments",
    `time,host,count\n${rows((minute) => `${START + 60 * minute},b,120\n${START + 60 * minute + 20},a,60`)}`,
    { series: "b" },
    /--series/,
  ],
  [
    "Prometheus",
    prometheus(
      { metric: { job: "a" }, values: points(() => "1") },
      { metric: { job: "b" }, values: points(() => "2") },
    ),
    { series: "b" },
    /"job=a", "job=b"/,
  ],
])("several series from %s are picked from or added up, never mixed", async ([, content, choice, advice]) => {
  await expect(read(content)).rejects.toThrow(advice);
  expect(await read(content, choice)).toMatchObject({ ...EXPECTED, rates: [2, 2, 2] });
  expect(await read(content, { sum: true })).toMatchObject({ ...EXPECTED, rates: [3, 3, 3] });
});

test("numbered detectors that happen to agree are not taken for repeated rows", async () => {
  await expect(
    read(`time,detector,count\n${rows((minute) => `${iso(minute)},7,60\n${iso(minute)},8,60`)}`),
  ).rejects.toThrow("--sum");
});

test("a raw Prometheus counter gives rates, and a reset a gap", async () => {
  const values = [600, 660, 5, 125].map((total, minute) => [START + 60 * minute, `${total}`]);
  expect(await read(prometheus({ metric: { __name__: "messages_total" }, values }))).toMatchObject({
    times: [START, START + 120],
    rates: [1, 2],
  });
});

test("Azure's layout is added up, or one function is picked", async () => {
  const content = "HashOwner,HashFunction,Trigger,1,2,3\n12ab,f1,http,60,0,120\n34cd,f2,timer,60,60,0\n";
  expect(await read(content)).toMatchObject({ times: [60, 120, 180], rates: [2, 1, 2] });
  expect((await read(content, { series: "f2" })).rates).toEqual([1, 1, 0]);
});

const MINUTES = Array.from({ length: 40 }, (_, index) => index + 1);
const underHeader = (header) => `${header}\n12ab,f1,${MINUTES.map(() => 60)}\n`;

test.for([`Owner,2nd name,${MINUTES}`, `Owner,Function,１,${MINUTES.slice(1)}`])(
  "Azure's layout is known by its minutes, whatever the names and the digits (%#)",
  async (header) => {
    const { times, rates } = await read(underHeader(header));
    expect([times, rates]).toEqual([MINUTES.map((minute) => 60 * minute), MINUTES.map(() => 1)]);
  },
);

test("a minute that is out of turn in Azure's header is named", async () => {
  await expect(read(underHeader(`Owner,Function,${MINUTES.with(20, "2l")}`))).rejects.toThrow(
    `:1: the header's minutes must count up by one, but "2l" follows "20"`,
  );
});

test("whatever the separator, sign and order, what was written is read, across the stream's chunks too", async () => {
  const counts = fc.array(fc.nat(500_000), { minLength: 3, maxLength: 40 });
  const style = fc.constantFrom([",", "."], [";", ","], [";", "."], ["\t", ","], [" ", "."]);
  const time = fc.constantFrom(
    (seconds) => `${seconds}`,
    (seconds) => new Date(seconds * 1000).toISOString(),
  );
  await fc.assert(
    fc.asyncProperty(
      counts,
      style,
      time,
      fc.boolean(),
      fc.boolean(),
      fc.constantFrom(1, 1, 1, 1, 1, 200),
      async (some, [delimiter, sign], write, hasHeader, isReversed, repeats) => {
        const all = new Array(repeats).fill(some).flat();
        const lines = all.map((count, i) => write(START + i) + delimiter + (count / 100).toFixed(2).replace(".", sign));
        const text = [...(hasHeader ? [`when${delimiter}cars`] : []), ...(isReversed ? lines.reverse() : lines)].join(
          "\r\n",
        );
        expect((await read(text)).rates).toEqual(all.map((count) => count / 100));
      },
    ),
    { numRuns: 60 },
  );
});

test.for([
  ["pems_dayfirst_bom.csv", { column: "Lane 1 Flow (Veh/5 Minutes)" }, 4320, 294_559, 300],
  ["dodgers_noheader.data", {}, 2605, 56_407, 300],
  ["crane_epoch_seconds.csv", {}, 2000, 131_883.16756, 60],
  ["azure2019_wide.csv", {}, 480, 339_657, 60],
  ["nasa_values_only.txt", {}, 86_400, 64_715, 1],
])("the published file %s has its count and sum", async ([name, options, count, sum, step], context) => {
  const trace = await readTrace(needShared(context, `traces/as-saved/${name}`), options, () => {});
  expect([trace.rates.length, trace.step]).toEqual([count, step]);
  expect(trace.rates.reduce((total, rate) => total + rate * step, 0)).toBeCloseTo(sum, 4);
});
