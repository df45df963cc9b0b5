// The fewest replicas that would hold the objective at each moment, if the load of that moment lasted.

import type { Objective } from "../../core/settings.ts";
import { follow, type Profile } from "../../qpn/net.ts";
import { sharedNumbers } from "../../util/worker-pool.ts";
import { capacityOf, type Service } from "./commanded-net.ts";
import { highest } from "./load.ts";
import { SimulatedTarget } from "./simulated-target.ts";

const TRIAL_REQUESTS = 40_000;
const ROUNDS = 6;
/** Beyond either, pooling gains little more, and a trial would be over before the queues had filled. */
const MAX_TRIAL = { replicas: 32, servers: 256 } as const;

function steadyLateShare(service: Service, latency: number, replicas: number, rate: number): number {
  const target = new SimulatedTarget({
    service,
    latency,
    load: rate,
    seed: replicas,
    replicas: { initial: replicas, max: replicas },
  });
  target.advance(TRIAL_REQUESTS / rate);
  const { late, completed } = target.counters();
  return late / Math.max(1, completed);
}

/** The share of requests that fail, or are late without having queued at all. */
export function unavoidableLateShare(service: Service, { latency }: Objective): number {
  return steadyLateShare(
    { ...service, concurrency: TRIAL_REQUESTS },
    latency,
    1,
    1 / (service.serviceTime + (service.wait ?? 0)),
  );
}

/** How busy `replicas` can be kept within the objective. */
function maxUtilisation(service: Service, { latency, attainment }: Objective, replicas: number): number {
  let [low, high] = [0, 1];
  for (let round = 0; round < ROUNDS; round++) {
    const middle = (low + high) / 2;
    const lateShare = steadyLateShare(service, latency, replicas, middle * replicas * capacityOf(service));
    if (lateShare <= 1 - attainment) low = middle;
    else high = middle;
  }
  return (low + high) / 2;
}

/** The replicas that a steady rate needs. It is measured for 1, 2, 4 … of them, and interpolated between. */
export function sizing(service: Service, objective: Objective): (rate: number) => number {
  const tried = { ...service, concurrency: Math.min(service.concurrency, MAX_TRIAL.servers) };
  const doublings = Math.floor(Math.log2(Math.min(MAX_TRIAL.replicas, MAX_TRIAL.servers / tried.concurrency)));
  const measured: number[] = [];
  const at = (doubling: number): number => (measured[doubling] ??= maxUtilisation(tried, objective, 2 ** doubling));
  const maxRate = (replicas: number): number => {
    const position = Math.min(doublings, Math.log2(replicas));
    const [below, above] = [at(Math.floor(position)), at(Math.ceil(position))];
    return replicas * capacityOf(service) * (below + (position % 1) * (above - below));
  };
  return (rate) => {
    let replicas = Math.max(1, Math.ceil(rate / capacityOf(service)));
    while (replicas < 2 ** doublings && maxRate(replicas) < rate) replicas++;
    return Math.max(replicas, Math.ceil((rate * replicas) / maxRate(replicas)));
  };
}

/** Null if no number of replicas would hold the objective. */
export function demandOf({ times, values }: Profile, service: Service, objective: Objective): Profile | null {
  if (unavoidableLateShare(service, objective) > 1 - objective.attainment) return null;
  const needed = sharedNumbers(values.length);
  const replicasFor = sizing(service, objective);
  for (let i = 0; i < values.length; i++) needed[i] = replicasFor(values[i] ?? 0);
  return { times, values: needed };
}

const AMPLE = { factor: 4, replicas: 32 } as const;

/** A count of replicas so far above the need that more would change nothing for the requests. */
export function ampleReplicas(load: Profile, demand: Profile | null, service: Service): number {
  const needed = demand ? highest(demand.values) : Math.ceil((2 * highest(load.values)) / capacityOf(service));
  return Math.max(AMPLE.replicas, AMPLE.factor * needed);
}

/** The highest value, and the one that is not exceeded for half of the time. */
export function levelsOf({ times, values }: Profile, duration: number): { peak: number; typical: number } {
  const spans = new Map<number, number>();
  for (let i = 0; i < values.length; i++)
    spans.set(values[i] ?? 0, (spans.get(values[i] ?? 0) ?? 0) + (times[i + 1] ?? duration) - (times[i] ?? 0));
  let left = duration / 2;
  for (const [value, seconds] of [...spans].sort(([a], [b]) => a - b)) {
    left -= seconds;
    if (left <= 0) return { peak: highest(values), typical: value };
  }
  return { peak: 0, typical: 0 };
}

/** Seconds for which a scaler is taken to keep replicas that are no longer needed, as the HPA does. */
const STABILIZATION_WINDOW = 300;

/**
 * The share of the requests that come too suddenly to be scaled for: they find full the replicas that the demand had
 * called for in the five minutes that ended a start-up time ago.
 */
export function suddenShare(
  load: Profile,
  demand: Profile,
  duration: number,
  service: Service,
  minimum: number,
): number {
  const [rateAt, demandAt] = [follow(load), follow(demand)];
  const step = Math.max(1, service.startup / 4);
  let recent: { time: number; replicas: number }[] = [];
  let [all, sudden] = [0, 0];
  for (let time = 0; time < duration; time += step) {
    const replicas = demandAt(Math.max(0, time - service.startup));
    recent = [
      ...recent.filter((one) => one.replicas > replicas && time - one.time < STABILIZATION_WINDOW),
      { time, replicas },
    ];
    const rate = rateAt(time);
    all += rate;
    sudden += Math.max(0, rate - Math.max(minimum, recent[0]?.replicas ?? 0) * capacityOf(service));
  }
  return all > 0 ? sudden / all : 0;
}
