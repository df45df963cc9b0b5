import { hasPolicy, isMember } from "../../../core/settings.ts";
import type { Facts } from "../facts.ts";
import { finding, type Outcome, orOk, skipped } from "../outcome.ts";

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
  const isListed = config.platform.type === "swarm" && docker.swarm.value !== undefined;
  if (isListed) return orOk(findings, "the room for background targets follows from the swarm's nodes");
  const series = prometheus.nodeSeries.value;
  if (!series) return findings.length > 0 ? findings : [skipped({ needs: "Prometheus, or the swarm's nodes" })];
  if (!series.some(({ labels }) => labels.__name__ === "node_memory_bytes")) {
    findings.push(
      finding(
        "no agent tells its node's size, so background targets keep the replicas that they have",
        "run this version's agent on each node and its metrics function, or set capacity.replicas",
      ),
    );
  }
  return orOk(findings, "the room for background targets follows from the agents' reports");
}
