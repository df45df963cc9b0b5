import { serialize } from "node:v8";
import { expect, test } from "vitest";
import { configSchema } from "../../src/config/config.ts";
import { createKnowledge } from "../../src/core/knowledge.ts";
import { reasonOf } from "../../src/core/reason.ts";
import { step } from "../../src/core/step.ts";
import { storedTarget, toStored } from "../../src/core/stored.ts";
import { seededRandom } from "../../src/util/random.ts";

const [HOUR, DAY] = [3600, 86400];
const YEAR = 365 * DAY;
const INTERVAL = 15;
/** To be quick, a third of the steps are long ones, of up to so many seconds. 15 makes it a year of ordinary steps. */
const LONGEST_STEP = Number(process.env.FUZZYSCALE_LONGEST_STEP ?? 24 * HOUR);
const MIB = 2 ** 20;

const reserving = (mib) => ({ reservation: { memory: `${mib}MiB` } });
const CONFIG = {
  interval: INTERVAL,
  capacity: { replicas: 36 },
  targets: [
    {
      name: "api",
      priority: 4,
      slo: { latency: 1 },
      replicas: { min: 2, max: 16 },
      scaleToZero: { after: "10m" },
      ...reserving(128),
    },
    {
      name: "batch",
      policy: "fuzzy",
      slo: { latency: 3 },
      replicas: { max: 10 },
      fuzzy: { checkStepDown: false },
      schedules: [{ start: "30 2 * * *", end: "0 22 * * *", timeZone: "Europe/Berlin", min: 6 }],
      ...reserving(64),
    },
    { name: "helper", group: { leader: "api", defaultScale: 0.5 }, replicas: { min: 0, max: 8 }, ...reserving(32) },
    { name: "calc", background: true, replicas: { min: 0, max: 20 }, ...reserving(96) },
  ],
};

const FAULTS = {
  none: (seen) => seen,
  blind: ({ replicas, ready }) => ({ replicas, ready }),
  gone: () => undefined,
  idle: (seen) => ({
    ...seen,
    rate: 0,
    throughput: 0,
    inFlight: 0,
    meanLatency: null,
    lateShare: null,
    serviceTime: null,
  }),
  flood: (seen) => ({ ...seen, rate: 1e4 * seen.rate }),
  failing: (seen) => ({ ...seen, lateShare: 1, meanLatency: 0.001 }),
  stuck: (seen) => ({ ...seen, throughput: 0, meanLatency: 600, inFlight: 1e6 }),
  unplaced: (seen) => ({ ...seen, ready: Math.min(1, seen.ready), unplaced: true }),
  bare: (seen) => ({ ...seen, serviceTime: null, lateShare: null, inFlight: null }),
  reset: (seen) => ({ ...seen, replicas: 1, ready: 1 }),
  clamped: (seen) => ({ ...seen, limit: 5 }),
};

function trafficOf(rate, replicas) {
  const meanLatency = 0.1 / Math.max(0.01, 1 - (0.1 * rate) / Math.max(1, replicas));
  const throughput = Math.min(rate, 10 * replicas);
  return {
    rate,
    throughput,
    meanLatency,
    lateShare: Math.exp(-1 / meanLatency),
    serviceTime: 0.1,
    inFlight: rate * meanLatency,
  };
}

/** The path to a number that is not one. */
function nanIn(value, path = "") {
  if (typeof value === "number") return Number.isNaN(value) ? path : null;
  if (typeof value !== "object" || value === null) return null;
  if (ArrayBuffer.isView(value)) return value.includes(Number.NaN) ? path : null;
  for (const [key, child] of value instanceof Map ? value : Object.entries(value)) {
    const found = nanIn(child, `${path}.${key}`);
    if (found) return found;
  }
  return null;
}

