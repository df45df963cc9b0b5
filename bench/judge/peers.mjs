// The peers' published algorithms, and a clairvoyant reference. Each has one knob; larger is cheaper.
import { BUDGET, capacityOf, MAX_REPLICAS, run, slowdownAt, sum } from "./plant.mjs";

/** Kubernetes HPA with its default windows and the faster of its two scale-up limits, on CPU or (as KEDA feeds it) on request rate. */
const hpa = (metric) => (plant, _load, target) => {
  const recent = [];
  return {
    period: 15,
    decide({ second, replicas, ready, log }) {
      const busy =
        metric === "cpu"
          ? sum(log.work, second, 15) / 15 / (plant.threads ?? 1)
          : sum(log.arrived, second, 30) / Math.min(30, second) / capacityOf(plant);
      const ratio = busy / (target * replicas);
      const onlyUnreadyHidesIt = metric === "cpu" && ratio < 1 && busy / (target * ready) > 1;
      const proposal = Math.abs(ratio - 1) <= 0.1 || onlyUnreadyHidesIt ? replicas : Math.ceil(busy / target);
      if (recent.push(proposal) > 20) recent.shift();
      return proposal > replicas
        ? Math.min(proposal, Math.max(2 * replicas, replicas + 4))
        : Math.min(replicas, Math.max(...recent));
    },
  };
};

/** Knative's KPA with its default windows but no activator queue, on concurrency or on request rate. */
const kpa = (metric) => (plant, _load, knob) => {
  const target = knob * capacityOf(plant) * (metric === "rps" ? 1 : 4 * plant.service + (plant.wait ?? 0));
  let panicUntil = 0,
    panicReplicas = 0;
  return {
    period: 2,
    decide({ second, ready, log }) {
      const series = metric === "rps" ? log.arrived : log.inFlight;
      const need = (span) => Math.ceil(sum(series, second, span) / Math.min(span, second) / target);
      const floor = Math.floor(ready / 2);
      if (need(6) / ready >= 2) panicUntil = second + 60;
      if (second > panicUntil) {
        panicReplicas = 0;
        return Math.max(floor, need(60));
      }
      panicReplicas = Math.max(panicReplicas, need(6), need(60), floor);
      return panicReplicas;
    },
  };
};

const fixed = (_plant, _load, knob) => ({ period: 60, decide: () => Math.ceil((1 - knob) * MAX_REPLICAS) });

const tables = new Map();
/** Steady-state late share at a utilisation, by replica count, measured on the plant itself. */
export function lateShareAt(plant, replicas, utilisation) {
  if (utilisation >= 0.99) return 1;
  const n = Math.min(replicas, 12),
    cell = Math.round(utilisation * 50),
    key = `${JSON.stringify(plant)} ${n} ${cell}`;
  if (!tables.has(key)) {
    const rate = (Math.max(cell, 1) / 50) * n * capacityOf(plant);
    const load = { rates: new Float64Array(Math.ceil(60000 / rate)).fill(rate) };
    tables.set(
      key,
      run({ ...plant, startup: 0, afternoonSlowdown: 0, warmUp: undefined }, load, { period: 1, decide: () => n })
        .lateShare,
    );
  }
  return tables.get(key);
}

/** Knows the future rate and the plant; buys each replica whose saved late requests are worth one fixed price. */
function clairvoyant(plant, load, knob) {
  const price = 10 ** (3 - 4 * knob),
    choices = [];
  const choose = (busy) => {
    let best = MAX_REPLICAS,
      least = Infinity;
    for (let n = Math.floor(busy) + 1; n <= MAX_REPLICAS && n < least; n++) {
      const cost = n + price * busy * lateShareAt(plant, n, busy / n);
      if (cost < least) [best, least] = [n, cost];
    }
    return best;
  };
  const plan = load.rates.map((rate, second) => {
    const cell = Math.round(((50 * rate) / capacityOf(plant)) * slowdownAt(plant, second));
    choices[cell] ??= choose(cell / 50);
    return choices[cell];
  });
  return { period: 2, decide: ({ second }) => Math.max(...plan.subarray(second, second + plant.startup + 2)) };
}

export const PEERS = {
  "hpa-cpu": hpa("cpu"),
  "hpa-rps": hpa("rps"),
  "kpa-concurrency": kpa("concurrency"),
  "kpa-rps": kpa("rps"),
  fixed,
};
export const REFERENCES = { ...PEERS, clairvoyant };

const MINIMUMS = [1, 2, 3, 4, 5, 6, 8, 10, 13];

/** The cheapest run that holds the objective, its knob and minimum replicas chosen in hindsight; null if none does. */
export function tuned(make, plant, load) {
  const lateLimit = 1.1 * BUDGET * load.rates.reduce((a, b) => a + b);
  let best = null;
  function holds(knob, minimum) {
    const { period, decide } = make(plant, load, knob);
    const result = run(plant, load, { period, decide: (view) => Math.max(minimum, decide(view)) }, { lateLimit });
    if (!result || result.lateShare > BUDGET) return false;
    if (!best || result.replicaHours < best.replicaHours) best = { ...result, knob, minimum };
    return true;
  }
  for (const minimum of make === fixed || make === clairvoyant ? [1] : MINIMUMS) {
    if (best && (minimum * load.rates.length) / 3600 >= best.replicaHours) break;
    let low = 0,
      high = 1.1;
    for (let round = 0; round < 7; round++) {
      const knob = (low + high) / 2;
      if (holds(knob, minimum)) low = knob;
      else high = knob;
    }
  }
  // A peer that flaps can be cheaper at a lower target.
  const edge = best;
  if (edge) for (const share of [0.95, 0.85, 0.7]) holds(share * edge.knob, edge.minimum);
  return best;
}
