// The commented config.

import wrapAnsi from "wrap-ansi";
import { stringify } from "yaml";
import { duration } from "../../adapters/monitors/prometheus/client.ts";
import { PROXIES } from "../../adapters/monitors/proxies.ts";
import { capabilitiesOf } from "../../adapters/platforms/platforms.ts";
import { DEFAULT_LISTEN, NEW_TOKEN } from "../../config/config.ts";
import { countOf, quote } from "../../util/format.ts";
import type { Endpoint } from "../../util/http-client.ts";
import type { SecretSource } from "../../util/secret.ts";
import type { Suggestion } from "./objective.ts";
import { isActive, type Proposal, type ProposedTarget } from "./proposal.ts";
import type { FoundProxy } from "./proxies.ts";
import type { Site } from "./survey.ts";

/** Whatever some parser, editor or terminal takes for a line end, refuses, or does not show. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu;
/** Of a line of comment, without its `# `. */
const WIDTH = 117;

/** On one line, with escapes that YAML reads back within double quotes. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, (found) => {
    const code = found.codePointAt(0) ?? 0;
    return code > 0xffff ? `\\U${code.toString(16).padStart(8, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** Text that reads back as the same text, within braces too: `007` and `true` get quotes. */
function scalar(text: string): string {
  return /^[\w./][\w./-]*$/.test(text) && stringify(text) === `${text}\n` ? text : visible(JSON.stringify(text));
}

function comment(text: string, indent = ""): string[] {
  const lines = wrapAnsi(visible(text), WIDTH - indent.length).split("\n");
  return lines.map((line) => `${indent}# ${line}`);
}

export interface Draft extends Site {
  readonly proposals: readonly Proposal[];
  /** Where Prometheus, as it is set up, does not suit the defaults. */
  readonly window?: Suggestion;
  readonly history?: Suggestion;
  readonly warnings: readonly string[];
}

const EXAMPLE = ["  - name: NAME", "    slo: { latency: 1s }", "    replicas: { min: 1, max: 4 }"];

const API = [
  "# `listen` is where the dashboard is, and where `doctor` looks for the daemon. pause, pin and resume need the token.",
  `# Make it in this folder with: ${NEW_TOKEN.command}`,
  "# Then uncomment these three lines, and restart the daemon or send it SIGHUP.",
  "# api:",
  `#   listen: ${DEFAULT_LISTEN}`,
  `#   ${NEW_TOKEN.line}`,
];

const disabled = (lines: readonly string[]): string[] => lines.map((line) => line.replace(/^( {2})?/, "$1# "));

const daysOrSeconds = (seconds: number): string => (seconds % 86400 === 0 ? `${seconds / 86400}d` : duration(seconds));

function secretText(secret: SecretSource): string {
  return "file" in secret ? `{ file: ${scalar(secret.file)} }` : `{ env: ${scalar(secret.env)} }`;
}

const key = (name: string, text: string | undefined): string[] => (text ? [`  ${name}: ${scalar(text)}`] : []);

function loginLines({ user, password, token }: Partial<Endpoint>): string[] {
  if (token) return [`  token: ${secretText(token)}`];
  return password ? [...key("user", user), `  password: ${secretText(password)}`] : [];
}

function platformLines(platform: Site["platform"]): string[] {
  const { type, url, socket, namespace } = platform;
  const address = url ? key("url", url) : key("socket", socket);
  return ["platform:", ...key("type", type), ...address, ...loginLines(platform), ...key("namespace", namespace)];
}

function proxyLines({ preset, name }: FoundProxy): string[] {
  const { page, proxy } = PROXIES[preset];
  return [
    ...comment(`${name} is a proxy. For ${page} it needs ${proxy.setUp}. Within its network that is usually:`),
    `# monitor: { type: scrape, url: ${scalar(`http://${name}:${proxy.metricsAt}`)} }`,
  ];
}

function monitorLines({ monitor, platform, proxies = [] }: Site): string[] {
  if (monitor) return ["monitor:", ...key("type", monitor.type), ...key("url", monitor.url), ...loginLines(monitor)];
  const page = capabilitiesOf(platform).gateway ? "http://GATEWAY:8082/metrics" : "http://HOST:PORT/metrics";
  return [
    "# No metrics were found, so this config cannot scale, and its dry run sees no load. It needs one of these:",
    '# monitor: { type: prometheus, url: "http://HOST:9090" }',
    `# monitor: { type: scrape, url: "${page}" }`,
    ...proxies.flatMap(proxyLines),
  ];
}

