import { configSchema } from "../../src/config/config.ts";
import { knowledgeOf } from "../../src/core/knowledge.ts";
import { step } from "../../src/core/step.ts";
import { seededRandom } from "../../src/util/random.ts";
import { emptyKnowledge } from "../support/knowledge.js";

export const [MINUTE, HOUR] = [60, 3600];
const [TICK, STARTUP, TIMEOUT, OBJECTIVE] = [15, 10, 30, 0.5];

/**
 * The plant of the field reports, request by request and independent of the net: Poisson arrivals taken in turn by
 * replicas with exponential service of 100 ms that start in 10 s, and an objective of 95 % within 500 ms.
 * A test may set `room`, `slow` (every third replica takes so many times as long) and `time`, and call `scale`.
 */
export function site({ app = {}, replicas = 1, time = Date.UTC(2026, 0, 5) / 1000, seed = 1, config = {} } = {}) {
  const target = { name: "app", slo: { latency: OBJECTIVE, attainment: 0.95 }, replicas: { min: 1, max: 20 }, ...app };
  const settings = { ...configSchema("/").parse({ interval: TICK, targets: [target], ...config }), replay: true };
  const knowledge = emptyKnowledge();
  const random = seededRandom(seed);
  const exponential = (mean) => -mean * Math.log(random());
  const all = Array.from({ length: replicas }, () => ({ readyAt: 0, freeAt: 0 }));
  let [now, turn, running] = [0, 0, []];
  const serving = (at) => all.slice(0, self.room).filter(({ readyAt }) => readyAt <= at);

  function serve(rate) {
    let arrived = 0;
    for (let at = now + exponential(1 / rate); at < now + TICK; at += exponential(1 / rate), arrived++) {
      const ready = serving(at);
      const index = turn++ % ready.length;
      const work = exponential(index % 3 === 0 ? 0.1 * self.slow : 0.1);
      const begin = Math.max(at, ready[index]?.freeAt ?? Infinity);
      if (begin - at < TIMEOUT) ready[index].freeAt = begin + work;
      running.push(begin - at < TIMEOUT ? { at, end: begin + work, work } : { at, end: at + TIMEOUT });
    }
    now += TICK;
    const done = running.filter(({ end }) => end <= now);
    running = running.filter(({ end }) => end > now);
    const mean = (values) => (values.length > 0 ? values.reduce((a, b) => a + b) / values.length : null);
    return {
      rate: arrived / TICK,
      throughput: done.length / TICK,
      meanLatency: mean(done.map(({ at, end }) => end - at)),
      lateShare: mean(done.map(({ at, end }) => Number(end - at > OBJECTIVE))),
      serviceTime: mean(done.flatMap(({ work }) => work ?? [])),
      inFlight: running.length,
    };
  }

  const self = {
    time,
    room: Infinity,
    slow: 1,
    known: knowledgeOf(knowledge, "app"),
    scale(count) {
      all.length = Math.min(all.length, count);
      while (all.length < count) all.push({ readyAt: now + STARTUP, freeAt: 0 });
    },
    /** `tell` changes what the step is told of the target, and `nodes` is passed on. */
    run: (seconds, rate, { tell = (seen) => seen, nodes } = {}) =>
      Array.from({ length: seconds / TICK }, () => {
        const seen = tell({ ...serve(rate), replicas: all.length, ready: serving(now).length });
        self.time += TICK;
        const observation = { time: self.time, elapsed: TICK, targets: new Map([["app", seen]]), nodes };
        const decision = step(settings, knowledge, observation).decision.targets.get("app");
        self.scale(decision.replicas);
        return decision;
      }),
    counts: (...args) => self.run(...args).map((decision) => decision.replicas),
  };
  return self;
}

export const codesOf = (decisions) => [...new Set(decisions.flatMap(({ guards }) => guards.map(({ code }) => code)))];
export const withoutTraffic = ({ replicas, ready }) => ({ replicas, ready });
