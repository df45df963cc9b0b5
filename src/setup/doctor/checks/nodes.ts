import { NODE_TOPICS } from "../../../adapters/agent/report.ts";
import { countOf, formatDuration, quote } from "../../../util/format.ts";
import type { Facts } from "../facts.ts";
import { finding, type Outcome, orOk, skipped } from "../outcome.ts";
import { nodeStates, nodesInPrometheus } from "./node-states.ts";

const REPORTS = "agents' reports, through --broker or Prometheus";

export function silentAgents(facts: Facts): Outcome[] {
  const session = facts.broker.session.value;
  if (!session && nodesInPrometheus(facts.prometheus).size === 0) return [skipped({ needs: REPORTS })];
  const nodes = nodeStates(facts);
  const isAnyoneHeard = session?.reports.size || nodesInPrometheus(facts.prometheus).size;
  if (session && !isAnyoneHeard) {
    return [
      finding(
        `no report came in ${formatDuration(session.listened)}: no agent reports, or an ACL drops the reports, which looks the same`,
        `check that the agents run, that they may write ${NODE_TOPICS.filter} and this user may read it, and that --wait is above their interval`,
      ),
    ];
  }
  const findings = nodes
    .filter(([, { up }]) => !up)
    .map(([name]) => {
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
  const sensed = nodeStates(facts).filter(([, node]) => (node.underVoltage ?? node.underVoltageSinceBoot) !== null);
  if (sensed.length === 0) return [skipped({ needs: `a Pi's voltage flags in the ${REPORTS}` })];
  const findings = sensed.flatMap(([name, node]) => {
    const fix = "give it a stronger power supply or a shorter cable";
    if (node.underVoltage) return finding(`${quote(name)} has under-voltage now, which slows it`, fix);
    if (!node.underVoltageSinceBoot) return [];
    return finding(`${quote(name)} has had under-voltage since boot, but not now`, `${fix}; a reboot clears the flag`);
  });
  return orOk(findings, `none on the ${countOf(sensed.length, "node")} that can tell`);
}

export function memoryCgroup(facts: Facts): Outcome[] {
  const engine = facts.docker.engine.value;
  const known = new Map(
    [
      [engine?.hostname ?? "the manager", engine?.memoryCgroup ?? null] as const,
      ...nodeStates(facts).map(([name, node]) => [name, node.memoryCgroup] as const),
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
