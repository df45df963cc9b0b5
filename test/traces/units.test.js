import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { at, read } from "./support.js";

const START = at("2024-03-13T07:00:00Z");
const iso = (seconds) => new Date((START + seconds) * 1000).toISOString();
const table = (header, length, row) => [header, ...Array.from({ length }, (_, i) => row(i))].join("\n");
const fixture = (name) => readFileSync(new URL(`../fixtures/traces/${name}`, import.meta.url));
const closeTo = (rates) => rates.map((rate) => expect.closeTo(rate, 9));

test.for([
  ["rps.csv", 300],
  ["per-minute.csv", 300],
  ["lines.jsonl", 300],
  ["hhmm.csv", 900],
  ["two-digit-years.csv", 86400],
  ["windows-1252.csv", 300, { column: "Aufträge" }],
])("%s has a peak of 130 a second", async ([name, step, options]) => {
  expect(await read(fixture(name), options)).toMatchObject({ step, rates: [5, 115, 125, 130, 120, 110] });
});

const PER = {
  1: "rate|RPS|rps1m|requests_ps|Anfragen je Sekunde|QPS|tps|avg_rps|peakRps|Peak RPS per day|req/s|Req/Sec|Requests/second|requests per second|RequestsPerSecond|reqpersec|req_s|hits_sec|request_rate|Arrival Rate|load [1/s]|load (s⁻¹)|Hz|Throughput|Anfragen pro Sekunde|job:http_requests:rate5m|sum(irate(http_requests_total{path='/h'}[1m]))",
  60: "req/min|rpm|RPM (avg)|requests_per_minute|Calls a minute|Rate (per min.)|rate [1/min]|Throughput (rpm)|requêtes par minute|req / m|sum(rate(calls_total[5m])) * 60|60*rate(calls_total[5m])|increase(calls_total[1m])",
  300: "Flow (Veh/5 Minutes)|requests per 5min|sum(increase(http_requests_total[5m]))",
  3600: "vehicles_per_hour|veh/h|vph|Kfz/Std|Hourly rate|req/hr",
  86400: "requests/day|daily_visits",
  0.06: "sum(rate(calls_total[5m])) * 60 / 1000",
  0.001: "krps|kreq/s|req/ms",
  // The rows are ten minutes apart.
  600: "count|requests|generated|rate-limiter|GET /search|requests_10m|ops|maps|calls{path='/s'}|increase(calls_total[$__interval])",
};

test.for(Object.entries(PER).flatMap(([seconds, names]) => names.split("|").map((name) => [name, Number(seconds)])))(
  "a column named %s is per %d s",
  async ([name, seconds]) => {
    const { rates } = await read(table(`time,"${name}"`, 3, (i) => `${iso(600 * i)},${[20, 30, 10][i] * seconds}`));
    expect(rates).toEqual(closeTo([20, 30, 10]));
  },
);

const rows = (header, row) => table(header, 3, (i) => `${iso(300 * i)},${row([2, 3, 1][i])}`);

test.for([
  ["in a row of units", rows("time,load\nUTC,req/min", (n) => 60 * n)],
  ["nowhere but in a note", rows("Source,rate monitor\ntime,cars", (n) => 300 * n)],
  ["in a title", rows("Requests per minute\ntime,value", (n) => 60 * n)],
  ["in a column of units", rows("time,value,unit", (n) => `${60 * n},req/min`)],
  ["in the name of the metric", rows("time,metric,value", (n) => `rpm,${60 * n}`)],
  ["in the heading and the cells", rows("time,req/min", (n) => `${60 * n} req/min`)],
  ["in the cells", rows("time,web", (n) => `${3600 * n} calls/hour`)],
  ["and called a rate by a flag", rows("time,req/min", (n) => 60 * n), { unit: "rate" }],
  ["for each column of a sum", rows("time,a (req/s),b (req/min)", (n) => `${n / 2},${30 * n}`), { sum: true }],
  ["beside figures that describe it", rows("time,users,rps,p95_ms,errors,cpu %", (n) => `9,${n},250,1,40`)],
  ["among metrics that describe it", rows("time,metric,value", (n) => `rps,${n}\n${iso(0)},latency,9`)],
])("a rate that is stated %s is read", async ([, content, options]) => {
  expect((await read(content, options)).rates).toEqual([2, 3, 1]);
});

test("a rate per second is not taken for a column of seconds", async () => {
  expect(await read("requests per second,offset\n5,0\n6,10\n7,20\n")).toMatchObject({ step: 10, rates: [5, 6, 7] });
  expect((await read("cars,t/s\n50,0\n60,10\n70,20\n")).rates).toEqual([5, 6, 7]);
  expect((await read("requests per minute\n60\n120\n180\n", { step: 300 })).rates).toEqual([1, 2, 3]);
});

test("a total that never falls is a running one, or is asked about", async () => {
  const climb = (name, length) => table(`time,${name}`, length, (i) => `${iso(60 * i)},${120 * i}`);
  for (const content of [climb("Total Requests", 60), climb("cumulative", 9), climb("sum(calls_total)", 9)])
    expect(new Set((await read(content)).rates)).toEqual(new Set([2]));
  await expect(read(climb("Total Requests", 9))).rejects.toThrow("--unit total");
});

