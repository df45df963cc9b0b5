// Incidents that the judge's scenarios lack, one for each part of the policy that only such an incident needs.
import { exponential, HOUR, lognormal, simulate } from "./judge/scenario-plant.mjs";
import { simulateQueue } from "./queue-plant.mjs";
import { mean } from "./support.mjs";

const between = (time, from, to) => time >= from && time < to;

/** Most are scored from five minutes after an incident at 20 minutes. */
const web = { seconds: 0.75 * HOUR, from: 1500, objective: 1, rate: () => 20, work: exponential(0.1), initial: 4 };
const slowDependency = { ...web, wait: (_, time) => (between(time, 900, 1400) ? 1.2 : 0) };

/** `interval` is the daemon's, and `tell` changes what its monitor reports. The rest is the plant. */
export const INCIDENTS = {
  "a pool's dependency is slow for a minute": {
    ...web,
    part: "undoing a change that passed",
    objective: 2.5,
    slots: 8,
    initial: 1,
    work: (next, time) => lognormal(between(time, 1200, 1260) ? 1.5 : 0.2, 0.3)(next),
    rate: () => 25,
  },
  "a burst of 30 s queues on a pool": {
    ...web,
    part: "leaving backlogs out",
    objective: 2.5,
    slots: 4,
    initial: 2,
    work: lognormal(0.3, 0.3),
    rate: (time) => (between(time, 1200, 1230) ? 100 : 15),
  },
  "eight minutes of late calls leave a debt": { ...slowDependency, part: "the limit on what a debt buys" },
  "a dependency is slow for eight minutes": { ...slowDependency, part: "holding back suspect points" },
  "one call in five is slow for ten minutes": {
    ...web,
    part: "forgetting an episode that passed",
    wait: (next, time) => (between(time, 800, 1400) && next() < 0.2 ? 3 : 0),
  },
  "one replica of a pool is just too few": {
    ...web,
    part: "learning from a failed trial",
    seconds: HOUR,
    from: 0,
    objective: 2.5,
    slots: 4,
    initial: 2,
    work: lognormal(0.3, 0.3),
    rate: () => 15,
  },
  "a queue is sent 2,000 messages at once": {
    ...web,
    part: "the floor for a queue's backlog",
    from: 1200,
    objective: 60,
    published: (time) => (time === 1200 ? 2000 : 6),
    work: 0.3,
  },
  "a slow board is replaced": {
    ...web,
    part: "fading what is contradicted",
    seconds: 4800,
    from: 2700,
    work: (next, time, { index }) => exponential(time < 2400 && index === 1 ? 0.2 : 0.1)(next),
  },
  "one call in twenty always fails": {
    ...web,
    part: "excusing what no count saves",
    seconds: 4 * HOUR,
    from: 2 * HOUR,
    fails: (next) => next() < 0.05,
  },
  "calls come in batches": {
    ...web,
    part: "the floor for batches",
    initial: 1,
    objective: 2.5,
    rate: (time) => (time % 30 === 0 ? 20 : 0),
    work: lognormal(0.4, 0.1),
  },
  "a counter's reset makes a reading low every five minutes": {
    ...web,
    part: "confirming a fall",
    interval: 15,
    rate: () => 80,
    initial: 12,
    tell: (seen, time) => (time % 300 === 0 ? { ...seen, rate: 8, throughput: 8 } : seen),
  },
};

/** The late share and the mean replicas under the library's `step`, with no history. */
export function outcomeOf({ createKnowledge, createSettings, step }, incident, seed) {
  const { objective, initial, interval = 5, tell = (seen) => seen } = incident;
  const routing = incident.published && "shared-queue";
  const targets = [{ name: "app", slo: { latency: objective }, replicas: { max: 20 }, routing }];
  const settings = createSettings({ interval, targets });
  const knowledge = createKnowledge();
  function decide(time, seen) {
    if (time % interval !== 0) return seen.replicas;
    return step(settings, knowledge, { time, targets: { app: tell(seen, time) } }).targets.app.replicas;
  }
  return (incident.published ? simulateQueue : simulate)(incident, decide, initial, seed);
}

/** The same in the mean of three seeds. */
export function meanOutcomeOf(library, incident) {
  const outcomes = [1, 2, 3].map((seed) => outcomeOf(library, incident, seed));
  const meanOf = (figure) => mean(outcomes.map((outcome) => outcome[figure]));
  return { lateShare: meanOf("lateShare"), replicas: meanOf("replicas") };
}
