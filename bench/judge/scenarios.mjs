// Functions and callers as people report them, each under default settings. From the project's root:
//   node bench/judge/scenarios.mjs [--only REGEX] [--seeds 1,2,3] [--trace SECONDS]
import { parseArgs } from "node:util";
import { exponential, HOUR, judgeScenarios, lognormal } from "./scenario-plant.mjs";

const web = { seconds: 4 * HOUR, from: HOUR / 2, objective: 1, rate: () => 30, work: exponential(0.1), initial: 6 };
const fresh = { historyDays: 0, seconds: 2 * HOUR, from: 600, to: 2400 };
const capped = {
  ...web,
  objective: 5,
  slots: 5,
  refuses: true,
  rate: () => 10,
  work: lognormal(2, 0.1),
  initial: 1,
  least: 5,
};
const swaying = (t) => 30 + 20 * Math.sin(t / 600);
const between = (t, from, to) => t >= from && t < to;

const scenarios = {
  plain: web,

  // An async handler, with `concurrency` unset, in its first half hour. One replica is enough.
  "async-and-new": {
    ...web,
    ...fresh,
    objective: 2.5,
    slots: 100,
    rate: () => 25,
    work: lognormal(0.2, 0.1),
    initial: 1,
  },
  "async-and-slow": { ...web, objective: 5, slots: 50, rate: () => 20, work: lognormal(2, 0.2), initial: 1 },

  // openfaas/faas issue 1725, of-watchdog issue 70: past max_inflight comes a quick 429, which lowers the mean latency.
  refusing: capped,
  "refusing-with-concurrency-set": { ...capped, config: { concurrency: 5 } },
  "refusing-one-at-a-time": {
    ...web,
    objective: 2.5,
    refuses: true,
    rate: () => 4,
    work: lognormal(0.5, 0.3),
    initial: 1,
    least: 4,
  },

  // openfaas/faas issue 1196: the gateway's histogram ends at 10 s, and has no bound at 2 s or 450 ms.
  "objective-above-the-buckets": {
    ...web,
    seconds: 8 * HOUR,
    from: HOUR,
    objective: 60,
    rate: () => 0.1,
    work: lognormal(15, 0.2),
    initial: 3,
  },
  "objective-between-buckets": { ...web, objective: 2, rate: () => 2, work: lognormal(1.2, 0.1), initial: 4 },
  "async-between-buckets": {
    ...web,
    objective: 0.45,
    slots: 100,
    rate: () => 10,
    work: lognormal(0.28, 0.1),
    initial: 2,
  },

  // kedacore/keda issue 5166: a release fails every call at once for 20 minutes. Scored from its rollback.
  "after-a-failing-release": {
    ...web,
    seconds: 2 * HOUR,
    from: HOUR + 1200,
    to: HOUR + 2100,
    fails: (_, t) => between(t, HOUR, HOUR + 1200),
  },
  "errors-that-no-count-removes": {
    ...web,
    ...fresh,
    to: undefined,
    seconds: 6 * HOUR,
    floor: 0.03,
    objective: 2.5,
    slots: 100,
    rate: () => 10,
    work: lognormal(0.1, 0.2),
    fails: (next) => next() < 0.03,
    initial: 1,
  },
  // A dependency adds 1.2 s for two minutes. Scored from five minutes after.
  "after-a-slow-dependency": {
    ...web,
    ...fresh,
    from: 1620,
    to: 2520,
    slots: 100,
    rate: () => 10,
    work: lognormal(0.1, 0.2),
    wait: (_, t) => (between(t, 1200, 1320) ? 1.2 : 0),
    initial: 1,
  },

  // knative/serving issue 1409: a few very slow calls hold up the rest.
  "heavy-tail": {
    ...web,
    seconds: 12 * HOUR,
    rate: () => 20,
    objective: 2.5,
    work: lognormal(0.1, 3),
    max: 32,
    least: 10,
  },
  // kubernetes issue 120841: a new replica is ready, but five times slower until it has warmed up for three minutes.
  "slow-warm-up": {
    ...web,
    rate: swaying,
    work: (next, t, { readyAt }) => exponential(0.1)(next) * (1 + 4 * Math.max(0, 1 - (t - readyAt) / 180)),
    least: 6,
  },
  // openfaas/faas issue 620: the queue worker sends one call at a time, so more replicas do nothing.
  "one-waiting-caller": {
    ...web,
    objective: 5,
    rate: undefined,
    callers: () => 1,
    history: () => 0.5,
    work: lognormal(2, 0.2),
    initial: 1,
  },

  // These hold today, and must go on holding.
  "hourly-job": {
    ...web,
    seconds: 8 * HOUR,
    historyDays: 8,
    rate: (t) => (t % HOUR < 120 ? 60 : 1),
    history: (t) => ((t + 1e3 * HOUR) % HOUR < 120 ? 60 : 1),
    initial: 1,
    least: 7,
  },
  "a-call-a-minute": {
    ...web,
    seconds: 24 * HOUR,
    rate: () => 1 / 60,
    work: lognormal(0.3, 0.5),
    objective: 2.5,
    initial: 1,
  },
  "slower-release": {
    ...web,
    objective: 2.5,
    from: HOUR,
    rate: () => 20,
    work: (next, t) => exponential(t < HOUR ? 0.1 : 0.3)(next),
    initial: 3,
    least: 7,
  },
};

await judgeScenarios(
  scenarios,
  parseArgs({ options: { only: { type: "string" }, seeds: { type: "string" }, trace: { type: "string" } } }).values,
);
