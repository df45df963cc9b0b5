import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Command, Option } from "commander";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { functionName } from "../../config/values.ts";
import { configText, type Draft, visible } from "../../setup/init/config-text.ts";
import { STOCK_PORTS } from "../../setup/init/monitor-search.ts";
import { propose, summaryOf } from "../../setup/init/proposal.ts";
import { review } from "../../setup/init/review.ts";
import { type Site, type Survey, survey } from "../../setup/init/survey.ts";
import { Failure, InputError } from "../../util/errors.ts";
import { alreadyThere, writeNewFile } from "../../util/files.ts";
import type { Endpoint } from "../../util/http-client.ts";
import { readSecret, type SecretSource } from "../../util/secret.ts";
import { shownUrl } from "../../util/url.ts";
import { urlIn } from "../daemon-client.ts";
import { gatewayPassword, PASSWORD_VARIABLE } from "../options.ts";
import { examples, note, schemaLine } from "../output.ts";
import { MissingChoice, shellWord, USUAL_CONFIG } from "../usage-errors.ts";

interface Flags {
  readonly gateway?: string;
  readonly user?: string;
  readonly passwordFile?: string;
  readonly namespace?: string;
  readonly docker?: string;
  readonly prometheus?: string;
  readonly metrics?: string;
  readonly monitorUser?: string;
  readonly monitorPasswordFile?: string;
  readonly monitorTokenFile?: string;
  readonly file: string;
}

/** The clients name the config's keys in their advice, and there is no config yet. */
const FLAGS_FOR_KEYS: readonly (readonly [RegExp, string])[] = [
  [/set platform\.user and platform\.password/, `give --password-file FILE, or set ${PASSWORD_VARIABLE}`],
  [/set monitor\.user .*/, "give --monitor-user and --monitor-password-file, or --monitor-token-file"],
  [/monitor\.user and monitor\.password/, "--monitor-user and --monitor-password-file"],
  [/monitor\.token/, "--monitor-token-file"],
  [/platform\.socket or platform\.url/, "--docker"],
  [/platform\.url/, "--gateway"],
  [/platform\.user/, "--user"],
  [/monitor\.url/, "--prometheus"],
  [/monitor\.type scrape/, "--metrics"],
];

