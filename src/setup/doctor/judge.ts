import { anonymousAccess, brokerAcl, brokerLogin } from "./checks/broker.ts";
import { capacityKnown } from "./checks/capacity.ts";
import { clockSkew } from "./checks/clocks.ts";
import { apiVersion, dockerAnswers, managerAddress } from "./checks/docker.ts";
import { missingSeries, prometheusAnswers, retention, scrapeInterval } from "./checks/monitor.ts";
import { memoryCgroup, silentAgents, underVoltage } from "./checks/nodes.ts";
import { daemonRuns, gatewayLogin, replicaClamp, targetsExist } from "./checks/platform.ts";
import { overriddenWrites, secondScaler } from "./checks/second-scaler.ts";
import type { Facts } from "./facts.ts";
import { type Outcome, skipped } from "./outcome.ts";

export type Result = { readonly check: string } & Outcome;

/** Scripts read these names: see docs/operations.md. */
const CHECKS: Readonly<Record<string, (facts: Facts) => Outcome[]>> = {
  "gateway-login": gatewayLogin,
  "replica-clamp": replicaClamp,
  docker: dockerAnswers,
  "docker-api": apiVersion,
  "manager-address": managerAddress,
  targets: targetsExist,
  capacity: capacityKnown,
  daemon: daemonRuns,
  "second-scaler": secondScaler,
  prometheus: prometheusAnswers,
  retention,
  "scrape-interval": scrapeInterval,
  series: missingSeries,
  "broker-login": brokerLogin,
  "broker-anonymous": anonymousAccess,
  "broker-acl": brokerAcl,
  agents: silentAgents,
  "under-voltage": underVoltage,
  "memory-cgroup": memoryCgroup,
  "clock-skew": clockSkew,
};

/** One result or more for every check. */
export function judge(facts: Facts): Result[] {
  return Object.entries(CHECKS).flatMap(([check, run]) => run(facts).map((outcome) => ({ check, ...outcome })));
}

/** The same checks, of which only those that ask the daemon alone can run. */
export function judgeWithoutConfig(facts: Pick<Facts, "daemon">): Result[] {
  const unchecked = skipped({ needs: "--config" });
  const outcomes: Readonly<Record<string, Outcome[]>> = {
    daemon: daemonRuns(facts),
    "second-scaler": [unchecked, ...overriddenWrites(facts)],
  };
  return Object.keys(CHECKS).flatMap((check) => (outcomes[check] ?? [unchecked]).map((one) => ({ check, ...one })));
}