function metricsLines({ preset, service, isUnseen }: ProposedTarget, { monitor, platform }: Site): string[] {
  if (preset === "router") return ["    # The monitor has the router's metrics for it, which need no setting."];
  const keys = `preset: ${preset}${service ? `, service: ${scalar(service)}` : ""}`;
  if (preset) return [`    metrics: { ${keys} } # ${isUnseen ? "as its labels say" : "the monitor has its series"}`];
  const lack = monitor ? ["    # No preset has series for it. While its load is unknown, its replicas hold."] : [];
  if (capabilitiesOf(platform).gateway || monitor?.type === "scrape") return lack;
  return [
    ...lack,
    "    # metrics:",
    "    #   queries: # PromQL for its own metrics",
    "    #     rate: sum(rate(REQUESTS_total[$window]))",
    "    #     meanLatency: sum(rate(SECONDS_sum[$window])) / sum(rate(SECONDS_count[$window]))",
  ];
}

function targetLines(target: ProposedTarget, site: Site): string[] {
  const { name, replicas, latency, attainment, min, max, scalesToZero, exclusion } = target;
  const figure = (key: string, text: string | number, { origin }: Suggestion): string[] => {
    const [first = "", ...more] = comment(origin, "      ");
    return more.length === 0 && origin.length < 80
      ? [`      ${key}: ${text} ${first.trim()}`]
      : [first, ...more, `      ${key}: ${text}`];
  };
  const lines = [
    `  - name: ${scalar(name)} # has ${countOf(replicas, "replica")} now`,
    "    slo:",
    ...figure("latency", duration(latency.value), latency),
    ...(attainment ? figure("attainment", attainment.value, attainment) : []),
    "    replicas:",
    ...figure("min", min.value, min),
    ...figure("max", max.value, max),
    ...metricsLines(target, site),
    ...(scalesToZero
      ? ["    # scaleToZero: { after: 15m } # as its label com.openfaas.scale.zero asks; the time is a guess"]
      : []),
  ];
  return exclusion === null ? lines : [...comment(`Left out, because ${exclusion}:`, "  "), ...disabled(lines)];
}

function proposalLines(proposal: Proposal, site: Site): string[] {
  if (proposal.kind === "target") return targetLines(proposal, site);
  const text =
    proposal.kind === "labelled"
      ? "is left to `discovery`, since an entry here would overrule its fuzzyscale.* labels."
      : `is left out: ${proposal.fault}.`;
  return comment(`${quote(proposal.name)} ${text}`, "  ");
}

function targetSections(draft: Draft): string[][] {
  const { proposals } = draft;
  const hasTargets = proposals.some(isActive);
  const discovers = !hasTargets || proposals.some(({ kind }) => kind === "labelled");
  const entries = proposals.length > 0 ? proposals.map((one) => proposalLines(one, draft)) : [disabled(EXAMPLE)];
  const [first = [], ...others] = entries;
  return [
    [
      "# Also scales whatever has a label such as fuzzyscale.slo.latency=2s, now or later.",
      discovers ? "discovery: {}" : "# discovery: {}",
    ],
    [
      "# 99 % of a target's calls, or its slo.attainment, are to succeed within slo.latency. Set both to what its callers",
      "# need: the figures here only follow from how it runs now. What a replica can do is learned.",
      hasTargets ? "targets:" : "# targets:",
      ...first,
    ],
    ...others,
  ];
}

export function configText(draft: Draft): string {
  const { window, history, warnings } = draft;
  const sections = [
    ['# Written by `fuzzyscale init`. Each figure says where it came from; check those marked "guess".'],
    warnings.flatMap((warning) => comment(`Warning: ${warning}`)),
    ["# The daemon decides and logs, but changes nothing. To scale, remove this line and restart it.", "dryRun: true"],
    platformLines(draft.platform),
    monitorLines(draft),
    window ? [...comment(window.origin), `window: ${duration(window.value)}`] : [],
    history ? [...comment(history.origin), `calibration: { history: ${daysOrSeconds(history.value)} }`] : [],
    API,
    ...targetSections(draft),
  ];
  return `${sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
}
