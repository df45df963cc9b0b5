// The fewest replicas that would hold the objective at each moment, if the load of that moment lasted.

import type { Objective } from "../../core/settings.ts";
import { follow, type Profile } from "../../qpn/net.ts";
import { highest } from "./load.ts";
import { capacityOf, type Plant } from "./plant.ts";
import type { Course, Scenario } from "./scenario.ts";
import { SimulatedTarget } from "./simulated-target.ts";

const TRIAL_REQUESTS = 40_000;
const ROUNDS = 6;
/** Beyond either, pooling gains little more, and a trial would be over before the queues had filled. */
const MOST = { replicas: 32, servers: 256 } as const;

function steadyLateShare(plant: Plant, latency: number, replicas: number, rate: number): number {
  const target = new SimulatedTarget({
    plant,
    latency,
    load: rate,
    seed: replicas,
    replicas: { initial: replicas, max: replicas },
  });
  target.advance(TRIAL_REQUESTS / rate);
  const { late, completed } = target.counters();
  return late / Math.max(1, completed);
}

/** The share of requests that are late without having waited at all. */
export function unavoidableLateShare(plant: Plant, { latency }: Objective): number {
  return steadyLateShare({ ...plant, concurrency: TRIAL_REQUESTS }, latency, 1, 1 / plant.serviceTime);
}

/** How busy `replicas` can be kept within the objective. */
function mostUtilisation(plant: Plant, { latency, attainment }: Objective, replicas: number): number {
  let [low, high] = [0, 1];
  for (let round = 0; round < ROUNDS; round++) {
    const middle = (low + high) / 2;
    const lateShare = steadyLateShare(plant, latency, replicas, middle * replicas * capacityOf(plant));
    if (lateShare <= 1 - attainment) low = middle;
    else high = middle;
  }
  return (low + high) / 2;
}

/** The replicas that a steady rate needs. It is measured for 1, 2, 4 … of them, and interpolated between. */
export function sizing(plant: Plant, objective: Objective): (rate: number) => number {
  const tried = { ...plant, concurrency: Math.min(plant.concurrency, MOST.servers) };
  const doublings = Math.floor(Math.log2(Math.min(MOST.replicas, MOST.servers / tried.concurrency)));
  const measured: number[] = [];
  const at = (doubling: number): number => (measured[doubling] ??= mostUtilisation(tried, objective, 2 ** doubling));
  const mostRate = (replicas: number): number => {
    const position = Math.min(doublings, Math.log2(replicas));
    const [below, above] = [at(Math.floor(position)), at(Math.ceil(position))];
    return replicas * capacityOf(plant) * (below + (position % 1) * (above - below));
  };
  return (rate) => {
    let replicas = Math.max(1, Math.ceil(rate / capacityOf(plant)));
    while (replicas < 2 ** doublings && mostRate(replicas) < rate) replicas++;
    return Math.max(replicas, Math.ceil((rate * replicas) / mostRate(replicas)));
  };
}

function demandOf({ times, values }: Profile, plant: Plant, objective: Objective): Profile {
  return { times, values: Float64Array.from(values, sizing(plant, objective)) };
}

/** The highest value, and the one that is not exceeded for half of the time. */
export function levelsOf({ times, values }: Profile, duration: number): { peak: number; typical: number } {
  const spans = Array.from(values, (value, i) => ({ value, seconds: (times[i + 1] ?? duration) - (times[i] ?? 0) }));
  let left = duration / 2;
  for (const { value, seconds } of spans.sort((a, b) => a.value - b.value)) {
    left -= seconds;
    if (left <= 0) return { peak: highest(values), typical: value };
  }
  return { peak: 0, typical: 0 };
}

export function courseOf(scenario: Scenario): Course {
  const { load, plant, target, duration } = scenario;
  const isFeasible = unavoidableLateShare(plant, target.slo) <= 1 - target.slo.attainment;
  const demand = isFeasible ? demandOf(load, plant, target.slo) : null;
  return { ...scenario, demand, typical: demand ? levelsOf(demand, duration).typical : 0 };
}

/** Seconds for which a scaler is taken to keep replicas that are no longer needed, as the HPA does. */
const KEPT = 300;

/**
 * The share of the requests that come too suddenly to be scaled for: they find full the replicas that the demand had
 * called for in the five minutes that ended a start-up time ago.
 */
export function suddenShare(load: Profile, demand: Profile, duration: number, plant: Plant, minimum: number): number {
  const [rateAt, demandAt] = [follow(load), follow(demand)];
  const step = Math.max(1, plant.startup / 4);
  let recent: { time: number; replicas: number }[] = [];
  let [all, sudden] = [0, 0];
  for (let time = 0; time < duration; time += step) {
    const replicas = demandAt(Math.max(0, time - plant.startup));
    recent = [...recent.filter((one) => one.replicas > replicas && time - one.time < KEPT), { time, replicas }];
    const rate = rateAt(time);
    all += rate;
    sudden += Math.max(0, rate - Math.max(minimum, recent[0]?.replicas ?? 0) * capacityOf(plant));
  }
  return all > 0 ? sudden / all : 0;
}