test.for([
  ["700 715 730 745 800", 7 * 3600, 900],
  ["0000 0100 0200", 0, 3600],
  ["2330 2345 0000 0015", 23.5 * 3600, 900],
  ["075800 075900 080000", 7 * 3600 + 58 * 60, 60],
  ["0 100 200 300", 0, 100],
  ["0 30 60 90", 0, 30],
])("the times %s begin at %i s, %i s apart", async ([times, start, step]) => {
  const trace = await read(`time,count\n${times.replaceAll(" ", ",1\n")},1`);
  expect(trace.times).toEqual(times.split(" ").map((_, i) => start + i * step));
});

test("a time of day without a colon joins its date", async () => {
  const { times } = await read("date,time,cars\n2024-03-13,700,1\n2024-03-13,715,2\n");
  expect(times).toEqual([START, START + 900]);
});

test.for([
  ["24-03-30 24-03-31 24-04-01", "2024-03-30"],
  ["24/03/01 24/03/02", "2024-03-01"],
  ["24.03.01 24.03.02", "2024-03-01"],
  ["23-03-24 24-03-24", "2024-03-23"],
  ["31/12/23 01/01/24", "2023-12-31"],
])("the days %s begin on %s", async ([days, first]) => {
  const trace = await read(`date,count\n${days.replaceAll(" ", ",1\n")},1`);
  expect([trace.times[0], trace.step]).toEqual([at(first), 86400]);
});

/** Each way in which a refusal says to go on. */
function adviceIn(message) {
  const flags = message.matchAll(/--(sum|unit (\w+)|step (\d+)([ms])|date-order ([\w-]+))/g);
  return Array.from(flags, ([, , unit, step, per, dateOrder]) =>
    unit ? { unit } : step ? { step: step * (per === "m" ? 60 : 1) } : dateOrder ? { dateOrder } : { sum: true },
  );
}

const each = (header, lines) => table(header, 3, (i) => lines.map((line) => `${iso(60 * i)},${line}`).join("\n"));

test.for([
  ["two parts", each("time,web,api", ["60,120"]), 1],
  ["successes and failures", each("time,ok,failed", ["170,10"]), 1],
  ["parts and a latency", each("time,web,api,latency", ["60,120,900"]), 1],
  ["series and their total", each("time,host,count", ["a,60", "b,120", "Total,180"]), 1],
  ["metrics by host", each("time,host,metric,value", ["a,calls,60", "b,calls,120", "a,errors,5", "a,bytes,9"]), 1],
  ["batches that are alike", each("time,count", ["60", "60", "60"]), 1],
  ["batches by path", each("time,path,count", ["/a,60", "/a,60", "/b,30", "/b,30"]), 1],
  ["parts and their total", each("time,Total Requests,2xx,5xx", ["180,170,10"]), 1],
  ["one rate in two units", each("time,rps,rpm", ["3,180"]), 0],
  ["a rate and a column called count", each("time,rps,count", ["3,7"]), 0],
  ["requests and a column called rate", each("time,http_requests,rate", ["180,0.99"]), 0],
  ["a mean and its samples", each("time,rps.mean,rps.count", ["3,60"]), 0],
  ["a load and its users", each("time,users,web requests,api requests", ["2,60,120"]), 0],
  ["a rate and a count", each("time,rps,Zeilen", ["3,180"]), 0],
  ["a mean and a maximum", each("time,avg rps,max rps", ["3,8"]), 0],
  ["a count and a part of it", each("time,Aufträge,errors", ["180,5"]), 0],
])("for %s, any advice that needs no name gives the load", async ([, content, count]) => {
  const advice = adviceIn((await read(content).catch((error) => error)).message);
  expect(advice).toHaveLength(count);
  for (const options of advice) expect((await read(content, options)).rates).toEqual([3, 3, 3]);
});

test.for([
  ["time,count\n1200,900\n1215,900\n", [{ step: 900 }, { step: 15 }], [43200, 1200]],
  [
    "24-03-13 07:00,1\n24-03-13 07:01,1\n",
    [{ dateOrder: "day-first" }, { dateOrder: "year-first" }],
    [at("2013-03-24T07:00Z"), START],
  ],
])("times in doubt are asked about, and each answer is followed: %#", async ([content, advice, starts]) => {
  expect(adviceIn((await read(content).catch((error) => error)).message)).toEqual(advice);
  for (const [i, options] of advice.entries()) expect((await read(content, options)).times[0]).toBe(starts[i]);
});

test("a query's nameless series is asked about, since it may be a rate or a count", async () => {
  const content = each('Time,"{job=""api""}"', ["180"]);
  const advice = adviceIn((await read(content).catch((error) => error)).message);
  const rates = await Promise.all(advice.map(async (options) => (await read(content, options)).rates[0]));
  expect(rates).toEqual([180, 3]);
});

test("rows that each count one request are all counted", async () => {
  expect((await read("time,value\n0,1\n0,1\n1,1\n3,1\n")).rates).toEqual([2, 1, 0, 1]);
});

test("exports that overlap count once, also in a sum", async () => {
  const content = each("time,host,count", ["a,60", "b,120"]);
  expect((await read(`${content}\n${content}`, { sum: true })).rates).toEqual([3, 3, 3]);
});

test("a series is picked by the label that the refusal shows", async () => {
  const content = each("time,host,path,count", ["a,/x,60", "a,/y,120", "b,/y,180"]);
  await expect(read(content)).rejects.toThrow('"a /y"');
  expect((await read(content, { series: "a /y" })).rates).toEqual([2, 2, 2]);
});
