// An independent model of a function behind a load balancer, for judging scaling policies.
// A plant is { service, shape, startup, latency, routing }, with times in seconds, and any of:
//   threads            requests that a replica works on at once; the others wait
//   refuses            a request that finds no free thread gets 429 at once, as under the watchdog's max_inflight
//   wait               mean time spent on I/O after the work, holding no thread
//   speeds             the replicas' speeds, in turn, as on a mix of boards
//   warmUp             { seconds, slowdown } for a new replica
//   failures           the share of requests that fail at once, whatever the count
//   afternoonSlowdown  a factor on the service time, for a quarter of each day
import { readFileSync } from "node:fs";

export const MAX_REPLICAS = 32;
export const BUDGET = 0.01;
const PEAK_BUSY_REPLICAS = 14;
const TIMEOUT = 30;
const DAY = 86400;

export function random(seed) {
  let a = seed >>> 0;
  return () => {
    a = (a + 0x6d2b79f5) | 0;
    let t = Math.imul(a ^ (a >>> 15), 1 | a);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return (((t ^ (t >>> 14)) >>> 0) + 0.5) / 4294967296;
  };
}

/**
 * A rate for each second. Interval edges are jittered, so that load never changes on a clock that a policy
 * could learn; intervals longer than a minute are joined by ramps instead of steps.
 */
export function perSecond(rates, step) {
  const next = random(3);
  const edges = Array.from(rates, (_, i) => (i ? Math.round((i + 0.8 * (next() - 0.5)) * step) : 0));
  const seconds = new Float64Array(rates.length * step);
  edges.forEach((from, i) => {
    const to = edges[i + 1] ?? seconds.length,
      rise = step > 60 ? (rates[i + 1] ?? rates[i]) - rates[i] : 0;
    for (let second = from; second < to; second++) seconds[second] = rates[i] + (rise * (second - from)) / (to - from);
  });
  return seconds;
}

/** Requests a second that an average replica can serve. */
export const capacityOf = ({ service, threads = 1, speeds = [1] }) =>
  (threads * speeds.reduce((a, b) => a + b)) / speeds.length / service;

/** The plant behind a router: calls wait there if the replicas' limit is known, and else go to the least busy. */
export const routed = (plant) => ({ ...plant, refuses: false, routing: plant.refuses ? "shared-queue" : "least-busy" });

/** The last `days` of a trace as `rates` per second, the rest as `history` per `step`, scaled so the run's peak keeps 14 replicas busy. */
export function workload(file, plant, days) {
  const rows = readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(","));
  const times = rows.map(([time]) => Date.parse(time) / 1000);
  const step = Math.min(...times.slice(1, 200).map((t, i) => t - times[i]));
  const counts = new Float64Array((times.at(-1) - times[0]) / step + 1).fill(NaN);
  for (const [i, [, count]] of rows.entries()) counts[(times[i] - times[0]) / step] = Number(count);
  for (const i of counts.keys()) if (Number.isNaN(counts[i])) counts[i] = counts[i - 1];
  const split = Math.max(0, counts.length - (days * DAY) / step);
  const peak = counts.subarray(split).reduce((a, b) => Math.max(a, b));
  const rates = counts.map((count) => (count / peak) * PEAK_BUSY_REPLICAS * capacityOf(plant));
  return {
    step,
    start: times[0] + split * step,
    history: rates.subarray(0, split),
    rates: perSecond(rates.subarray(split), step),
  };
}

/** A pool of service times with mean 1. */
function pool(shape) {
  const next = random(7);
  const sigma = Math.sqrt(Math.log(1.25)); // coefficient of variation 0.5
  const lognormal = () => Math.exp(sigma * Math.sqrt(-2 * Math.log(next())) * Math.cos(2 * Math.PI * next()));
  const draw = {
    exponential: () => -Math.log(next()),
    lognormal,
    bimodal: () => lognormal() * (next() < 0.1 ? 10 : 1),
  }[shape];
  const draws = Float64Array.from({ length: 1 << 15 }, draw);
  const mean = draws.reduce((a, b) => a + b) / draws.length;
  return draws.map((draw) => draw / mean);
}
const POOLS = { exponential: pool("exponential"), lognormal: pool("lognormal"), bimodal: pool("bimodal") };

export const slowdownAt = (plant, second) =>
  plant.afternoonSlowdown && second % DAY > 0.5 * DAY && second % DAY < 0.75 * DAY ? plant.afternoonSlowdown : 1;

/**
 * Runs `policy` ({ period, decide(view) -> replicas, record?(end, latency, outcome) }) over a workload, a second at a time.
 * It gives up, returning null, once more than `lateLimit` requests are late.
 * A replica is paid for from its request until it has drained. Requests that would wait past the timeout fail.
 */