test("a year of faults and clock jumps breaks no bound, no number and no limit on the knowledge", {
  timeout: 0,
}, () => {
  const random = seededRandom(7);
  const pick = (values) => values[Math.floor(random() * values.length)];
  const config = configSchema("/").parse(CONFIG);
  const knowledge = createKnowledge();
  // Refining the table would be half of the work, and has its own tests.
  knowledge.modelCache.table.credit = -Infinity;
  const counts = new Map(config.targets.map(({ name }) => [name, 2]));
  const faults = new Map();
  const nodes = ["a", "b", "c", "d"].map((name) => ({ name, speed: 1, memory: 768 * MIB }));
  const [problems, codes, sizes] = [[], new Set(), []];
  let clock = Date.UTC(2026, 0, 1) / 1000;

  for (let passed = 0; passed < YEAR && problems.length === 0; ) {
    const elapsed = INTERVAL + (random() < 1 / 3 ? random() * (LONGEST_STEP - INTERVAL) : 0);
    passed += elapsed;
    clock += elapsed + (random() < 0.002 ? pick([-14 * DAY, -HOUR, 6 * HOUR, 400 * DAY, -400 * DAY]) : 0);
    // The first node stays, and has room for every minimum.
    if (random() < 0.02) pick(nodes.slice(1)).speed = pick([0, 0.5, 1, 1, 1, 1]);
    // Only a heat that is brief holds replicas, and most of those above last for days.
    nodes[0].speed = elapsed === INTERVAL && random() < 0.2 ? 0.8 : 1;
    const targets = new Map();
    for (const [name, replicas] of counts) {
      if (random() < 0.03) faults.set(name, random() < 0.6 ? "none" : pick(Object.keys(FAULTS)));
      const rate = 40 * (1 + Math.sin((2 * Math.PI * passed) / DAY)) * (0.7 + 0.6 * random());
      const seen = FAULTS[faults.get(name) ?? "none"]({ ...trafficOf(rate, replicas), replicas, ready: replicas });
      if (seen) targets.set(name, seen);
    }
    // Simulating every change for the operator would take minutes.
    const settings = { ...config, replay: random() > 0.02 };
    const { decision } = step(settings, knowledge, { time: clock, elapsed, targets, nodes });

    let [total, memory] = [0, 0];
    for (const { name, replicas: range, reservation } of config.targets) {
      const made = decision.targets.get(name);
      const { replicas, guards } = made;
      const isAsleep = replicas === 0 && guards.some(({ code }) => code === "asleep");
      if (!Number.isInteger(replicas) || replicas > range.max || (replicas < range.min && !isAsleep))
        problems.push(`${name} at ${replicas}`);
      if (nanIn(made) || /NaN|undefined/.test(reasonOf(made)))
        problems.push(`${name}${nanIn(made)}: ${reasonOf(made)}`);
      for (const { code } of guards) codes.add(code);
      counts.set(name, replicas);
      total += replicas;
      memory += replicas * reservation.memory;
    }
    const live = nodes.filter(({ speed }) => speed > 0).length;
    if (total > 9 * live || memory > 768 * MIB * live)
      problems.push(`${JSON.stringify([...counts])} on ${live} nodes, after ${JSON.stringify([...faults])}`);
    if (passed > (sizes.length + 1) * 30 * DAY) {
      sizes.push(serialize(knowledge.targets).length);
      if (nanIn(knowledge)) problems.push(`knowledge${nanIn(knowledge)}`);
      for (const { learned } of knowledge.targets.values())
        problems.push(...(storedTarget.safeParse(JSON.parse(JSON.stringify(toStored(learned)))).error?.issues ?? []));
    }
  }
  expect(problems).toEqual([]);
  expect([...codes]).toEqual(
    expect.arrayContaining(["cluster-full", "asleep", "scheduled-minimum", "unplaced", "node-impaired"]),
  );
  expect(sizes).toHaveLength(12);
  expect(Math.max(...sizes)).toBeLessThan(1.5 * MIB);
  expect(knowledge.modelCache.table.cells.size).toBeLessThanOrEqual(2000);
});
