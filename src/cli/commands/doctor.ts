import type { Command } from "commander";
import { DEFAULT_INTERVAL, MAX_INTERVAL } from "../../agent/report.ts";
import { loadCluster } from "../../cluster/cluster-file.ts";
import { withManager } from "../../cluster/remote.ts";
import { loadConfig, requireSection } from "../../config/config.ts";
import { httpUrl } from "../../config/values.ts";
import { reachCluster } from "../../doctor/cluster.ts";
import { gather } from "../../doctor/facts.ts";
import { thisHost } from "../../doctor/gather/host.ts";
import { judge, type Result } from "../../doctor/judge.ts";
import type { Broker } from "../../mqtt/broker.ts";
import { InputError } from "../../support/errors.ts";
import { countOf, formatDuration } from "../../support/format.ts";
import { readSecret } from "../../support/secret.ts";
import { withTeardown } from "../../support/teardown.ts";
import { type BrokerFlags, brokerOf, loginOf, withBrokerFlags } from "../broker-options.ts";
import { clusterOption } from "../daemon-client.ts";
import { examples } from "../help.ts";
import { positiveDuration } from "../options.ts";
import { note, printJson, printTable } from "../output.ts";
import { printable } from "../screen-text.ts";

interface Flags extends Partial<BrokerFlags> {
  readonly config?: string;
  readonly cluster?: string;
  readonly dockerSocket?: string;
  readonly daemon?: string;
  readonly wait?: number;
  readonly json?: boolean;
}

/** Long enough to hear every agent once. */
const DEFAULT_WAIT = DEFAULT_INTERVAL + 1;
/** Over SSH, each connection first has to start a Docker client on a Pi. */
const CLUSTER_WAIT = 15;

function brokerIn({ broker: url, user, passwordFile }: Flags): Broker | undefined {
  if (url === undefined) {
    if ((user ?? passwordFile) !== undefined) throw new InputError("--user and --password-file need --broker");
    return undefined;
  }
  const broker = brokerOf({ broker: url, user, passwordFile });
  if (broker.password) readSecret(broker.password);
  return broker;
}

function rowsOf(result: Result): string[][] {
  if (result.status !== "finding") return [[result.status, result.check, result.message]];
  return [
    ["FINDING", result.check, result.message],
    ["", "", `fix: ${result.fix}`],
  ];
}

async function examineHere(flags: Flags, wait: number): Promise<Result[]> {
  const { config: file, dockerSocket, daemon: daemonUrl } = flags;
  if (file === undefined) throw new InputError("give --config FILE or --cluster FILE, to say what to check");
  const loaded = loadConfig(file);
  const monitor = requireSection(loaded, "monitor", file);
  const config = { ...loaded, monitor, platform: requireSection(loaded, "platform", file) };
  if (daemonUrl !== undefined && !httpUrl.safeParse(daemonUrl).success)
    throw new InputError("--daemon must look like http://HOST:9470, with no login");
  if (dockerSocket === "") throw new InputError("--docker-socket must be the path of a socket");
  return judge(await gather({ config, host: thisHost(), broker: brokerIn(flags), dockerSocket, daemonUrl, wait }));
}

function examineCluster(file: string, flags: Flags, wait: number): Promise<Result[]> {
  const login = loginOf(flags);
  if (login?.password) readSecret(login.password);
  const warnings = new Set<string>();
  return withManager(loadCluster(file), (manager) =>
    withTeardown(async (teardown) => {
      const reach = { manager, teardown, warn: (message: string) => void warnings.add(message) };
      const { asOnCluster, ...setUp } = await reachCluster(reach, login);
      const results = judge(await gather({ ...setUp, wait }));
      for (const warning of warnings) note(printable(warning));
      return results.map((result) => ({ ...result, message: asOnCluster(result.message) }));
    }),
  );
}

async function run(flags: Flags): Promise<void> {
  const { cluster, wait = cluster === undefined ? DEFAULT_WAIT : CLUSTER_WAIT } = flags;
  if (wait > 2 * MAX_INTERVAL) throw new InputError(`--wait must be at most ${formatDuration(2 * MAX_INTERVAL)}`);
  const checks = await (cluster === undefined ? examineHere(flags, wait) : examineCluster(cluster, flags, wait));
  const count = (wanted: Result["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const findings = count("finding");
  process.exitCode = findings > 0 ? 1 : 0;
  if (flags.json) return printJson({ findings, checks });
  printTable(checks.flatMap(rowsOf).map((row) => row.map(printable)));
  process.stdout.write(`\n${countOf(findings, "finding")}, ${count("ok")} ok, ${count("skipped")} skipped\n`);
}

export function define(command: Command): void {
  command
    .option("--config <file>", "the daemon's config")
    .addOption(clusterOption().conflicts(["config", "broker", "dockerSocket", "daemon"]));
  withBrokerFlags(command)
    .options.find(({ long }) => long === "--broker")
    ?.makeOptionMandatory(false);
  command
    .option("--docker-socket <path>", "the manager's Docker socket")
    .option("--daemon <url>", "the running daemon, as http://HOST:9470")
    .option(
      "--wait <time>",
      `how long to wait for each answer, and for the agents' reports (default: ${DEFAULT_WAIT}s, or ${CLUSTER_WAIT}s with --cluster)`,
      positiveDuration,
    )
    .option("--json", "print one JSON document")
    .addHelpText(
      "after",
      examples(
        "fuzzyscale doctor --cluster cluster.yml",
        "fuzzyscale doctor --config fuzzyscale.yml --daemon http://127.0.0.1:9470",
      ),
    )
    .action(run);
}
