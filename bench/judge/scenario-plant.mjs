// A request-by-request model of one function behind a gateway, for callers and faults that plant.mjs cannot express.
import { resolve } from "node:path";
import { gateway } from "./gateway.mjs";
import { random, sum } from "./plant.mjs";

const START = 1767571200,
  INTERVAL = 5,
  WINDOW = 20,
  LAG = 5;
export const HOUR = 3600;

export const exponential = (mean) => (next) => -mean * Math.log(next());
export function lognormal(mean, cv) {
  const variance = Math.log(1 + cv * cv);
  return (next) =>
    mean * Math.exp(Math.sqrt(-2 * variance * Math.log(next())) * Math.cos(2 * Math.PI * next()) - variance / 2);
}

/** Calls in order of time. */
class Calendar {
  calls = [];
  push(call) {
    const { calls } = this;
    let i = calls.push(call) - 1;
    for (; i && calls[(i - 1) >> 1].time > call.time; i = (i - 1) >> 1) calls[i] = calls[(i - 1) >> 1];
    calls[i] = call;
  }
  pop() {
    const { calls } = this,
      [first] = calls,
      last = calls.pop();
    let i = 0;
    for (let child = 1; child < calls.length; child = 2 * i + 1) {
      if (calls[child + 1]?.time < calls[child].time) child++;
      if (calls[child].time >= last.time) break;
      calls[i] = calls[child];
      i = child;
    }
    if (calls.length) calls[i] = last;
    return first;
  }
}

/**
 * Round-robin over the ready replicas, each with `slots` servers and a queue. `from` and `to` bound the scored seconds.
 *   rate(t)                    Poisson arrivals
 *   callers(t)                 callers that each wait for an answer before the next call
 *   work(next, t, replica)     service time
 *   wait(next, t)              further time that holds no slot, as on a dependency
 *   refuses                    a full replica answers 429 at once
 *   fails(next, t, replica)    a quick 500
 *   retries                    { times, after, patience }: another try after a failure, or after waiting `patience`
 *   down(t, replica)           it is not ready just now
 */
export function simulate(plant, decide, initial, seed) {
  const {
    seconds,
    objective,
    slots = 1,
    startup = 10,
    timeout = Math.max(30, 2 * objective),
    from = 0,
    to = seconds,
  } = plant;
  const arrivals = random(seed),
    next = random(seed + 99),
    calendar = new Calendar(),
    counters = gateway(seconds, objective);
  const [arrived, ended, inFlight] = [0, 0, 0].map(() => new Float64Array(seconds));
  const counts = [],
    replicas = [],
    calling = new Set();
  const add = (readyAt) =>
    replicas.push({ readyAt, index: replicas.length, served: 0, freeAt: new Float64Array(slots) });
  const readyAt = (t) => replicas.filter((replica) => replica.readyAt <= t && !plant.down?.(t, replica));
  let ready = [],
    turn = 0,
    total = 0,
    late = 0;

  function answer(time) {
    turn = (turn + 1) % (ready.length || 1);
    const replica = ready[turn],
      atOnce = time + 0.003;
    if (!replica || plant.fails?.(next, time, replica)) return [atOnce, "failed"];
    const { freeAt } = replica,
      slot = freeAt.indexOf(Math.min(...freeAt)),
      begin = Math.max(time, freeAt[slot]);
    if (plant.refuses && begin > time) return [atOnce, "refused"];
    if (begin - time >= timeout) return [time + timeout, "failed"];
    freeAt[slot] = begin + plant.work(next, begin, replica);
    replica.served++;
    return [freeAt[slot] + (plant.wait?.(next, begin) ?? 0), "served"];
  }
  function arrive({ time, tries, caller }) {
    const [end, outcome] = answer(time),
      hasFailed = outcome !== "served";
    arrived[Math.floor(time)]++;
    ended[Math.floor(end)]++;
    counters.record(end, end - time, outcome);
    if (time >= from && time < to) {
      total++;
      late += hasFailed || end - time > objective;
    }
    const { times = 0, after = 0, patience = Infinity } = plant.retries ?? {};
    if (tries < times && (hasFailed || end - time > patience))
      calendar.push({ time: Math.min(end, time + patience) + after * (0.5 + next()), tries: tries + 1, caller });
    else if (caller !== undefined) calendar.push({ time: end + 0.001, tries: 0, caller });
  }

  while (replicas.length < initial) add(-1e6);
  for (let second = 0; second < seconds; second++) {
    if (decide && second > 0 && second % INTERVAL === 0) {
      const end = Math.max(1, second - LAG),
        span = Math.min(end, WINDOW);
      const seen = {
        rate: sum(arrived, end, span) / span,
        ...counters.figures(end, span),
        inFlight: inFlight[end - 1],
      };
      const wanted = decide(second, { ...seen, replicas: replicas.length, ready: readyAt(second).length });
      while (replicas.length < wanted) add(second + startup);
      replicas.length = wanted;
    }
    ready = readyAt(second);
    const rate = plant.rate?.(second) ?? 0,
      callers = plant.callers?.(second) ?? 0;
    const gap = () => -Math.log(arrivals()) / rate;
    for (let time = second + gap(); time < second + 1; time += gap()) calendar.push({ time, tries: 0 });
    for (let caller = 0; caller < callers; caller++)
      if (!calling.has(caller)) {
        calling.add(caller);
        calendar.push({ time: second + arrivals(), tries: 0, caller });
      }
    while (calendar.calls[0]?.time < second + 1) {
      const call = calendar.pop();
      call.caller >= callers ? calling.delete(call.caller) : arrive(call);
    }
    inFlight[second] = (inFlight[second - 1] ?? 0) + arrived[second] - ended[second];
    counts.push(replicas.length);
  }
  const scored = counts.slice(from, to),
    changes = scored.filter((count, i) => i && count !== scored[i - 1]).length;
  return {
    lateShare: late / total,
    replicas: scored.reduce((a, b) => a + b) / scored.length,
    changesPerHour: (changes * HOUR) / scored.length,
  };
}

