import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { POLICY_NAMES } from "../../../src/core/settings.ts";
import { fuzzyscale } from "../../support/cli.js";
import { scratch, scratchFile } from "../../support/files.js";
import { messagesUnder, prometheusHolding } from "../../support/prometheus.js";
import { onPhone } from "./phone.js";
import { csvOf, traceOf, WAVES } from "./support.js";

const SERVICE = ["--service-time", "500ms", "--spread", "0.5", "--objective", "3s", "--replicas", "1:12"];
const traceFlag = (rates, name = "load.csv") => ["--trace", scratchFile(name, csvOf(traceOf(rates)))];

async function backtest(...args) {
  const { stdout, stderr, exitCode } = await fuzzyscale(["backtest", ...args]);
  expect(exitCode, stderr).toBe(0);
  return args.includes("--json") ? JSON.parse(stdout) : stdout;
}

test("a trace alone runs every policy, says what it assumed, and gives a page that fits a phone", async (context) => {
  const out = scratch();
  const text = await backtest(...traceFlag(WAVES.slice(26, 34), "<b>&.csv"), "--out", out);
  for (const policy of POLICY_NAMES) expect(text).toMatch(new RegExp(`^${policy}\\S* +(yes|no) `, "m"));
  expect(text).toMatch(/^Assumed .*--service-time 800ms --objective 8s --replicas 1:16/m);
  expect(text).toMatch(/needs \d+ replicas \(3 nodes\) at its peak/);
  const page = readFileSync(join(out, "report.html"), "utf8");
  expect(page).toContain("<svg");
  expect(page).not.toMatch(/<b>|<script|src=|href=|NaN|undefined/);
  expect(readFileSync(join(out, "policies.csv"), "utf8")).toMatch(
    /^policy,peerTarget,minimum,.*\nhpa:cpu,0.8,1,false,/s,
  );
  expect(readFileSync(join(out, "series.csv"), "utf8")).toMatch(/^policy,time,rate,demand,replicas/);
  expect(await onPhone(context, page)).toEqual({ overflow: 0, costsShown: [true] });
});

test("a tuned setting, put in a config, gives the tuned result", async () => {
  const trace = traceFlag(WAVES.map((rate) => rate / 2));
  const { policies, plan } = await backtest(...trace, ...SERVICE, "--policy", "hpa:rate,fixed", "--tune", "--json");
  const [tuned, fixed] = policies;
  expect(tuned).toMatchObject({ policy: "hpa:rate", tuned: true, holds: true });
  expect(fixed).toMatchObject({ tuned: true, holds: true, replicaHours: plan.fixed.replicas });
  expect(tuned.replicaHours).toBeLessThan(fixed.replicaHours);

  const target = {
    policy: "hpa",
    slo: { latency: 3 },
    replicas: { min: tuned.settings["replicas.min"], max: 12 },
    hpa: { metric: "rate", target: tuned.settings["hpa.target"] },
  };
  const targets = [
    { ...target, name: "other", slo: { latency: 1 } },
    { ...target, name: "app" },
  ];
  const config = ["--config", scratchFile("c.yml", JSON.stringify({ targets })), "--target", "app"];
  const again = await backtest(...trace, ...config, ...SERVICE.slice(0, 4), "--policy", "hpa", "--json");
  expect(again.policies).toEqual([{ ...tuned, tuned: false }]);
});

test("on bursts from idle it blames the start-up, and names the least minimum that holds", async () => {
  const spikes = Array.from({ length: 120 }, (_, minute) => (minute % 15 === 7 ? 5 : 0));
  const flags = [...traceFlag(spikes), ...SERVICE, "--policy", "hpa"];
  const text = await backtest(...flags);
  expect(text).toContain("quicker than the start-up of 10 s");
  const least = Number(/^hpa:cpu +no .* min (\d+), at cost/m.exec(text)[1]);
  const holdsWith = async (min) => (await backtest(...flags, "--replicas", `${min}:12`, "--json")).policies[0].holds;
  expect(await Promise.all([least - 1, least].map(holdsWith))).toEqual([false, true]);
});

