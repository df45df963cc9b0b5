import { type Command, Option } from "commander";
import { DEFAULT_INTERVAL, MAX_INTERVAL } from "../../adapters/agent/report.ts";
import type { Broker } from "../../adapters/mqtt/broker.ts";
import { loadWithStatedListen, requireMonitor, requireSection } from "../../config/config.ts";
import { loadCluster } from "../../setup/cluster/cluster-file.ts";
import { withManager } from "../../setup/cluster/remote.ts";
import { TUNNEL_SECONDS } from "../../setup/cluster/tunnel.ts";
import { tunnelToCluster } from "../../setup/doctor/cluster.ts";
import { gatherDaemon, type Remark, remarksOn } from "../../setup/doctor/daemon.ts";
import { thisHost } from "../../setup/doctor/docker.ts";
import {
  type Deployment,
  gatherFacts,
  type Result,
  runChecks,
  runChecksWithoutConfig,
} from "../../setup/doctor/doctor.ts";
import { unmeasuredAsyncCalls } from "../../setup/doctor/platform.ts";
import { withTeardown } from "../../util/async.ts";
import { InputError } from "../../util/errors.ts";
import { countOf, formatDuration } from "../../util/format.ts";
import { readSecret } from "../../util/secret.ts";
import { printable, printTables } from "../../util/terminal.ts";
import { type BrokerFlags, brokerOf, loginOf, withBrokerFlags } from "../broker-options.ts";
import { clusterOption, urlIn, urlOf } from "../daemon-client.ts";
import { positiveDuration } from "../options.ts";
import { examples, note, printJson } from "../output.ts";
import { MissingChoice } from "../usage-errors.ts";

export interface Report {
  readonly checks: readonly Result[];
  readonly remarks: readonly Remark[];
}

const countWith = (wanted: Result["status"], checks: readonly Result[]): number =>
  checks.filter(({ status }) => status === wanted).length;

function rowsOf(result: Result): string[][] {
  if (result.status === "skipped") return [];
  if (result.status !== "finding") return [[result.status, result.check, result.message]];
  return [
    ["FINDING", result.check, result.message],
    ["", "", `fix: ${result.fix}`],
  ];
}

/** A row for each thing that is needed, with the checks that wait for it. */
function skipRows(checks: readonly Result[]): string[][] {
  const skips = checks.filter(({ status }) => status === "skipped");
  return [...new Set(skips.map(({ message }) => message))].map((need) => {
    const names = new Set(skips.filter(({ message }) => message === need).map(({ check }) => check));
    const ranInPart = (name: string): boolean => checks.some((one) => one.check === name && one.status !== "skipped");
    return [
      "skipped",
      `${need}: ${Array.from(names, (name) => (ranInPart(name) ? `part of ${name}` : name)).join(", ")}`,
    ];
  });
}

/** Remarks come last, beside the count, where the eye lands. */
function printReport({ checks, remarks }: Report): void {
  const counts = [
    countOf(countWith("finding", checks), "finding"),
    ...(remarks.length > 0 ? [countOf(remarks.length, "remark")] : []),
    `${countWith("ok", checks)} ok`,
    `${countWith("skipped", checks)} skipped`,
  ];
  const remarkRows = remarks.map(({ kind, message }) => ["REMARK", kind, message]);
  const tables = [checks.flatMap(rowsOf), skipRows(checks), remarkRows, [[counts.join(", ")]]];
  printTables(tables);
}

interface Flags extends Partial<BrokerFlags> {
  readonly config?: string;
  readonly cluster?: string;
  readonly dockerSocket?: string;
  readonly url?: string;
  readonly daemon?: string;
  readonly wait?: number;
  readonly json?: boolean;
}

/** Long enough to hear every agent once. */
const DEFAULT_WAIT = DEFAULT_INTERVAL + 1;
/** Over SSH, a report may be held up on its way. */
const CLUSTER_LISTEN = 15;

function brokerIn({ broker: url, user, passwordFile }: Flags): Broker | undefined {
  if (url === undefined) {
    if ((user ?? passwordFile) !== undefined) throw new InputError("--user and --password-file need --broker");
    return undefined;
  }
  const broker = brokerOf({ broker: url, user, passwordFile });
  if (broker.password) readSecret(broker.password);
  return broker;
}

