import { type Command, Option } from "commander";
import { DEFAULT_INTERVAL, MAX_INTERVAL } from "../../agent/report.ts";
import { loadCluster } from "../../cluster/cluster-file.ts";
import { withManager } from "../../cluster/remote.ts";
import { TUNNEL_SECONDS } from "../../cluster/tunnel.ts";
import { requireSection } from "../../config/config.ts";
import { loadWithStatedListen } from "../../config/stated-listen.ts";
import { reachCluster } from "../../doctor/cluster.ts";
import { gather, type SetUp } from "../../doctor/facts.ts";
import { gatherDaemon } from "../../doctor/gather/daemon.ts";
import { thisHost } from "../../doctor/gather/host.ts";
import { judge, judgeWithoutConfig } from "../../doctor/judge.ts";
import { remarksOn } from "../../doctor/remarks.ts";
import type { Broker } from "../../mqtt/broker.ts";
import { InputError } from "../../support/errors.ts";
import { formatDuration } from "../../support/format.ts";
import { readSecret } from "../../support/secret.ts";
import { withTeardown } from "../../support/teardown.ts";
import { type BrokerFlags, brokerOf, loginOf, withBrokerFlags } from "../broker-options.ts";
import { clusterOption, urlOf } from "../daemon-client.ts";
import { examples } from "../help.ts";
import { MissingChoice } from "../missing-input.ts";
import { positiveDuration } from "../options.ts";
import { note, printJson } from "../output.ts";
import { printable } from "../screen-text.ts";
import { urlIn } from "../url-flag.ts";
import { countWith, printReport, type Report } from "./doctor/report.ts";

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

async function examine(setUp: SetUp): Promise<Report> {
  const facts = await gather(setUp);
  return { checks: judge(facts), remarks: remarksOn(facts.daemon, facts.targets.all) };
}

async function examineDaemon(flags: Flags, wait: number): Promise<Report> {
  const daemonUrl = daemonIn(flags);
  if (daemonUrl === undefined)
    throw new MissingChoice("give --config FILE, --url URL or --cluster FILE, to say what to check");
  if (brokerIn(flags) || flags.dockerSocket !== undefined)
    throw new InputError("--broker and --docker-socket need --config");
  const daemon = await gatherDaemon({ daemonUrl }, wait);
  return { checks: judgeWithoutConfig({ daemon }), remarks: remarksOn(daemon, []) };
}

function examineHere(flags: Flags, wait: number): Promise<Report> {
  const { config: file, dockerSocket } = flags;
  if (file === undefined) return examineDaemon(flags, wait);
  const { config: loaded, listen } = loadWithStatedListen(file);
  const monitor = requireSection(loaded, "monitor", file);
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
      const reach = { manager, teardown, warn: (message: string) => void warnings.add(message) };
      const { asOnCluster, ...setUp } = await reachCluster(reach, login);
      const { checks, remarks } = await examine({ ...setUp, wait, listen: flags.wait ?? CLUSTER_LISTEN });
      for (const warning of warnings) note(printable(warning));
      return { checks: checks.map((one) => ({ ...one, message: asOnCluster(one.message) })), remarks };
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