/** A refused URL is not repeated, because it may hold a secret. */
function urlOf(flag: string, text: string): string {
  if (/[?#\s]/.test(urlIn(flag, text)))
    throw new InputError(`${flag}: expected a URL such as http://HOST:PORT, with no query: it goes into the file`);
  return text;
}

/** It is read at once, so that a wrong path is not taken for a fault of the server. */
function readable(secret: SecretSource): SecretSource {
  readSecret(secret);
  return "file" in secret ? { file: resolve(secret.file) } : secret;
}

function platformOf({ gateway, docker, user = "admin", passwordFile, namespace }: Flags): Site["platform"] {
  if (docker && /^(?!unix:)[a-z]+:\/\//i.test(docker))
    return { type: "swarm", socket: "", url: urlOf("--docker", docker.replace(/^tcp:/, "http:")) };
  if (docker) return { type: "swarm", socket: resolve(docker.replace(/^unix:\/\//, "")) };
  if (gateway === undefined)
    throw new MissingChoice(
      "say what to look at: --gateway http://HOST:8080 for OpenFaaS, or --docker /var/run/docker.sock for a swarm",
    );
  if (namespace !== undefined && !functionName.safeParse(namespace).success)
    throw new InputError("--namespace: expected letters, digits, dots, hyphens and underscores");
  const secret = gatewayPassword(passwordFile);
  const password = secret && readable(secret);
  return { type: "openfaas", url: urlOf("--gateway", gateway), user, password, namespace };
}

function monitorLoginOf({ monitorUser, monitorPasswordFile, monitorTokenFile }: Flags): Omit<Endpoint, "url"> | null {
  if (monitorTokenFile !== undefined) return { token: readable({ file: monitorTokenFile }) };
  if (monitorUser === undefined && monitorPasswordFile === undefined) return null;
  if (monitorUser === undefined || monitorPasswordFile === undefined)
    throw new InputError("give --monitor-user and --monitor-password-file together");
  return { user: monitorUser, password: readable({ file: monitorPasswordFile }) };
}

function monitorOf(flags: Flags): Site["monitor"] {
  const { prometheus, metrics } = flags;
  const login = monitorLoginOf(flags);
  if (prometheus !== undefined) return { type: "prometheus", url: urlOf("--prometheus", prometheus), ...login };
  if (metrics !== undefined) return { type: "scrape", url: urlOf("--metrics", metrics), ...login };
  if (login) throw new InputError("the monitor's login needs --prometheus or --metrics");
  return undefined;
}

function rewordForFlags(error: unknown): never {
  if (error instanceof Failure)
    error.message = FLAGS_FOR_KEYS.reduce((text, [key, flag]) => text.replace(key, flag), error.message);
  throw error;
}

/** A stock stack keeps the gateway's metrics to its own network. */
function howToGetMetrics({ platform }: Draft, file: string | null): string[] {
  const { metrics, prometheus } = STOCK_PORTS;
  const hasGateway = capabilitiesOf(platform).gateway !== undefined;
  const page = hasGateway ? `${metrics}/metrics` : "PORT/metrics";
  const publishing = [
    `A gateway has its metrics on port ${metrics}, with no login. If neither is published, do that on a swarm manager:`,
    "",
    `  docker service update --publish-add ${metrics}:${metrics} GATEWAY_SERVICE`,
  ];
  return [
    "No metrics were found, so this config cannot scale, and its dry run sees no load.",
    `Add a \`monitor\` to it, or ${file === null ? "" : "delete it and "}run init again with one of these:`,
    "",
    `  --prometheus http://HOST:${prometheus}`,
    `  --metrics http://HOST:${page}`,
    ...(hasGateway ? ["", ...publishing] : []),
  ];
}

function nextSteps(file: string): string[] {
  const word = shellWord(file);
  return [
    'Check the figures marked "guess". Once the decisions look right, remove `dryRun: true` and restart.',
    "",
    `  fuzzyscale run --config ${word}      # logs what it would do`,
    `  fuzzyscale status --config ${word}   # in another terminal`,
    `  fuzzyscale doctor --config ${word}   # checks the set-up again`,
  ];
}

function printSearch({ tried, monitor }: Survey): void {
  if (tried.length === 0) return;
  note("Looked for the gateway's metrics, without its password:");
  for (const line of tried) note(`  ${visible(line)}`);
  if (monitor) note(`The config reads them from ${shownUrl(monitor.url)}.`);
}

async function run(flags: Flags): Promise<void> {
  const site = { platform: platformOf(flags), monitor: monitorOf(flags) };
  const file = flags.file === "-" ? null : flags.file;
  if (file !== null && existsSync(file)) throw alreadyThere(file);

  const found = await survey(site).catch(rewordForFlags);
  const first = {
    platform: found.platform,
    monitor: found.monitor,
    proxies: found.proxies,
    proposals: propose(found),
    warnings: [],
  };
  const draft = await review(first, dirname(resolve(file ?? USUAL_CONFIG)));
  const text = schemaLine("config") + configText(draft);
  if (file === null) process.stdout.write(text);
  else await writeNewFile(file, text);

  printSearch(found);
  for (const warning of draft.warnings) note(`warning: ${visible(warning)}`);
  const summary = summaryOf(draft.proposals, capabilitiesOf(found.platform).noun);
  note(`Found ${summary}. ${file === null ? `Save the config as ${USUAL_CONFIG}` : `Wrote ${file}`}.`);
  for (const line of draft.monitor ? nextSteps(file ?? USUAL_CONFIG) : howToGetMetrics(draft, file)) note(line);
}

export function define(command: Command): void {
  const ofGateway = ["gateway", "user", "passwordFile", "namespace"];
  command
    .option("--gateway <url>", "the OpenFaaS gateway to look at")
    .option("--user <name>", "its user (default: admin)")
    .option("--password-file <file>", `holds its password; or set ${PASSWORD_VARIABLE}`)
    .option("--namespace <name>", "the functions' namespace, where the gateway has them")
    .addOption(
      new Option("--docker <socket|url>", "or a swarm manager's socket, or a proxy of it").conflicts(ofGateway),
    )
    .option("--prometheus <url>", "the Prometheus that has their metrics (default: looked for on the gateway's host)")
    .addOption(
      new Option("--metrics <url>", "or a metrics page, such as http://HOST:8082/metrics").conflicts("prometheus"),
    )
    .option("--monitor-user <name>", "the user for --prometheus or --metrics, if it needs a login")
    .option("--monitor-password-file <file>", "holds that user's password")
    .addOption(
      new Option("--monitor-token-file <file>", "or holds a bearer token").conflicts([
        "monitorUser",
        "monitorPasswordFile",
      ]),
    )
    .option("--file <file>", "the config to write, which must not exist; - is stdout", USUAL_CONFIG)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale init --gateway http://HOST:8080 --password-file password",
        "fuzzyscale init --gateway http://HOST:8080 --password-file password --prometheus http://HOST:9090",
        "fuzzyscale init --docker /var/run/docker.sock --file -",
      ),
    )
    .action(run);
}