test("a policy that holds on the stated minimum leaves no obstacle, and a thin or gapped trace is pointed out", async () => {
  // The one burst is too sudden to scale for, but so short that the queue it leaves is served in time.
  const rows = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20].map(
    (step) => `${10 * step},${step < 5 ? 0.5 : step === 5 ? 8 : 4}\n`,
  );
  const trace = ["--trace", scratchFile("load.csv", `time,rate\n${rows.join("")}`), "--from", "start"];
  const service = ["--service-time", "500ms", "--spread", "0", "--objective", "50s", "--replicas", "1:12"];
  const text = await backtest(...trace, ...service, "--policy", "kpa,fixed");
  expect(text).toMatch(/^kpa:concurrency +yes /m);
  expect(text).not.toMatch(/Nothing can hold|Scaling alone/);
  expect(text).toMatch(/^Gaps +100 s \(47.6 %\)/m);
  expect(text).toContain("About 705 requests are too few");
});

test.for([
  [["--objective", "600ms"], /the service time alone makes 2\d(\.\d)? % of the requests/],
  [["--failures", "0.05"], /^why late +refused +failed +slow\nhpa:cpu +0 % +[45][\d.]* %.*Mend the failures/ms],
  [["--replicas", "1:3"], /the maximum of 3 replicas misses it .* The peak needs [67]\./],
])("with %j it says why nothing holds", async ([flags, reason]) => {
  expect(await backtest(...traceFlag(WAVES), ...SERVICE, ...flags, "--policy", "hpa", "--tune")).toMatch(reason);
});

test("it replays the load in a real Prometheus, scaled, as the config's monitor would show it", async (context) => {
  const start = 60 * Math.floor(Date.now() / 60_000) - 6 * 3600;
  const prometheus = await prometheusHolding(context, messagesUnder([traceOf(WAVES, 60, start)]));
  const app = {
    name: "app",
    policy: "fuzzy",
    slo: { latency: 3 },
    replicas: { max: 8 },
    metrics: { preset: "traffic" },
  };
  const config = { monitor: { type: "prometheus", url: prometheus.url }, targets: [app] };
  const at = (seconds) => `${new Date((start + seconds) * 1000).toISOString().slice(0, 19)}Z`;
  const { load, metrics, policies } = await backtest(
    ...["--config", scratchFile("c.yml", JSON.stringify(config)), "--from", at(1800), "--to", at(5400)],
    ...["--history", "20m", "--scale", "0.5", "--policy", "fuzzy", "--json"],
  );
  expect(load).toMatchObject({ source: "app", start: start + 1800, duration: 3600, history: 1200, scale: 0.5 });
  expect(load.meanRate).toBeCloseTo(3, 1);
  expect(metrics).toMatchObject({ averaging: 20, hasServiceTime: true });
  expect(policies[0].requests / 3600).toBeCloseTo(3, 0);
});

test("bad input is refused with its cause, and leaves stdout empty", async () => {
  const trace = traceFlag(WAVES);
  const cases = [
    [[], "give --trace FILE"],
    [[...trace, "--policy", "kpa:cpu"], 'unknown policy "kpa:cpu"'],
    [[...trace, "--from", "2026-02-30"], "Expected a time such as"],
    [[...trace, "--from", "2031-01-01"], "the load runs from 2026-01-01T00:00Z to 2026-01-01T02:00Z"],
    [[...trace, "--objective", "5s", "--timeout", "1s"], "below the objective"],
    [[...trace, "--from", "10m", "--to", "20m"], "--from must lie before --to"],
    [[...trace, "--scale", "1e-6"], "fewer than 20 requests"],
    [[...trace, "--peak", "1e9"], "too much to simulate"],
  ];
  const results = await Promise.all(cases.map(([args]) => fuzzyscale(["backtest", ...args, "--json"])));
  expect(results).toMatchObject(
    cases.map(([, cause]) => ({ exitCode: 2, stdout: "", stderr: expect.stringContaining(cause) })),
  );
});

