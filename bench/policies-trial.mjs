// One variant of a policy on the cells of the judging suite, in a process of its own. It prints a JSON line a cell.
import { without } from "./ablation-parts.mjs";
import { cells, readSuite } from "./judge/cells.mjs";
import { MAX_REPLICAS, run, sum } from "./judge/plant.mjs";
import { importSourceWith, root } from "./support.mjs";

const INTERVAL = 2;
const HOUR = 3600;

const { policy = "predictive", part, history = true, sample = false } = JSON.parse(process.argv[2]);
const { step, createKnowledge, adoptHistory, configSchema } = await importSourceWith(without(part), [
  "src/core/step.ts",
  "src/core/knowledge.ts",
  "src/config/config.ts",
]);

function observed({ second, replicas, ready, log }) {
  const [arrived, finished, served, latency, late, work] = [
    "arrived",
    "finished",
    "served",
    "latency",
    "late",
    "work",
  ].map((series) => sum(log[series], second, INTERVAL));
  const completions = finished > 0 ? { meanLatency: latency / finished, lateShare: late / finished } : {};
  const serviceTime = served > 0 ? work / served : null;
  const inFlight = log.inFlight[second - 1];
  return {
    rate: arrived / INTERVAL,
    throughput: finished / INTERVAL,
    serviceTime,
    inFlight,
    replicas,
    ready,
    ...completions,
  };
}

const file = root("bench/judge/suite.json");
const suite = readSuite(file);
const plants = Object.keys(suite.plants).length;
/** Each trace once, with the plants in turn. */
const isSampled = (_, index) => Math.floor(index / plants) % plants === index % plants;
for (const { name, plant, load } of cells(file, suite).filter((cell, index) => !sample || isSampled(cell, index))) {
  const workload = load();
  const target = {
    name: "app",
    policy,
    routing: plant.routing,
    slo: { latency: plant.latency },
    replicas: { max: MAX_REPLICAS },
  };
  const settings = { ...configSchema("/").parse({ interval: INTERVAL, targets: [target] }), replay: true };
  const knowledge = createKnowledge();
  const times = workload.history.map((_, i) => workload.start - (workload.history.length - i) * workload.step);
  if (history) adoptHistory(knowledge, "app", { times, rates: workload.history, step: workload.step });
  let log;
  const result = run(plant, workload, {
    period: INTERVAL,
    decide(view) {
      log = view.log;
      const observation = { time: workload.start + view.second, targets: new Map([["app", observed(view)]]) };
      return step(settings, knowledge, observation).decision.targets.get("app").replicas;
    },
  });
  const end = workload.rates.length;
  const lateShare = history ? result.lateShare : sum(log.late, end, end - HOUR) / sum(log.finished, end, end - HOUR);
  console.log(JSON.stringify({ ...result, name, lateShare }));
}
