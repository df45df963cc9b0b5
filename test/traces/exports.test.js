import { expect, test } from "vitest";
import { at, read } from "./support.js";

const START = at("2024-03-13T07:00:00Z");
const iso = (seconds) => new Date((START + seconds) * 1000).toISOString();
const table = (header, length, row) => [header, ...Array.from({ length }, (_, i) => row(i))].join("\n");
const hourly = (header, row) => table(header, 3, (i) => row(7 + i, 3600 * (i + 1)));
const EXPECTED = { times: [START, START + 3600, START + 7200], rates: [1, 2, 3] };

test.for([
  ["a date and an hour", hourly("date,hour,cars", (hour, n) => `2024-03-13,${hour},${n}`)],
  ["a column for each part", hourly("year,month,day,hour,minute,cars", (hour, n) => `2024,3,13,${hour},0,${n}`)],
  ["midnight and a time of day", hourly("Date,Time,cars", (hour, n) => `2024-03-13 00:00:00,${hour}:00,${n}`)],
  ["a compact date and a period", hourly("Tag;Zeit;Kfz", (hour, n) => `20240313;${hour}:00-${hour + 1}:00;${n}`)],
  ["points in the time of day", hourly("aika;autot", (hour, n) => `13.3.2024 ${hour}.00;${n}`)],
  ["a spreadsheet's day numbers", hourly("time,cars", (hour, n) => `${(45364 + hour / 24).toFixed(5)},${n}`)],
  ["a start and an end", hourly("start,end,Kfz", (_, n) => `${START + n - 3600},${START + n},${n}`)],
  ["a title that begins like a time", hourly("Time range,today\nZeit,rate", (_, n) => `${iso(n - 3600)},${n / 3600}`)],
  ["requests a minute", hourly("Time,web", (_, n) => `${iso(n - 3600)},${n / 60} req/m`)],
  ["thousandths of requests", hourly("Time,web", (_, n) => `${iso(n - 3600)},${n / 3.6} mreq/s`)],
  ["InfluxDB's field name", hourly("_time,_value,_field", (_, n) => `${iso(n - 3600)},${n / 3600},rate`)],
  ["a speed beside the flow", hourly("time,speed,flow", (_, n) => `${iso(n - 3600)},88,${n}`)],
  [
    "a Windows code page",
    Buffer.from(
      hourly("Zeit;Zähler", (_, n) => `${iso(n - 3600)};${n}`),
      "latin1",
    ),
  ],
  ["numbered lanes", hourly("time,1,2,3", (_, n) => `${iso(n - 3600)},${n / 2},0,${n / 2}`), { sum: true }],
  ["series named by status", hourly("Time,200,500", (_, n) => `${iso(n - 3600)},${n},1`), { column: "200" }],
  ["a column of totals", hourly("time,a,b,Total", (_, n) => `${iso(n - 3600)},${n - 1},1,${n}`), { sum: true }],
])("an export with %s is read", async ([, content, options]) => {
  expect(await read(content, options)).toMatchObject(EXPECTED);
});

test("values that begin far down the file are found", async () => {
  const late = (i) => (i < 400 ? "" : 60);
  expect((await read(table("Time,web", 402, (i) => `${iso(60 * i)},${late(i)}`))).rates).toEqual([1, 1]);
  expect((await read(table("cars", 402, (i) => late(i) || "NaN"))).times).toEqual([400, 401]);
  const two = table("Time,a,b", 402, (i) => `${iso(60 * i)},60,${late(i)}`);
  await expect(read(two)).rejects.toThrow(/:402: "b" has values too.*--sum/);
  expect((await read(two, { sum: true })).rates.slice(-3)).toEqual([1, 2, 2]);
});

test("a numbered detector whose rows begin far down the file is another series", async () => {
  const content = table("time,detector,count", 800, (i) => `${iso(60 * (i % 400))},${i < 400 ? 7 : 8},60`);
  await expect(read(content)).rejects.toThrow('2 series, "7", "8"');
});

test("a log's status codes and sizes are never taken for its load", async () => {
  const log = (header) => table(header, 12, (i) => `${iso([0, 0, 0, 1, 2, 2][i % 6] + (i < 6 ? 0 : 3))},GET,200`);
  expect((await read(log("time,method,status"))).rates).toEqual([3, 1, 2, 3, 1, 2]);
  await expect(read(log(""))).rejects.toThrow("--unit event");
  const azure = "app,func,end_timestamp,duration\n7a,e3,0.079,0.078\n7a,e3,0.5,0.1\n7b,e4,2.2,1.5\n";
  expect((await read(azure)).rates).toEqual([2, 0, 1]);
  expect((await read("arrival_time\n0.1\n0.5\n2.2\n")).rates).toEqual([2, 0, 1]);
  const readings = table("time,host,bytes", 8, (i) => `${iso(60 * (i >> 1))},${"ab"[i % 2]},${i}`);
  await expect(read(readings)).rejects.toThrow("--column");
});

test("times of day run on past midnight", async () => {
  expect((await read("time,count\n23:58,1\n23:59,1\n00:00,1\n")).times).toEqual([86280, 86340, 86400]);
});

test("a counter is known by Grafana's legend, and otherwise remarked on", async () => {
  const counter = (name) => table(`Time,${name}`, 60, (i) => `${iso(60 * i)},${5000 + 120 * i}`);
  expect(new Set((await read(counter('"{__name__=""hits_total"", job=""a""}"'))).rates)).toEqual(new Set([2]));
  expect((await read(counter("web"))).said).toContain("--unit total");
});

test.for([
  ["time,count\n0 days 07:00:00,5\n0 days 07:01:00,6\n", ':2: "0 days 07:00:00" is not a time in a known form'],
  ["t\tKfz\n0\t1.200\n60\t800\n", "--decimal"],
  ["time;count\n0700;4.500\n0715;103.500\n", "--decimal"],
  ["Zeit;Kfz\n13.03.2024;1.200\n14.03.2024;1.800\n", "--decimal"],
])("an export that would be misread is refused: %#", async ([content, problem]) => {
  await expect(read(content)).rejects.toThrow(problem);
});