function daemonIn({ url, daemon }: Flags): string | undefined {
  if (url !== undefined) return urlIn("--url", url);
  return daemon === undefined ? undefined : urlIn("--daemon", daemon);
}

async function examine(deployment: Deployment): Promise<Report> {
  const facts = await gatherFacts(deployment);
  return {
    checks: runChecks(facts),
    remarks: [...remarksOn(facts.daemon, facts.targets.all), ...unmeasuredAsyncCalls(facts)],
  };
}

async function examineDaemon(flags: Flags, wait: number): Promise<Report> {
  const daemonUrl = daemonIn(flags);
  if (daemonUrl === undefined)
    throw new MissingChoice("give --config FILE, --url URL or --cluster FILE, to say what to check");
  if (brokerIn(flags) || flags.dockerSocket !== undefined)
    throw new InputError("--broker and --docker-socket need --config");
  const daemon = await gatherDaemon({ daemonUrl }, wait);
  return { checks: runChecksWithoutConfig({ daemon }), remarks: remarksOn(daemon, []) };
}

function examineHere(flags: Flags, wait: number): Promise<Report> {
  const { config: file, dockerSocket } = flags;
  if (file === undefined) return examineDaemon(flags, wait);
  const { config: loaded, listen } = loadWithStatedListen(file);
  const monitor = requireMonitor(loaded, file);
  const config = { ...loaded, monitor, platform: requireSection(loaded, "platform", file) };
  const addresses = { daemonUrl: daemonIn(flags), listenUrl: listen?.port ? urlOf(listen, file) : undefined };
  if (dockerSocket === "") throw new InputError("--docker-socket must be the path of a socket");
  return examine({ config, host: thisHost(), broker: brokerIn(flags), dockerSocket, ...addresses, wait });
}

function examineCluster(file: string, flags: Flags, wait: number): Promise<Report> {
  const login = loginOf(flags);
  if (login?.password) readSecret(login.password);
  const warnings = new Set<string>();
  return withManager(loadCluster(file), (manager) =>
    withTeardown(async (teardown) => {
      const session = { manager, teardown, warn: (message: string) => void warnings.add(message) };
      const { withClusterAddresses, ...deployment } = await tunnelToCluster(session, login);
      const { checks, remarks } = await examine({ ...deployment, wait, listen: flags.wait ?? CLUSTER_LISTEN });
      for (const warning of warnings) note(printable(warning));
      return { checks: checks.map((one) => ({ ...one, message: withClusterAddresses(one.message) })), remarks };
    }),
  );
}

async function run(flags: Flags): Promise<void> {
  const { cluster, wait = cluster === undefined ? DEFAULT_WAIT : TUNNEL_SECONDS } = flags;
  if (wait > 2 * MAX_INTERVAL) throw new InputError(`--wait must be at most ${formatDuration(2 * MAX_INTERVAL)}`);
  const report = await (cluster === undefined ? examineHere(flags, wait) : examineCluster(cluster, flags, wait));
  const findings = countWith("finding", report.checks);
  process.exitCode = findings > 0 ? 1 : 0;
  if (flags.json) printJson({ findings, ...report });
  else printReport(report);
}

export function define(command: Command): void {
  command
    .option("--config <file>", "the daemon's config")
    .option("--url <url>", "the daemon's address (default: an api.listen in the config)")
    .addOption(clusterOption().conflicts(["config", "url", "broker", "dockerSocket", "daemon"]));
  withBrokerFlags(command)
    .options.find(({ long }) => long === "--broker")
    ?.makeOptionMandatory(false);
  command
    .option("--docker-socket <path>", "the manager's Docker socket")
    .addOption(new Option("--daemon <url>", "the same as --url").conflicts("url"))
    .option(
      "--wait <time>",
      `how long to wait for each answer, and for the agents' reports (default: ${DEFAULT_WAIT}s, or ${TUNNEL_SECONDS}s and ${CLUSTER_LISTEN}s with --cluster)`,
      positiveDuration,
    )
    .option("--json", "print one JSON document")
    .addHelpText(
      "after",
      examples("fuzzyscale doctor --config fuzzyscale.yml", "fuzzyscale doctor --cluster cluster.yml"),
    )
    .action(run);
}
