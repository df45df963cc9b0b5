import { Registry } from "prom-client";
import { nodeMetrics } from "../../functions/metrics/node-metrics.ts";
import { Swarm } from "../../src/adapters/platforms/swarm/swarm.ts";
import { configSchema } from "../../src/config/config.ts";
import { createKnowledge } from "../../src/core/knowledge.ts";
import { step } from "../../src/core/step.ts";
import { Faults } from "../../src/daemon/faults.ts";
import { Nodes } from "../../src/daemon/nodes.ts";
import { Observer } from "../../src/daemon/observer.ts";
import { Routings } from "../../src/daemon/router.ts";
import { gatewayPage, never, scraping } from "../adapters/monitors/support.js";
import { fakeDocker } from "../adapters/platforms/docker.js";

export const MIB = 2 ** 20;
export const APP = { name: "app", policy: "fixed", slo: { latency: 1 }, replicas: { min: 1, max: 20 } };
export const FILLER = { name: "filler", background: true, replicas: { min: 0, max: 50 } };

/** What the agent of a sound Pi with 1 GiB reports. */
export const PI = { cpu: 0.2, memory: 0.3, cores: 4, totalMemory: 1024 * MIB, memoryCgroup: true, temperature: 50 };

export const swarmNode = (Hostname, { State = "ready", Availability = "active", ID = Hostname } = {}) => ({
  ID,
  Spec: { Availability },
  Description: { Hostname, Resources: { NanoCPUs: 4e9, MemoryBytes: 1024 * MIB } },
  Status: { State },
});

export const serviceSpec = (Name, Replicas, TaskTemplate) =>
  JSON.stringify({ Name, Mode: { Replicated: { Replicas } }, TaskTemplate });
export const reserving = (mebibytes) => ({ Resources: { Reservations: { MemoryBytes: mebibytes * MIB } } });

/**
 * The daemon's reading side and its step, 5 s a round by a manual clock, between a stand-in for Docker and a page that
 * holds the metrics function's own series. `agents` report in each round; `traffic()` is the gateway's part of the page.
 */
export async function site({ agents = {}, nodes, targets = [APP], template = {}, replicas = 1, ...settings } = {}) {
  const docker = await fakeDocker({ nodes });
  for (const { name } of targets) docker.add(name, { spec: serviceSpec(name, replicas, template) });
  const { monitor, page, clock } = await scraping(null);
  const config = configSchema("/").parse({ targets, ...settings });
  const warnings = [];
  const faults = new Faults({ warn: (line) => warnings.push(line), info() {} }, clock.monotonic);
  const platform = new Swarm({ type: "swarm", socket: docker.socket });
  const byName = new Map(config.targets.map((target) => [target.name, target]));
  const context = { config, targets: byName, routings: new Routings(), monitor, platform, faults, stopping: never };
  const [observer, cluster, knowledge] = [
    new Observer(context),
    new Nodes(context, clock.monotonic),
    createKnowledge(),
  ];
  let registry;
  let route;
  const self = {
    agents,
    docker,
    page,
    faults,
    warnings,
    traffic: () => gatewayPage("app", []),
    restartMetrics() {
      registry = new Registry();
      route = nodeMetrics(registry, clock.monotonic);
    },
    async round(elapsed = 5) {
      clock.advance(elapsed);
      for (const [name, report] of Object.entries(agents)) route.handle(name, report);
      page.text = self.traffic(clock.monotonic()) + (await registry.metrics());
      const [seen, observed] = await Promise.all([observer.observe(), cluster.observe(10)]);
      const { decision } = step(config, knowledge, { time: clock.wall(), elapsed, targets: seen, nodes: observed });
      for (const [name, { replicas }] of decision.targets) {
        if (replicas !== docker.replicas(name)) await platform.scale(name, replicas, never);
      }
      const speeds = observed && Object.fromEntries(observed.map(({ name, speed }) => [name, speed]));
      return { ...cluster.status(knowledge), speeds, seen: seen.get("app"), app: decision.targets.get("app") };
    },
    /** Every round of so many seconds. */
    async run(seconds) {
      const rounds = [];
      while (5 * rounds.length < seconds) rounds.push(await self.round());
      return rounds;
    },
  };
  self.restartMetrics();
  return self;
}
