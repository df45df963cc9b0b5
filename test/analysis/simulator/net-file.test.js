import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { execa } from "execa";
import { expect, test } from "vitest";
import { openNetFile } from "../../../src/analysis/simulator/net-file.ts";
import { scratch, scratchFile } from "../../support/files.js";
import { needProgram } from "../../support/needs.js";
import { expectNear, refusal, report, simulate } from "./support.js";

const QUEUE = `parameters: { rate: 1, work: 500ms }
places:
  Server: { service: { mean: $work } }
transitions:
  Arrive: { delay: { rate: $rate }, outputs: Server }
  Leave: { inputs: Server }
`;
const net = (text) => scratchFile("net.yml", text);

test("parameters are set by --set, by a flag of their name and by a sweep", async () => {
  const file = net(QUEUE);
  const common = "--instances 2 --tokens 1 --arrivals poisson --service-rate 3 --requests 100000 --seed 1";
  expectNear((await report(`${common} --rate 2 --set work=250ms`, file)).responseTime, 0.5, 0.05);
  const { points } = await report("--requests 100000 --sweep work=0.2,0.5", file);
  expectNear(points[0].responseTime, 0.25, 0.05);
  expectNear(points[1].responseTime, 1, 0.05);
});

test("an arc and a marking take their place's colour, but an inhibitor counts all", async () => {
  const text = `${QUEUE.replace("places:", "places:\n  Free: { colour: resource, tokens: 3 }")}  Use: { inputs: Free, inhibitors: [{ place: Free, weight: 2 }] }`;
  const { places, transitions } = await openNetFile(net(text)).netAt({});
  expect(places[0].tokens).toEqual({ resource: 3 });
  expect(transitions[2].inputs).toEqual([{ place: "Free", colour: "resource" }]);
  expect(transitions[2].inhibitors).toEqual([{ place: "Free", weight: 2 }]);
});

test("a trace is found beside its net, and sets the run's length", async () => {
  const directory = scratch({
    "net.yml": QUEUE.replace("{ rate: $rate }", "{ type: deterministic, rate: 1 }, speed: { trace: load.csv }"),
    "load.csv": "time,requests\n1767600000,60\n1767600060,30\n1767600120,0\n",
  });
  const { seconds, requests } = await report("--set work=1ms", join(directory, "net.yml"));
  expect(seconds).toBeCloseTo(180);
  expectNear(requests, 90);
});

test.for([
  ["inputs: Server", "inputs: Sever", ':6:3: transitions.Leave: unknown place "Sever"; did you mean "Server"?'],
  ["inputs: Server", "inputs: ", "expected a place's name"],
  ["{ mean: $work }", "5", "expected a time such as"],
  ["rate: 1,", "rate: -1,", ":5:22: transitions.Arrive.delay.rate: a rate must be above zero"],
  ["$work", "$wrok", ':3:24: places.Server.service.mean: unknown parameter "$wrok"; did you mean "$work"?'],
  ["mean: $work", "mean: 1, rate: 1", ":3:13: places.Server.service: give either `mean` or `rate`"],
  ["mean: $work", "type: erlang, mean: 1", "erlang needs `phases`"],
  ["mean: $work", "mean: 1, cv: 2", "belongs to `type: lognormal`"],
  ["service: { mean: $work }", "servers: 2", "needs a `service` time"],
  ["{ service", "{ tokens: -1, service", ":3:3: places.Server: tokens must be"],
  ["inputs: Server", "input: Server", ":6:12: transitions.Leave.input: unknown key"],
  ["inputs: Server", "inputs: { place: Server, colour: resource }", "never holds the colour"],
  ["parameters", "version: 2\nparameters", ":1:1: version: this fuzzyscale reads version 1 only"],
  ["rate: 1,", "rate: 1, seed: 2,", "--seed is a setting of the run"],
  ["places:", "instances: Nope\nplaces:", ':2:1: instances: "Nope" is not an fcfs or ps place'],
])("%s as %s is refused with its line", async ([before, after, message]) => {
  const file = net(QUEUE.replace(before, () => after));
  await expect((async () => openNetFile(file).netAt({}))()).rejects.toThrow(message);
});

test("an endless loop is named with its line", async () => {
  const file = net("places:\n  A: { tokens: 1 }\ntransitions:\n  Spin: { inputs: A, outputs: A }\n");
  expect(await refusal("", file)).toContain(`${file}:4:3: transitions.Spin: it is part of an endless loop`);
});

test("the point of a sweep that grows without bound names itself", async () => {
  const text = `${QUEUE.replace("places:", "places:\n  Heap: { colour: resource }")}  Pile: { delay: { mean: $work }, outputs: { place: Heap, weight: 1000 } }`;
  const file = net(text);
  expect(await refusal("--requests 100 --sweep work=0.5,0.001", file)).toContain(
    `at work=0.001: ${file}:3:3: places.Heap: it grows without bound`,
  );
});

const ODD = String.raw`=1+1, "a" <b>&amp; \N`;
const oddNet = () => net(QUEUE.replaceAll("Server", () => `'${ODD}'`));

test("a place's name stays text in CSV", async () => {
  const { stdout } = await simulate("--requests 100 --csv", oddNet(), "--places");
  expect(parse(stdout, { columns: true }).map(({ place }) => place)).toEqual([`'${ODD}`]);
});

test("Graphviz draws the nets, with their names as written", async (context) => {
  const dot = needProgram(context, "dot");
  const draw = async (...args) => {
    const { stdout, stderr } = await execa(dot, ["-Tsvg"], { input: (await simulate("--dot", ...args)).stdout });
    expect(stderr).toBe("");
    return stdout;
  };
  expect(await draw(oddNet())).toContain(String.raw`=1+1, &quot;a&quot; &lt;b&gt;&amp;amp; \N`);
  expect(await draw("cls")).toContain("MaxReq5");
  expect(await draw("mbs", "--instances", "2")).toContain("Standby2");
});

test.for(readdirSync("examples/nets"))("the example %s is stable", async (name) => {
  expect(await report("--duration 30m", join("examples/nets", name))).toMatchObject({ stable: true });
});

test("the net in the manual is the M/M/2 queue", async () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync("docs/simulator.md", "utf8"));
  expectNear((await report("--requests 200000", net(yaml))).responseTime, 0.6);
});