/** The product's step, with default settings, as a `decide` for `simulate`. */
function policyOf({ createKnowledge, createSettings, step }, plant, trace) {
  const settings = createSettings({
    targets: [
      {
        name: "app",
        slo: { latency: `${plant.objective}s` },
        replicas: { min: 1, max: plant.max ?? 20 },
        ...plant.config,
      },
    ],
  });
  const { historyDays = 1, history = (t) => plant.rate(0) * (1 + 0.05 * Math.sin(t / 60)) } = plant,
    minutes = 1440 * historyDays;
  const times = Float64Array.from({ length: minutes }, (_, i) => START + (i - minutes) * 60);
  const knowledge = createKnowledge(
    minutes ? { app: { times, rates: times.map((t) => history(t - START)), step: 60 } } : undefined,
  );
  return (second, app) => {
    const { replicas, reason } = step(settings, knowledge, { time: START + second, targets: { app } }).targets.app;
    if (second % trace === 0) console.log(`${second} s: ${app.ready} -> ${replicas}; ${reason}`);
    return replicas;
  };
}

/**
 * The reference is the least fixed count, from `least` up, that keeps all but 1 % in time, beyond the `floor` that no
 * count can remove. The product must come within half a point of that, on at most 1.5 times the count or one more, and calmly.
 */
export async function judgeScenarios(scenarios, { only = "", seeds = "1", trace } = {}) {
  const product = await import(resolve("dist/index.js")),
    failed = new Set();
  const chosen = Object.entries(scenarios).filter(([name]) => new RegExp(only).test(name));
  const percent = (share) => `${(100 * share).toFixed(2)} %`;
  for (const [name, plant] of chosen)
    for (const seed of seeds.split(",").map(Number)) {
      const allowed = (plant.floor ?? 0) + 0.01;
      let count = plant.least ?? 1,
        fixed = simulate(plant, null, count, seed);
      while (fixed.lateShare > allowed && count < (plant.max ?? 20)) fixed = simulate(plant, null, ++count, seed);
      const got = simulate(plant, policyOf(product, plant, trace), plant.initial ?? 1, seed);
      const holds =
        got.lateShare <= Math.max(allowed, fixed.lateShare) + 0.005 &&
        got.replicas <= Math.max(1.5 * count, count + 1) &&
        got.changesPerHour <= 45;
      if (!holds) failed.add(name);
      console.log(
        `${holds ? "ok  " : "FAIL"} ${name}, seed ${seed}: ${percent(got.lateShare)} late on ${got.replicas.toFixed(1)} replicas, ${got.changesPerHour.toFixed(0)} changes/h; a fixed ${count}: ${percent(fixed.lateShare)}`,
      );
    }
  console.log(
    `${chosen.length - failed.size} of ${chosen.length} scenarios hold${failed.size ? `; not: ${[...failed].join(", ")}` : ""}`,
  );
  process.exitCode = failed.size || !chosen.length ? 1 : 0;
}
