import { EXACT, Meter } from "../../../src/analysis/backtest/meter.ts";
import { SimulatedTarget } from "../../../src/analysis/backtest/simulated-target.ts";
import { configSchema } from "../../../src/config/config.ts";
import { knowledgeOf } from "../../../src/core/knowledge.ts";
import { step } from "../../../src/core/step.ts";
import { emptyKnowledge } from "../../support/knowledge.js";

export const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
/** A Monday, at midnight in UTC. */
export const MONDAY = Date.UTC(2024, 0, 1) / 1000;

/** The step for one target `app` that names no policy, with an objective of 99 % within 1 s on 1 to 32 replicas. */
export function controller({ app = {}, interval = 2, window, table, start = MONDAY } = {}) {
  const target = { name: "app", slo: { latency: 1 }, replicas: { min: 1, max: 32 }, ...app };
  const settings = { ...configSchema("/").parse({ interval, window, targets: [target] }), replay: true };
  const knowledge = emptyKnowledge(table);
  const self = {
    settings,
    knowledge,
    known: knowledgeOf(knowledge, "app"),
    time: start,
    decide(seen) {
      self.time += interval;
      const observation = { time: self.time, elapsed: interval, targets: new Map([["app", seen]]) };
      return step(settings, knowledge, observation).decision.targets.get("app");
    },
  };
  return self;
}

/**
 * The controller on a simulated function that takes 0.1 s a request and starts in 10 s. `run` returns what happened in
 * its seconds, and `tell` changes what the monitor reports. `replace` swaps the function, as a new version would.
 */
export function cluster({ plant = {}, load, initial = 1, metering = EXACT, tell = (seen) => seen, ...rest }) {
  const control = controller(rest);
  const { interval, targets } = control.settings;
  const [{ routing, concurrency, slo, replicas }] = targets;
  let simulated, meter, ticks;
  function replace(changes, count = simulated.replicas) {
    simulated = new SimulatedTarget({
      service: {
        routing,
        concurrency,
        serviceTime: 0.1,
        spread: 1,
        startup: 10,
        timeout: 30 * slo.latency,
        ...changes,
      },
      load,
      seed: 1,
      latency: slo.latency,
      replicas: { initial: count, max: Math.min(replicas.max, 100) },
    });
    meter = new Meter(simulated, interval, metering);
    ticks = 0;
  }
  function tick() {
    const end = ++ticks * interval;
    for (; meter.due <= end; meter.sample()) simulated.advance(meter.due);
    simulated.advance(end);
    const decision = control.decide(tell(meter.read()));
    simulated.scale(decision.replicas);
    return decision;
  }
  function run(seconds) {
    const [before, paid] = [simulated.counters(), simulated.replicaSeconds];
    const decisions = Array.from({ length: Math.round(seconds / interval) }, tick);
    const after = simulated.counters();
    return {
      decisions,
      last: decisions.at(-1),
      lateShare: (after.late - before.late) / (after.completed - before.completed),
      meanReplicas: (simulated.replicaSeconds - paid) / seconds,
      changes: decisions.filter((decision) => decision.replicas !== decision.previous).length,
    };
  }
  replace(plant, initial);
  return Object.assign(control, { run, replace });
}

/** Runs a controller on figures that are made up: `seen` gets the replicas, which serve at once, and the time. */
export function drive(control, seconds, seen, initial = 1) {
  const { interval } = control.settings;
  return Array.from({ length: Math.round(seconds / interval) }, () => {
    const replicas = control.known.recent.decided ?? initial;
    return control.decide({ replicas, ready: replicas, ...seen(replicas, control.time) });
  });
}

/** The means of a load that is split at random among replicas with exponential service, against an objective of 1 s. */
export function queues(rate, replicas, serviceTime = 0.1) {
  const throughput = Math.min(rate, replicas / serviceTime);
  const meanLatency = serviceTime / Math.max(0.01, 1 - (rate * serviceTime) / replicas);
  return { rate, throughput, serviceTime, meanLatency, lateShare: Math.exp(-1 / meanLatency) };
}
