// What load generators, monitoring services and data frames write.
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { at, read } from "./support.js";

const START = at("2024-03-13T07:00:00Z");
const iso = (seconds) => new Date((START + seconds) * 1000).toISOString();
const fixture = (name) => readFileSync(new URL(`../fixtures/traces/${name}`, import.meta.url));
const lines = (values) => values.map((value) => JSON.stringify(value)).join("\n");

test.for([
  ["k6.csv", {}, [6, 6, 6, 6]],
  ["k6.csv", { series: "http_reqs", sum: true, column: "metric_value" }, [6, 6, 6, 6]],
  ["k6.csv", { series: "http://app.invalid/b" }, [3, 3, 3, 3]],
  ["k6.json", {}, [1, 1, 1, 1]],
  ["locust.csv", {}, Array(12).fill(10)],
  ["locust.csv", { column: "Total Request Count" }, [11, 9, 11, 9, 11, 9, 11, 9, 11, 9, 11]],
])("%s with %j gives its requests", async ([name, options, rates]) => {
  expect(await read(fixture(name), options)).toMatchObject({ rates, step: 1 });
});

/** A load generator writes a request when it ends, so the times are not quite in order. */
const REQUESTS = [0.1, 0.7, 0.4, 3.2, 1.5, 3.9];
const log = (header, row) => [header, ...REQUESTS.flatMap(row)].join("\n");
const ms = (seconds) => 1000 * (START + seconds);
const point = (metric, time, value) => ({ metric, type: "Point", data: { time: iso(time), value, tags: null } });
const JMETER = "timeStamp,elapsed,label,responseCode,responseMessage,threadName,success,bytes,allThreads,URL,Latency";
const sample = (time) => `${ms(time)},31,Home,200,OK,Users 1-1,true,512,4,http://app.invalid/,30`;
const transaction = (time) =>
  `${ms(time)},35,Visit,200,"Number of samples in transaction : 1, number of failing samples : 0",Users 1-1,true,512,4,null,0`;

test.for([
  [
    "k6's CSV with dates",
    log("metric_name,timestamp,metric_value,status", (time) =>
      ["iterations,1", "data_sent,88", "http_req_duration,7", "http_reqs,1"].map(
        (metric) => `${metric.replace(",", `,${iso(time)},`)}.000000,200`,
      ),
    ),
  ],
  [
    "k6's JSON for gRPC",
    lines(REQUESTS.flatMap((time) => [point("vus", time, 9), point("grpc_req_duration", time, 12.5)])),
  ],
  ["JMeter's results", log(JMETER, sample)],
  ["JMeter's results with transactions", log(JMETER, (time) => [transaction(time), sample(time)])],
  ["JMeter's transactions alone", log(JMETER, transaction)],
  ["hey's CSV", log("response-time,DNS+dialup,DNS,status-code,offset", (time) => `0.02,0.001,0,200,${time}`)],
  [
    "vegeta's JSON",
    lines(
      REQUESTS.map((time, seq) => ({ seq, code: 200, timestamp: iso(time), latency: 9e6, bytes_in: 5, error: "" })),
    ),
  ],
  [
    "a server's JSON log",
    lines(REQUESTS.map((time) => ({ level: 30, time: ms(time), res: { statusCode: 200 }, tags: ["a"], msg: '"}' }))),
  ],
  ["a JSON list of times", JSON.stringify(REQUESTS.map(iso))],
])("the requests of %s are counted once each", async ([, content]) => {
  expect(await read(content)).toMatchObject({ rates: [3, 1, 0, 2], step: 1 });
});

test("a steady request a second from k6 is not taken for readings without values", async () => {
  const content = lines(Array.from({ length: 400 }, (_, second) => point("http_reqs", second, 1)));
  expect((await read(content)).rates).toEqual(Array(400).fill(1));
});

test("Locust's full history gives its total, or the path that is asked for", async () => {
  const rows = [0, 1, 2].flatMap((i) =>
    ["GET,/a,2.5", "POST,/b,1.5", ",Aggregated,4.0"].map((row) => `${START + i},${i},${row},0.5,N/A,${4 * i}`),
  );
  const content = ["Timestamp,User Count,Type,Name,Requests/s,Failures/s,50%,Total Request Count", ...rows].join("\n");
  expect((await read(content)).rates).toEqual([4, 4, 4]);
  expect((await read(content, { sum: true })).rates).toEqual([4, 4, 4]);
  expect((await read(content, { series: "/b" })).rates).toEqual([1.5, 1.5, 1.5]);
});

const RATES = [2, 3, 1];
const map = (make) => RATES.map((rate, i) => make(60 * i, 60 * rate, rate));
const [DATES, EPOCHS, COUNTS] = [map(iso), map(ms), map((_, count) => count)];
const records = map((time, count) => ({ time: iso(time), count }));
const range = (values) => ({ data: { result: [{ metric: { job: "a" }, values }] } });
const pairs = map((time, _, rate) => [START + time, `${rate}`]);

