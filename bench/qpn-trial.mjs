// One measurement in a process of its own: `node BUNDLE TRIAL SETTINGS` prints its figures as JSON.
import { GCProfiler, getHeapStatistics } from "node:v8";
import { NetError } from "../src/qpn/check.ts";
import { compile } from "../src/qpn/engine/compile.ts";
import { Simulation } from "../src/qpn/engine/simulation.ts";
import { cls, spr } from "../src/qpn/models/on-demand.ts";
import { simulate } from "../src/qpn/simulate.ts";
import { RandomStream } from "../src/util/random.ts";
import { loop } from "./qpn-loop.mjs";

function modelOf({ model = "spr", arrivals = "h2", tokens = 1, instances, rate, serviceRate }) {
  const shapes = { arrivals: { type: arrivals === "h2" ? "h2" : "exponential" }, service: { type: "exponential" } };
  return { spr, cls }[model]({ instances, tokens, rate, serviceRate, ...shapes });
}

function timed(work) {
  const before = process.cpuUsage();
  const result = work();
  const { user, system } = process.cpuUsage(before);
  return { ...result, cpuSeconds: (user + system) / 1e6 };
}

function allocatedBytes(work) {
  const profiler = new GCProfiler();
  profiler.start();
  const before = getHeapStatistics().used_heap_size;
  work();
  const kept = getHeapStatistics().used_heap_size - before;
  const used = ({ heapStatistics }) => heapStatistics.usedHeapSize;
  return profiler.stop().statistics.reduce((sum, { beforeGC, afterGC }) => sum + used(beforeGC) - used(afterGC), kept);
}

const TRIALS = {
  engine: ({ requests, seed, precision, ...queue }) =>
    timed(() => simulate(modelOf(queue), { length: { requests }, seed, precision })),
  loop: (settings) => timed(() => loop(settings)),

  allocation(settings) {
    const net = compile(modelOf(settings).net);
    const simulation = new Simulation(net, new RandomStream(settings.seed), { placeHistograms: true });
    for (let step = 1; step <= 10; step++) simulation.advance(Infinity, step * 100_000);
    const warm = simulation.events;
    const bytes = allocatedBytes(() => simulation.advance(Infinity, simulation.departures + settings.requests));
    return { bytesPerEvent: bytes / (simulation.events - warm) };
  },

  construction(settings) {
    const net = compile(modelOf(settings).net);
    const times = 20_000;
    const { cpuSeconds } = timed(() => {
      for (let seed = 0; seed < times; seed++) new Simulation(net, new RandomStream(seed));
    });
    return { cpuSeconds: cpuSeconds / times, places: net.net.places.length };
  },

  /** The dearest way to the limit: every token is in service, so each has an event to come. */
  overflow() {
    const places = [{ name: "Pit", queue: { discipline: "is", service: { type: "exponential", mean: 1e12 } } }];
    const transitions = [{ name: "Source", delay: { type: "exponential", mean: 1 }, outputs: [{ place: "Pit" }] }];
    return timed(() => {
      try {
        simulate({ net: { places, transitions } }, { length: { seconds: 1e9 }, seed: 1 });
      } catch (error) {
        if (error instanceof NetError) return {};
        throw error;
      }
      throw new Error("the net grew without an error");
    });
  },
};

const [trial, settings] = process.argv.slice(2);
const figures = TRIALS[trial](JSON.parse(settings));
console.log(JSON.stringify({ ...figures, megabytes: process.resourceUsage().maxRSS / 1024 }));
