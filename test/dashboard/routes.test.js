import { expect, test } from "vitest";
import { setsOf } from "../../src/core/calibration.ts";
import { History } from "../../src/daemon/api/history.ts";
import { createQuestionQueue } from "../../src/daemon/api/targets.ts";
import { loadPlot, medianError, setsPlot, withGaps } from "../../src/dashboard/charts/plots.ts";
import { fakeCluster, runDaemon } from "../daemon/support.js";
import { scratch } from "../support/files.js";

function statusOf({ rate = 1, previous = 1, replicas = previous, guards = [], forecast } = {}) {
  const proposal = forecast ? { kind: "predictive", forecast } : { kind: "fixed" };
  const decision = {
    previous,
    replicas,
    proposal,
    traffic: { rate },
    guards: guards.map((code) => ({ code, after: replicas })),
  };
  return { decision, replicas: previous, ready: previous, budgetLeft: null, checked: [], reason: "" };
}

/** `rounds` are [time, what `statusOf` takes]. */
function historyOf(rounds, span = "recent") {
  const history = new History(5);
  for (const [time, status] of rounds) history.noteRound({ time, targets: { app: statusOf(status) } });
  return history.of("app", new URLSearchParams({ span }));
}

const everyFiveSeconds = (statuses) => statuses.map((status, round) => [5 * round, status]);

test("two days of rounds leave the last 360, a day of five-minute means, and 50 decisions", () => {
  const statuses = Array.from({ length: 2 * 17280 }, (_, round) => ({ rate: round, replicas: 2 + (round % 2) }));
  const [recent, day] = ["recent", "day"].map((span) => historyOf(everyFiveSeconds(statuses), span));
  expect(recent.series.rate).toEqual(statuses.slice(-360).map(({ rate }) => rate));
  expect(day.series.time).toHaveLength(288);
  expect([day.series.time[0], day.series.rate[0], day.series.lateShare[0]]).toEqual([86400, 17280 + 30, null]);
  expect(day.decisions).toHaveLength(50);
  expect(day.decisions[0].time).toBe(2 * 86400 - 5);
});

test("a clock that jumps either way leaves times that ascend, and no empty years", () => {
  expect(historyOf([[100], [105], [110], [103], [108]]).series.time).toEqual([100, 103, 108]);
  expect(historyOf([[100], [105], [1.8e9], [1.8e9 + 5]]).series.time).toEqual([1.8e9, 1.8e9 + 5]);
});

test("a change is listed once, though a dry run repeats it, and so is a guard that steps in", () => {
  const [up, refused] = [{ previous: 1, replicas: 3 }, { guards: ["predicted-violation"] }];
  const rounds = everyFiveSeconds([{}, up, up, up, { guards: ["recent-need"] }, refused, {}, refused, up]);
  expect(historyOf(rounds).decisions.map(({ time }) => time)).toEqual([40, 25, 5]);
  expect(historyOf(rounds).decisions[1].reason).toBe("keeping 1, as fewer are predicted to break the objective");
});

test("a forecast is drawn at the time that it was for, and no line crosses missing rounds", () => {
  const rounds = [0, 5, 10, 60].map((time) => [
    time,
    { rate: time, forecast: { lead: 10, low: time, high: time + 1 } },
  ]);
  const { x, lines } = loadPlot(withGaps(historyOf(rounds)), 5);
  expect(x).toEqual([0, 5, 10, 15, 60, 65, 70]);
  expect(lines[0].values).toEqual([0, 5, 10, null, 60, null, null]);
  expect(lines[1].lower).toEqual([null, null, 0, null, null, null, 60]);
});

test("of two rows that are only seconds apart, each has its own forecast", () => {
  const series = { time: [290, 300], rate: [1, 2], forecastLow: [1, 2], forecastHigh: [3, 4], forecastLead: [20, 20] };
  expect(loadPlot(series, 300).lines[1].lower).toEqual([1, 2]);
});

test("a question whose asker has gone is dropped, running or waiting, and holds no place", async () => {
  const enqueue = createQuestionQueue(new AbortController().signal);
  const begun = [];
  function* work(name, steps) {
    begun.push(name);
    for (let step = 0; step < steps; step++) yield;
    return name;
  }
  function ask(name, steps = 5000) {
    const asker = new AbortController();
    return { leave: () => asker.abort(), answer: enqueue(work(name, steps), asker.signal).catch((e) => e.name) };
  }
  const early = ["a", "b", "c", "d"].map((name) => ask(name));
  await expect(enqueue(work("fifth", 0), new AbortController().signal)).rejects.toMatchObject({ status: 429 });
  await expect.poll(() => begun).toEqual(["a"]);
  for (const { leave } of early) leave();
  expect(await ask("latest", 1).answer).toBe("latest");
  expect(await Promise.all(early.map(({ answer }) => answer))).toEqual(Array(4).fill("AbortError"));
  expect(begun).toEqual(["a", "latest"]);
});

test("the sets are drawn shifted and unshifted, with the load on them however far out it is", () => {
  const { x, lines } = setsPlot(setsOf({ median: 50, stddev: 10 }, -1), -1, 5000);
  const peakOf = ({ values }) => Math.round(x[values.indexOf(Math.max(...values))]);
  expect(lines.map(peakOf)).toEqual([20, 30, 40, 50, 60, 70, 5000]);
  expect(medianError({ predictedLatency: [1.1, null, 0.5, 1], measuredLatency: [1, 1, 1, 1] })).toBeCloseTo(0.1);
});

test("the daemon answers a what-if once it has a model, and says what is wrong with a bad one", async () => {
  const cluster = await fakeCluster({ latency: null });
  const daemon = await runDaemon(scratch(), cluster.config);
  const ask = async (path) => {
    const response = await daemon.get(`/targets/${path}`);
    return response.ok ? response.json() : `${response.status} ${await response.text()}`;
  };
  expect(await ask("app/what-if?rate=5&replicas=2")).toMatch(/^409 app has no model until/);
  cluster.latency = 0.1;
  await expect.poll(() => ask("app/what-if?rate=5&replicas=2")).toMatchObject({ holds: true, measured: false });
  expect(await ask("app/what-if?rate=1e6&replicas=100")).toMatchObject({ holds: false, meanLatency: null });
  expect(await ask("app/what-if?rate=1e6&replicas=10000")).toHaveProperty("holds");
  for (const query of ["replicas=2", "rate=&replicas=2", "rate=-1&replicas=2", "rate=Infinity&replicas=2"])
    expect(await ask(`app/what-if?${query}`)).toMatch(/^400 rate: expected/);
  for (const replicas of [0, 1.5, 10001])
    expect(await ask(`app/what-if?rate=1&replicas=${replicas}`)).toMatch(/^400 rep/);
  expect(await ask("app/history?span=year")).toMatch(/^400 span: expected recent or day/);
  expect(await ask("ap/history")).toMatch(/^404 unknown target "ap"; did you mean "app"/);
  expect(await ask("%zz/history")).toMatch(/^400/);
});
