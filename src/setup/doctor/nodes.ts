// The nodes: their agents, power supply and memory cgroup, and whether their capacity is known.

import { NODE_TOPICS } from "../../adapters/agent/report.ts";
import { healthInReport, type NodeHealth, silentNode } from "../../adapters/monitors/node-health.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { hasPolicy, isMember } from "../../core/settings.ts";
import { countOf, formatDuration, quote } from "../../util/format.ts";
import type { BrokerFacts } from "./broker.ts";
import { type FullConfig, finding, type Outcome, orOk, skipped } from "./check.ts";
import type { DockerFacts } from "./docker.ts";
import type { PrometheusFacts } from "./monitor.ts";
import type { TargetFacts } from "./platform.ts";

interface Facts {
  readonly config: FullConfig;
  readonly targets: TargetFacts;
  readonly docker: DockerFacts;
  readonly prometheus: PrometheusFacts;
  readonly broker: BrokerFacts;
}

/** Every node that the swarm, Prometheus or the broker knows, by name, as the freshest of them has it. */
function knownNodes({ docker, prometheus, broker }: Facts): NodeHealth[] {
  const oldestFirst = [
    ...(docker.swarm.value?.nodes ?? []).map(({ name }) => silentNode(name)),
    ...(prometheus.nodes.value ?? []),
    ...Array.from(broker.session.value?.reports ?? [], ([name, report]) => healthInReport(name, report)),
  ];
  const byName = new Map(oldestFirst.map((node) => [node.name, node]));
  return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

const REPORTS = "agents' reports, through --broker or Prometheus";

export function silentAgents(facts: Facts): Outcome[] {
  const session = facts.broker.session.value;
  if (!session && !facts.prometheus.nodes.value?.length) return [skipped({ needs: REPORTS })];
  const nodes = knownNodes(facts);
  const hasReports = session?.reports.size || facts.prometheus.nodes.value?.length;
  if (session && !hasReports) {
    return [
      finding(
        `no report came in ${formatDuration(session.listened)}: no agent reports, or an ACL drops the reports, which looks the same`,
        `check that the agents run, that they may write ${NODE_TOPICS.filter} and this user may read it, and that --wait is above their interval`,
      ),
    ];
  }
  const findings = nodes
    .filter(({ up }) => !up)
    .map(({ name }) => {
      const state = facts.docker.swarm.value?.nodes.findLast((node) => node.name === name)?.state ?? "ready";
      return state === "ready"
        ? finding(
            `the agent of ${quote(name)} is silent`,
            "check that it runs under this --name, that its log shows no refused login, and that the ACL lets it write its topic",
          )
        : finding(
            `the agent of ${quote(name)} is silent, and the swarm has the node as ${quote(state)}`,
            "check the node's power and network, or remove it from the swarm",
          );
    });
  const caveat = facts.docker.swarm.value ? "" : "; one that never did shows only with --docker-socket";
  return orOk(findings, `${countOf(nodes.length, "node")} reporting${caveat}`);
}

export function underVoltage(facts: Facts): Outcome[] {
  const withFlags = knownNodes(facts).filter(
    ({ throttle, throttleSinceBoot }) =>
      typeof (throttle?.underVoltage ?? throttleSinceBoot?.underVoltage) === "boolean",
  );
  if (withFlags.length === 0) return [skipped({ needs: `a Pi's voltage flags in the ${REPORTS}` })];
  const findings = withFlags.flatMap(({ name, throttle, throttleSinceBoot }) => {
    const fix = "give it a stronger power supply or a shorter cable";
    if (throttle?.underVoltage) return finding(`${quote(name)} has under-voltage now, which slows it`, fix);
    if (!throttleSinceBoot?.underVoltage) return [];
    return finding(`${quote(name)} has had under-voltage since boot, but not now`, `${fix}; a reboot clears the flag`);
  });
  return orOk(findings, `none on the ${countOf(withFlags.length, "node")} that can tell`);
}

export function memoryCgroup(facts: Facts): Outcome[] {
  const engine = facts.docker.engine.value;
  const known = new Map(
    [
      [engine?.hostname ?? "the manager", engine?.memoryCgroup ?? null] as const,
      ...knownNodes(facts).map((node) => [node.name, node.memoryCgroup] as const),
    ].filter(([, isOn]) => isOn !== null),
  );
  if (known.size === 0) return [skipped({ needs: `--docker-socket, or ${REPORTS}` })];
  const findings = [...known]
    .filter(([, isOn]) => !isOn)
    .map(([name]) =>
      finding(
        `the memory cgroup is off on ${quote(name)}, so memory limits do nothing there`,
        "on a Pi, add cgroup_enable=memory to the one line of /boot/firmware/cmdline.txt and reboot",
      ),
    );
  return orOk(findings, `it is on for the ${countOf(known.size, "node")} that can tell`);
}

/** Whether the daemon can tell how much room is left for a background target, which otherwise never moves. */
export function capacityKnown({ config, targets, prometheus, docker }: Facts): Outcome[] {
  const background = targets.all.filter((target) => !hasPolicy(target) && !isMember(target));
  if (config.capacity.replicas !== undefined || background.length === 0)
    return orOk(
      [],
      background.length > 0
        ? "the config says how many replicas fit"
        : "no target is `background`, so the cluster's size need not be known",
    );
  const findings = background
    .filter(({ name, reservation }) => {
      const { memory, cpu } = reservation ?? targets.reservations.get(name) ?? {};
      return !memory && !cpu;
    })
    .map(({ name }) =>
      finding(
        `the background target ${name} reserves nothing, so there is no telling how many of its replicas fit`,
        "give it and the other targets a `reservation`, or set capacity.replicas",
      ),
    );
  const isListed = capabilitiesOf(config.platform).engine && docker.swarm.value !== undefined;
  if (isListed) return orOk(findings, "the room for background targets follows from the swarm's nodes");
  const nodes = prometheus.nodes.value;
  if (!nodes) return findings.length > 0 ? findings : [skipped({ needs: "Prometheus, or the swarm's nodes" })];
  if (nodes.every(({ totalMemory }) => totalMemory === null)) {
    findings.push(
      finding(
        "no agent tells its node's size, so background targets keep the replicas that they have",
        "run the agent on each node and the metrics function, or set capacity.replicas",
      ),
    );
  }
  return orOk(findings, "the room for background targets follows from the agents' reports");
}
