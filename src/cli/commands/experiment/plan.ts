// From the flags to the sweeps that they ask for, on this machine or against a cluster.
import { httpUrl } from "../../../config/values.ts";
import { BROKERS, DECISION_MODES } from "../../../traffic/demo/local-cluster.ts";
import { MESSAGE_COST, REPLICAS } from "../../../traffic/demo/plan.ts";
import { sweepLocally } from "../../../traffic/experiment/local.ts";
import { type SweepOptions, sweep } from "../../../traffic/experiment/sweep.ts";
import { InputError } from "../../../util/errors.ts";
import { countOf, formatDuration } from "../../../util/format.ts";
import { createLogger } from "../../../util/log.ts";
import { brokerOf } from "../../broker-options.ts";
import type { Flags } from "./options.ts";

export interface Plan {
  readonly where: string;
  readonly window: number;
  readonly sweeps: readonly ((options: SweepOptions) => Promise<void>)[];
}

const WINDOWS = { local: 2, cluster: 20 };

const isLocalBroker = (name: string): name is keyof typeof BROKERS => Object.hasOwn(BROKERS, name);

function refuse(given: Readonly<Record<string, unknown>>, why: string): void {
  const flag = Object.keys(given).find((name) => given[name] !== undefined);
  if (flag) throw new InputError(`${flag} ${why}`);
}

function localPlan(flags: Flags, broker: keyof typeof BROKERS): Plan {
  const { metrics, status, gatewayMetrics, user, passwordFile } = flags;
  refuse(
    { "--metrics": metrics, "--status": status, "--gateway-metrics": gatewayMetrics },
    "is for a cluster; give its broker too, as --broker mqtt://HOST:PORT",
  );
  refuse({ "--user": user, "--password-file": passwordFile }, "is for a cluster's broker; a local one has no login");
  const { decision: wanted = "inline", messageCost = MESSAGE_COST, replicas = REPLICAS } = flags;
  const range = replicas.min < replicas.max ? `${replicas.min} to ` : "";
  return {
    where: `on this machine, with ${range}${countOf(replicas.max, "replica")} and ${formatDuration(messageCost)} a message`,
    window: flags.window ?? WINDOWS.local,
    sweeps: (wanted === "both" ? DECISION_MODES : [wanted]).map((decision) => async (options) => {
      const log = await createLogger("warn");
      await sweepLocally({ broker, decision, messageCost, replicas, log, signal: options.signal }, options);
    }),
  };
}

/** A refused URL is not repeated, because it may hold a password. */
function urlOf(flag: string, text: string | undefined): string {
  if (text === undefined) throw new InputError(`against a cluster, ${flag} URL is needed too; see --help`);
  if (httpUrl.safeParse(text).success) return text;
  throw new InputError(`${flag} must start with http:// or https://, and hold no login`);
}

function clusterPlan(flags: Flags): Plan {
  if (!flags.broker.includes(":")) throw new InputError("--broker must be embedded, mosquitto or mqtt://HOST:PORT");
  const broker = brokerOf(flags);
  refuse(
    { "--decision": flags.decision },
    "is for local runs, since a cluster is left as it is; deploy the gatherer with DECISION_MODE=inline or gateway, and give --gateway-metrics to record the mode that runs",
  );
  refuse(
    { "--message-cost": flags.messageCost, "--replicas": flags.replicas },
    "is for local runs; on a cluster the stack sets the cost, and the daemon's config the replicas",
  );
  const metrics = urlOf("--metrics", flags.metrics);
  const status = urlOf("--status", flags.status).replace(/(\/status)?\/*$/, "/status");
  const gatewayMetrics = flags.gatewayMetrics === undefined ? null : urlOf("--gateway-metrics", flags.gatewayMetrics);
  return {
    where: `at ${broker.url}${gatewayMetrics ? "" : " (the decision mode is unknown without --gateway-metrics)"}`,
    window: flags.window ?? WINDOWS.cluster,
    sweeps: [(options) => sweep({ broker, metrics, status, gatewayMetrics }, options)],
  };
}

export function planOf(flags: Flags): Plan {
  return isLocalBroker(flags.broker) ? localPlan(flags, flags.broker) : clusterPlan(flags);
}
