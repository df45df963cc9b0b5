import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Command, Option } from "commander";
import { functionName, httpUrl } from "../../config/values.ts";
import { configText, type Draft } from "../../init/config-text.ts";
import { propose, summaryOf } from "../../init/proposal.ts";
import { review } from "../../init/review.ts";
import { type Site, survey } from "../../init/survey.ts";
import { visible } from "../../init/yaml-text.ts";
import { Failure, InputError } from "../../support/errors.ts";
import { alreadyThere, writeNewFile } from "../../support/new-file.ts";
import { packagePath } from "../../support/package-root.ts";
import { readSecret } from "../../support/secret.ts";
import { gatewayPassword, PASSWORD_VARIABLE } from "../gateway-password.ts";
import { examples } from "../help.ts";
import { note } from "../output.ts";

interface Flags {
  readonly gateway?: string;
  readonly user?: string;
  readonly passwordFile?: string;
  readonly namespace?: string;
  readonly docker?: string;
  readonly prometheus?: string;
  readonly metrics?: string;
  readonly file: string;
}

const USUAL_FILE = "fuzzyscale.yml";

/** The clients name the config's keys in their advice, and there is no config yet. */
const FLAGS_FOR_KEYS: readonly (readonly [RegExp, string])[] = [
  [/set platform\.user and platform\.password/, `give --password-file FILE, or set ${PASSWORD_VARIABLE}`],
  [/set monitor\.user .*/, "leave it out here, and write `monitor` with its login into the file"],
  [/platform\.socket or platform\.url/, "--docker"],
  [/platform\.url/, "--gateway"],
  [/platform\.user/, "--user"],
  [/monitor\.url/, "--prometheus"],
  [/monitor\.type scrape/, "--metrics"],
];

/** A refused URL is not repeated, because it may hold a secret. */
function urlOf(flag: string, text: string): string {
  if (!httpUrl.safeParse(text).success || /[?#\s]/.test(text))
    throw new InputError(
      `${flag}: expected a URL such as http://HOST:PORT, with no login or query: it goes into the file`,
    );
  return text;
}

function platformOf({ gateway, docker, user = "admin", passwordFile, namespace }: Flags): Site["platform"] {
  if (docker && /^(?!unix:)[a-z]+:\/\//i.test(docker))
    return { type: "swarm", socket: "", url: urlOf("--docker", docker.replace(/^tcp:/, "http:")) };
  if (docker) return { type: "swarm", socket: resolve(docker.replace(/^unix:\/\//, "")) };
  if (gateway === undefined)
    throw new InputError(
      "say what to look at: --gateway http://HOST:8080 for OpenFaaS, or --docker /var/run/docker.sock for a swarm",
    );
  if (namespace !== undefined && !functionName.safeParse(namespace).success)
    throw new InputError("--namespace: expected letters, digits, dots, hyphens and underscores");
  const password = gatewayPassword(passwordFile && resolve(passwordFile));
  if (password) readSecret(password);
  return { type: "openfaas", url: urlOf("--gateway", gateway), user, password, namespace };
}

function monitorOf({ prometheus, metrics }: Flags): Site["monitor"] {
  if (prometheus !== undefined) return { type: "prometheus", url: urlOf("--prometheus", prometheus) };
  return metrics === undefined ? undefined : { type: "scrape", url: urlOf("--metrics", metrics) };
}

function inTermsOfFlags(error: unknown): never {
  if (error instanceof Failure)
    error.message = FLAGS_FOR_KEYS.reduce((text, [key, flag]) => text.replace(key, flag), error.message);
  throw error;
}

function nextSteps({ monitor }: Draft, file: string): string[] {
  const word = /^[\w./-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
  const lack =
    "No metrics were found. Add a `monitor` to the file, or run init with --prometheus URL or --metrics URL.";
  return [
    ...(monitor ? [] : [lack]),
    'Check the figures marked "guess". Once the decisions look right, remove `dryRun: true` and restart.',
    "",
    `  fuzzyscale run --config ${word}      # logs what it would do`,
    `  fuzzyscale status --config ${word}   # in another terminal`,
    ...(monitor ? [`  fuzzyscale doctor --config ${word}   # checks the set-up again`] : []),
  ];
}

async function run(flags: Flags): Promise<void> {
  const site = { platform: platformOf(flags), monitor: monitorOf(flags) };
  const file = flags.file === "-" ? null : flags.file;
  if (file !== null && existsSync(file)) throw alreadyThere(file);

  const seen = await survey(site).catch(inTermsOfFlags);
  const schemaUrl = pathToFileURL(packagePath("dist", "config.schema.json")).href;
  const first = { platform: seen.platform, monitor: seen.monitor, proposals: propose(seen), schemaUrl, warnings: [] };
  const draft = await review(first, dirname(resolve(file ?? USUAL_FILE)));
  if (file === null) process.stdout.write(configText(draft));
  else await writeNewFile(file, configText(draft));

  for (const warning of draft.warnings) note(`warning: ${visible(warning)}`);
  const summary = summaryOf(draft.proposals, seen.platform.type === "swarm" ? "service" : "function");
  note(`Found ${summary}. ${file === null ? `Save the config as ${USUAL_FILE}` : `Wrote ${file}`}.`);
  for (const line of nextSteps(draft, file ?? USUAL_FILE)) note(line);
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
    .option("--prometheus <url>", "the Prometheus that has their metrics")
    .addOption(
      new Option("--metrics <url>", "or a metrics page, such as http://HOST:8082/metrics").conflicts("prometheus"),
    )
    .option("--file <file>", "the config to write, which must not exist; - is stdout", USUAL_FILE)
    .addHelpText(
      "after",
      examples(
        "fuzzyscale init --gateway http://HOST:8080 --password-file password --prometheus http://HOST:9090",
        "fuzzyscale init --docker /var/run/docker.sock --file -",
      ),
    )
    .action(run);
}