test("what is assumed, mistyped or left out is said before the run, on stderr", async () => {
  // The directory cannot be made, so the run never starts.
  const out = join(scratchFile("file", ""), "out");
  const flags = [...traceFlag([0.1, 0.1, 0.2, 0.2]), "--from", "start", "--policy", "hpa", "--out", out];
  const [bare, typo, slo] = await Promise.all(
    [[], ["--service-time", "50", "--objective", "600s"], ["--slo", "1s"]].map((more) =>
      fuzzyscale(["backtest", ...flags, ...more]),
    ),
  );
  expect(bare.stdout).toBe("");
  expect(bare.stderr).toMatch(/No --service-time given; assuming 1s \(.*No --objective given; assuming 10s \(/);
  expect(bare.stderr).toContain("only hpa:cpu of hpa; for the rest, add hpa:rate,hpa:backlog");
  expect(typo.stderr).toMatch(/^--service-time 50 means 50 seconds; did you mean 50ms\?\n.*only hpa:cpu/s);
  expect(typo.stderr).not.toMatch(/assuming|600ms/);
  expect(slo).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('did you mean "--objective"?') });
});

test("an assumed range has room for the peak, and only the text shows fixed at the count that holds", async () => {
  const flags = [...traceFlag([40, 40]), "--service-time", "80ms", "--objective", "450ms", "--policy", "fixed"];
  const [document, text] = await Promise.all([backtest(...flags, "--json"), backtest(...flags)]);
  const { replicas, plan, assumed, policies } = document;
  // Twice what the peak keeps busy is 7.
  expect(plan.peak.replicas).toBeGreaterThan(7);
  expect([replicas.max, assumed["--replicas"]]).toEqual([plan.peak.replicas, `1:${plan.peak.replicas}`]);
  expect(policies).toMatchObject([{ holds: false, settings: { "replicas.min": 1 } }]);
  expect(Object.keys(document).join(" ")).toBe(
    "load objective replicas plant metrics seed assumed learned policies plan obstacle seeds",
  );
  expect(text).toMatch(new RegExp(`^fixed +yes .* ${plan.fixed.replicas} replicas$`, "m"));
});

test("behind a queue nothing times out, and the report has the backlog and the wait", async () => {
  const flags = [...traceFlag([2, 2, 2, 2, 2, 40, 2, 2]), ...SERVICE, "--queue", "--policy", "predictive,hpa"];
  const [ours, hpa] = (await backtest(...flags, "--json")).policies;
  expect([ours.timeoutShare, hpa.timeoutShare]).toEqual([0, 0]);
  expect(ours.queue.peakBacklog).toBeGreaterThan(500);
  expect(ours.queue.meanWait).toBeCloseTo(ours.meanLatency - 0.5, 1);
  expect(ours.queue.meanWait).toBeLessThan(hpa.queue.meanWait);
  expect(await backtest(...flags)).toMatch(/^queue +peak backlog +mean wait\npredictive +\d+ +\d/m);
});

test("a verdict that another seed overturns says so, and a scaled load is named as scaled", async () => {
  // On one replica, 1 % are late on average.
  const load = [...traceFlag(Array(120).fill(0.31)), "--scale", "1.5"];
  const flags = [...load, "--service-time", "500ms", "--objective", "3s", "--replicas", "1:4", "--policy", "fixed"];
  const out = scratch();
  const text = await backtest(...flags, "--out", out);
  const [, seed] = /This depends on the seed: a fixed count of 1 .* but \w+ with --seed (\d+)/.exec(text);
  const other = await backtest(...flags, "--seed", seed);
  expect([text, other].filter((one) => one.includes("No autoscaler is needed"))).toHaveLength(1);
  expect(text).toMatch(/^Rate .*scaled to 1.5 times what was recorded/m);
  expect(readFileSync(join(out, "report.html"), "utf8")).toMatch(/<h1>.*scaled 1.5 times<.*depends on the seed/s);
});