test.for([
  ["a list of objects", records],
  ["objects one after another", records.map((record) => JSON.stringify(record, null, 2)).join("\r\n")],
  ["a list inside a reply", { exported: iso(9000), total: 3, data: records }],
  ["nested values", map((time, _, rps) => ({ "@timestamp": iso(time), http: { rps, p99: 0.2 } }))],
  ["pairs", map((time, count) => [START + time, count])],
  ["rows under a header", [["time", "rps"], ...map((time, _, rate) => [iso(time), rate])]],
  ["a list for each column", { time: DATES, rps: RATES }],
  ["values by their times", Object.fromEntries(map((time, count) => [iso(time), count]))],
  ["pandas' columns", { time: { ...EPOCHS }, rps: { ...RATES } }],
  ["pandas' index of times", { rps: Object.fromEntries(map((time, _, rate) => [ms(time), rate])) }],
  ["several replies of Prometheus", lines([range(pairs.slice(0, 2)), range(pairs.slice(1))])],
  [
    "VictoriaMetrics' export",
    { metric: { __name__: "calls_total", shard: "7" }, values: [0, 120, 300, 360], timestamps: [...EPOCHS, ms(180)] },
  ],
  ["Graphite's series", [{ target: "web.rps", datapoints: map((time, _, rate) => [rate, START + time]) }]],
  [
    "InfluxDB's series",
    { results: [{ series: [{ name: "web", columns: ["time", "sum"], values: map((time, n) => [iso(time), n]) }] }] },
  ],
  [
    "Elasticsearch's buckets",
    { aggregations: { a: { buckets: map((time, n) => ({ key_as_string: iso(time), key: ms(time), doc_count: n })) } } },
  ],
  [
    "Grafana's data frame",
    [
      {
        schema: {
          meta: { executedQueryString: "Expr: sum(rate(calls_total[1m]))\nStep: 1m0s" },
          fields: [{ name: "Time" }, { name: "Value", labels: { code: "200" } }],
        },
        data: { values: [EPOCHS, RATES] },
      },
    ],
  ],
  [
    "CloudWatch's statistics",
    {
      Label: "RequestCount",
      Datapoints: map((time, Sum) => ({ Timestamp: iso(time), Average: 1, Sum, Unit: "Count" })).reverse(),
    },
  ],
  [
    "CloudWatch's metric data",
    {
      MetricDataResults: [
        { Id: "m1", Label: "Errors", Timestamps: DATES, Values: [1, 0, 1], StatusCode: "Complete" },
        { Id: "m2", Label: "Invocations", Timestamps: DATES, Values: COUNTS, StatusCode: "Complete" },
      ],
      Messages: [],
    },
  ],
  [
    "CloudWatch's CSV",
    `Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nFull label,Invocations,Duration\nLabel,Invocations,Duration\n${map(
      (time, count) => `2024/03/13 07:0${time / 60}:00,${count},212.5`,
    ).join("\n")}`,
  ],
])("%s is read with no flag", async ([, content]) => {
  const trace = await read(typeof content === "string" ? content : JSON.stringify(content));
  expect(trace).toMatchObject({ times: [START, START + 60, START + 120], rates: RATES });
});

test("JSON gives back its counts as lines and as a list, whatever its texts and across the stream's chunks", async () => {
  const note = fc.string({ unit: fc.constantFrom(...'"\\{}[],\nä'), maxLength: 200, size: "max" });
  await fc.assert(
    fc.asyncProperty(note, fc.constantFrom(3, 1500), fc.boolean(), async (text, length, isList) => {
      const all = Array.from({ length }, (_, i) => ({ note: `a${text}`, time: START + i, count: i % 7 }));
      expect((await read(isList ? JSON.stringify(all, null, 1) : lines(all))).rates).toEqual(
        all.map(({ count }) => count),
      );
    }),
    { numRuns: 12 },
  );
});

test.for([
  ["Type,Name,Request Count,Requests/s\nGET,/,500,8.3\n,Aggregated,500,8.3\n", "_stats_history.csv"],
  ["Label,# Samples,Average,Throughput\nHome,500,31,8.3\nTOTAL,500,31,8.3\n", "JMeter's summary"],
  ['<?xml version="1.0"?>\n<testResults version="1.2">', "save them as CSV"],
  [`${JMETER}\n${"1.71E+12,31,Home,200,OK,U,true,5,4,/,30\n".repeat(3)}`, ":2: a spreadsheet has rounded the times"],
  ['{"metrics":{"http_reqs":{"count":500,"rate":8.3},"vus":{"value":1}}}', "no load over time"],
  [JSON.stringify({ Datapoints: map((t) => ({ Timestamp: iso(t), Average: 1, Unit: "Count" })) }), "export the Sum"],
  ["path,hits,misses\n/a,50,7\n/b,20,9\n/c,90,1\n/d,10,4\n/e,60,2\n", "cannot tell the time column"],
  [`${lines(records)}\n{"time":"2024`, ":4: not valid JSON: it is cut short"],
  [JSON.stringify(records).slice(0, -1), "cut short"],
  [`${lines(records)}\n{"time":1,}`, ":4: the value that begins here is not valid JSON"],
  [`${lines(records)}\n{"time":"${iso(180)}","count":"many"}`, ':4: "many" is not a number'],
  ['{"a":'.repeat(100), "nested more than 64 deep"],
])("what holds no trace is refused with the cause: %#", async ([content, problem]) => {
  await expect(read(content)).rejects.toMatchObject({ exitCode: 2, message: expect.stringContaining(problem) });
});
