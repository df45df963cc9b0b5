import { type Command, Option } from "commander";
import { DEFAULT_INTERVAL, MAX_INTERVAL } from "../../agent/report.ts";
import { loadConfig, requireSection } from "../../config/config.ts";
import { httpUrl } from "../../config/values.ts";
import { gather } from "../../doctor/facts.ts";
import { thisHost } from "../../doctor/gather/host.ts";
import { judge, type Result } from "../../doctor/judge.ts";
import type { Broker } from "../../mqtt/broker.ts";
import { InputError } from "../../support/errors.ts";
import { countOf, formatDuration } from "../../support/format.ts";
import { readSecret } from "../../support/secret.ts";
import { type BrokerFlags, brokerOf, withBrokerFlags } from "../broker-options.ts";
import { positiveDuration } from "../options.ts";
import { printJson, printTable } from "../output.ts";

interface Flags extends Partial<BrokerFlags> {
  readonly config: string;
  readonly dockerSocket?: string;
  readonly daemon?: string;
  readonly wait: number;
  readonly json?: boolean;
}

/** Long enough to hear every agent once. */
const DEFAULT_WAIT = DEFAULT_INTERVAL + 1;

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

async function run(flags: Flags): Promise<void> {
  const { config: file, dockerSocket, daemon: daemonUrl, wait } = flags;
  const loaded = loadConfig(file);
  const monitor = requireSection(loaded, "monitor", file);
  const config = { ...loaded, monitor, platform: requireSection(loaded, "platform", file) };
  if (daemonUrl !== undefined && !httpUrl.safeParse(daemonUrl).success)
    throw new InputError("--daemon must look like http://HOST:9470, with no login");
  if (dockerSocket === "") throw new InputError("--docker-socket must be the path of a socket");
  if (wait > 2 * MAX_INTERVAL) throw new InputError(`--wait must be at most ${formatDuration(2 * MAX_INTERVAL)}`);

  const broker = brokerIn(flags);
  const checks = judge(await gather({ config, host: thisHost(), broker, dockerSocket, daemonUrl, wait }));
  const count = (wanted: Result["status"]): number => checks.filter(({ status }) => status === wanted).length;
  const findings = count("finding");
  process.exitCode = findings > 0 ? 1 : 0;
  if (flags.json) return printJson({ findings, checks });
  printTable(checks.flatMap(rowsOf));
  process.stdout.write(`\n${countOf(findings, "finding")}, ${count("ok")} ok, ${count("skipped")} skipped\n`);
}

export function define(command: Command): void {
  command.requiredOption("--config <file>", "the daemon's config");
  withBrokerFlags(command)
    .options.find(({ long }) => long === "--broker")
    ?.makeOptionMandatory(false);
  command
    .option("--docker-socket <path>", "the manager's Docker socket")
    .option("--daemon <url>", "the running daemon, as http://HOST:9470")
    .addOption(
      new Option("--wait <time>", "how long to wait for each answer, and for the agents' reports")
        .argParser(positiveDuration)
        .default(DEFAULT_WAIT, `${DEFAULT_WAIT}s`),
    )
    .option("--json", "print one JSON document")
    .addHelpText(
      "after",
      "\nExample:\n  fuzzyscale doctor --config fuzzyscale.yml --docker-socket /var/run/docker.sock",
    )
    .action(run);
}
