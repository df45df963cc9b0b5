import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { configSchema } from "../../../src/config/config.ts";
import { createKnowledge } from "../../../src/core/knowledge.ts";
import { step } from "../../../src/core/step.ts";
import { Journal } from "../../../src/daemon/journal/journal.ts";
import { seededRandom } from "../../../src/util/random.ts";

export const START = Date.UTC(2024, 0, 1) / 1000;
export const RELEASE = manifest.version;

export const target = (name, keys = {}) => ({
  name,
  policy: "fuzzy",
  slo: { latency: 1 },
  replicas: { max: 2 },
  ...keys,
});
export const settingsOf = (targets, keys = {}) => configSchema("/").parse({ targets, ...keys });

/** A journal in `state`, and a daemon's loop around it on a load that rises and falls. Without `served`, nothing is simulated. */
export function recording(state, { targets = [target("app")], served = false, limits = {}, ...options } = {}) {
  const random = seededRandom(1);
  const counts = new Map();
  const self = {
    directory: join(state, "journal"),
    settings: settingsOf(targets),
    knowledge: createKnowledge(),
    limits: { size: 2 ** 24, age: 86400, ...limits },
    elapsed: 0,
    faults: [],
    time: () => START + self.elapsed,
    files: () => readdirSync(self.directory).map((name) => join(self.directory, name)),
    bytes: () => self.files().reduce((sum, path) => sum + statSync(path).size, 0),
    run(steps) {
      for (let i = 0; i < steps; i++) turn();
    },
    async runAndFlush(steps) {
      self.run(steps);
      await self.journal.flush();
    },
  };
  function observe(name) {
    const rate = 4 + 3 * Math.sin(self.elapsed / 60) + random();
    const replicas = counts.get(name) ?? 1;
    const service = served && { throughput: rate, serviceTime: 0.1, meanLatency: 0.1 + random() / 10, inFlight: 1 };
    return [name, { rate, replicas, ready: replicas, ...service, notices: ["a server said hush-hush"] }];
  }
  function turn() {
    self.elapsed += 5;
    const seen = new Map(self.settings.targets.map(({ name }) => observe(name)));
    const observation = { time: self.time(), elapsed: 5, targets: seen, nodes: [{ name: "pi", speed: 1 }] };
    self.journal.beforeStep(self.settings, self.knowledge, observation.time);
    const { decision } = step(self.settings, self.knowledge, observation);
    self.journal.afterStep(self.knowledge, observation, decision);
    for (const [name, { replicas }] of decision.targets) counts.set(name, replicas);
  }
  self.journal = new Journal({
    directory: self.directory,
    release: RELEASE,
    clock: { wall: self.time, monotonic: () => self.elapsed },
    limits: () => self.limits,
    report: (...faults) => Object.assign(self, { faults }),
    ...options,
  });
  return self;
}