export function run(plant, load, policy, { seed = 1, lateLimit = Infinity } = {}) {
  const { threads = 1, refuses = false, wait = 0, speeds = [1], warmUp = { seconds: 0 }, failures = 0 } = plant;
  const next = random(seed);
  const draw = (pool) => pool[Math.floor(next() * pool.length)];
  const draws = POOLS[plant.shape];
  const seconds = load.rates.length;
  const series = () => new Float64Array(seconds + 4 * TIMEOUT);
  const log = {
    arrived: series(),
    finished: series(),
    late: series(),
    latency: series(),
    work: series(),
    served: series(),
    inFlight: series(),
  };
  const freeAt = new Float64Array(MAX_REPLICAS * threads),
    warmAt = new Float64Array(MAX_REPLICAS);
  const threadsOf = (replica) => freeAt.subarray(replica * threads, (replica + 1) * threads);
  const starting = [],
    ends = Array.from({ length: MAX_REPLICAS }, () => []);
  let ready = Math.min(MAX_REPLICAS, Math.max(1, Math.ceil((2 * load.rates[0]) / capacityOf(plant))));
  let queue = [],
    turn = 0,
    inFlight = 0,
    cost = 0,
    actions = 0,
    total = 0,
    late = 0;

  function firstFree(from, to) {
    let first = from * threads;
    for (let thread = first + 1; thread < to * threads; thread++) if (freeAt[thread] < freeAt[first]) first = thread;
    return first;
  }
  /** The replica with the fewest requests in flight; equals take turns. */
  function leastBusy(now) {
    let best = 0,
      fewest = Infinity;
    for (let i = 1; i <= ready && fewest > 0; i++) {
      const replica = (turn + i) % ready;
      ends[replica] = ends[replica].filter((end) => end > now);
      const { length } = ends[replica];
      if (length < fewest) {
        best = replica;
        fewest = length;
      }
    }
    return best;
  }
  function finish(arrival, end, outcome) {
    const slot = Math.floor(end);
    policy.record?.(end, end - arrival, outcome);
    log.finished[slot]++;
    log.latency[slot] += end - arrival;
    if (outcome !== "served" || end - arrival > plant.latency) {
      log.late[slot]++;
      late++;
    }
  }
  function serve(arrival, thread, service) {
    const replica = Math.floor(thread / threads),
      begin = Math.max(arrival, freeAt[thread]);
    const work =
      (draw(draws) * service * (begin < warmAt[replica] ? warmUp.slowdown : 1)) / speeds[replica % speeds.length];
    if (refuses && begin > arrival) return finish(arrival, arrival, "refused");
    if (begin - arrival >= TIMEOUT) return finish(arrival, arrival + TIMEOUT, "failed");
    freeAt[thread] = begin + work;
    const end = freeAt[thread] + (wait && wait * draw(POOLS.lognormal));
    if (plant.routing === "least-busy") ends[replica].push(end);
    log.work[Math.floor(end)] += work;
    log.served[Math.floor(end)]++;
    finish(arrival, end, "served");
  }

  for (let second = 0; second < seconds; second++) {
    if (second > 0 && second % policy.period === 0) {
      const replicas = ready + starting.length;
      const wanted = Math.min(MAX_REPLICAS, Math.max(1, policy.decide({ second, replicas, ready, log })));
      if (wanted !== replicas) actions++;
      while (ready + starting.length < wanted) starting.push(second + plant.startup);
      while (ready + starting.length > wanted) {
        if (starting.length) starting.pop();
        else cost += Math.max(0, Math.max(...threadsOf(--ready)) - second);
      }
    }
    while (starting[0] <= second) {
      warmAt[ready] = second + warmUp.seconds;
      ends[ready] = [];
      threadsOf(ready++).fill(starting.shift());
    }
    const rate = load.rates[second];
    const service = plant.service * slowdownAt(plant, second);
    const gap = () => -Math.log(next()) / rate;
    for (let now = second + gap(); now < second + 1; now += gap()) {
      log.arrived[second]++;
      total++;
      if (failures && next() < failures) finish(now, now, "failed");
      else if (plant.routing === "shared-queue") queue.push(now);
      else {
        turn =
          plant.routing === "random"
            ? Math.floor(next() * ready)
            : plant.routing === "least-busy"
              ? leastBusy(now)
              : (turn + 1) % ready;
        serve(now, firstFree(turn, turn + 1), service);
      }
    }
    let taken = 0;
    while (taken < queue.length) {
      const thread = firstFree(0, ready);
      if (!(freeAt[thread] < second + 1)) break;
      serve(queue[taken++], thread, service);
    }
    if (taken) queue = queue.slice(taken);
    log.inFlight[second] = inFlight += log.arrived[second] - log.finished[second];
    if (late > lateLimit) return null;
    cost += ready + starting.length;
  }
  const hours = Array.from({ length: Math.floor(seconds / 3600) }, (_, i) => (i + 1) * 3600);
  const worstHour = Math.max(
    0,
    ...hours.map((end) => sum(log.late, end, 3600) / Math.max(100, sum(log.finished, end, 3600))),
  );
  return { replicaHours: cost / 3600, lateShare: late / total, worstHour, actionsPerHour: (actions / seconds) * 3600 };
}

/** Sum of a per-second series over the `span` seconds before `second`. */
export function sum(series, second, span) {
  let total = 0;
  for (let i = Math.max(0, second - span); i < second; i++) total += series[i];
  return total;
}
