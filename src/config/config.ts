import { dirname, resolve } from "node:path";
import * as z from "zod";
import type { MonitorSettings } from "../adapters/monitors/monitor.ts";
import type { PlatformSettings } from "../adapters/platforms/platform.ts";
import { capabilitiesOf, platformSchema } from "../adapters/platforms/platforms.ts";
import { hasPolicy, type Settings } from "../core/settings.ts";
import type { Address } from "../util/address.ts";
import { InputError } from "../util/errors.ts";
import { LOG_LEVELS, type LogLevel } from "../util/log.ts";
import type { SecretSource } from "../util/secret.ts";
import { oneOf } from "../util/values.ts";
import { parseYaml, readYamlFile, readYamlText } from "../util/yaml-file.ts";
import { applyDefaults, defaults, type Section } from "./defaults.ts";
import { type NotifySettings, notifySchema } from "./notify.ts";
import { isCron } from "./schedule.ts";
import { MAX_REPLICAS, type PolicyConfig, type TargetConfig, targets } from "./targets.ts";
import { address, bytes, duration, functionName, hostName, httpUrl, pathFrom, secretFrom } from "./values.ts";

export interface JournalLimits {
  /** Bytes, of all segments together. */
  readonly size: number;
  /** Seconds from a segment's last write. */
  readonly age: number;
}

/** docs/configuration.md describes each key. Durations are in seconds and paths are absolute. */
export interface Config extends Settings {
  readonly dryRun: boolean;
  /** As written. `targets` have them already. */
  readonly defaults?: Section;
  readonly targets: readonly TargetConfig[];
  readonly capacity: { readonly replicas?: number | undefined; readonly keepFree: number };
  readonly monitor?: MonitorSettings;
  readonly platform?: PlatformSettings;
  readonly discovery?: { readonly interval: number; readonly maxReplicas: number };
  readonly deploy?: { readonly stack: string; readonly functions?: readonly string[] };
  readonly calibration: { readonly history: number; readonly minimum: number; readonly schedule: string };
  readonly state: { readonly directory: string };
  readonly journal: JournalLimits;
  readonly api: { readonly listen: Address; readonly hosts?: readonly string[]; readonly token?: SecretSource };
  readonly notify?: NotifySettings;
  readonly log: { readonly level: LogLevel };
}

const DAY = 86400;

/** Either of the two makes a dry run, and a reload changes neither. */
export const LEAVING_DRY_RUN = "to scale, restart it without --dry-run and without `dryRun: true` in its config";

export const DEFAULT_LISTEN = "127.0.0.1:9470";

/** How to turn on pause, pin and resume: a command to run beside the config, and the line for its `api` section. */
export const NEW_TOKEN = {
  command: "(umask 077; openssl rand -hex 24 > api-token)",
  line: "token: { file: api-token }",
} as const;

/** A key of a target's `metrics` that the monitor cannot use. */
export function metricsProblem(
  target: TargetConfig,
  monitor: Config["monitor"],
): { key: string; message: string } | undefined {
  if (!hasPolicy(target)) return undefined;
  if (target.metrics.queries && monitor?.type === "scrape")
    return { key: "queries", message: "PromQL needs `monitor.type: prometheus`" };
  if (target.metrics.queue?.type === "promql" && monitor?.type === "scrape")
    return { key: "queue", message: "PromQL needs `monitor.type: prometheus`" };
  if (target.metrics.url && monitor?.type === "prometheus")
    return { key: "url", message: "only `monitor.type: scrape` reads a metrics page" };
  return undefined;
}

function checkWhole({ monitor, platform, deploy, discovery, targets }: Config, context: z.RefinementCtx): void {
  const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
  if (targets.length === 0 && !discovery)
    refuse(["targets"], "is required, with at least one target, unless there is `discovery`");
  if (deploy && platform && !capabilitiesOf(platform).gateway)
    refuse(["deploy"], "functions can only be deployed on `platform.type: openfaas`");
  for (const [index, target] of targets.entries()) {
    const problem = metricsProblem(target, monitor);
    if (problem) refuse(["targets", index, "metrics", problem.key], problem.message);
  }
}

/** The schema of a config file in `directory`. */
export function configSchema(directory: string): z.ZodType<Config> {
  const path = pathFrom(directory);
  const secret = secretFrom(directory);
  const whole = z
    .strictObject({
      dryRun: z.boolean().default(false),
      interval: duration(0.05, 3600).prefault("5s"),
      window: duration(0.1, 3600).prefault("20s"),
      defaults: defaults.optional(),
      targets: targets.default([]),
      capacity: z
        .strictObject({ replicas: z.int().min(1).optional(), keepFree: bytes.prefault("256MiB") })
        .prefault({}),
      discovery: z
        .strictObject({
          interval: duration(0.05, DAY).prefault("30s"),
          maxReplicas: z.int().min(1).max(MAX_REPLICAS).default(8),
        })
        .optional(),
      monitor: z
        .strictObject({
          type: oneOf(["prometheus", "scrape"]),
          url: httpUrl,
          user: z.string().optional(),
          password: secret.optional(),
          token: secret.optional(),
        })
        .optional(),
      platform: platformSchema({ url: httpUrl, name: functionName, path, secret }).optional(),
      deploy: z.strictObject({ stack: path, functions: z.array(functionName).min(1).optional() }).optional(),
      calibration: z
        .strictObject({
          history: duration(1, 366 * DAY).prefault("90d"),
          minimum: duration(0, 366 * DAY).optional(),
          schedule: z.string().refine(isCron, 'expected a cron expression such as "17 3 * * *"').default("17 3 * * *"),
        })
        .transform((calibration) => ({
          ...calibration,
          minimum: calibration.minimum ?? Math.min(DAY, calibration.history / 2),
        }))
        .refine(({ minimum, history }) => minimum <= history, {
          path: ["minimum"],
          error: "is longer than `history`, so no calibration would ever be used; shorten it",
        })
        .prefault({}),
      state: z.strictObject({ directory: path.prefault("fuzzyscale-state") }).prefault({}),
      journal: z
        .strictObject({
          size: bytes.refine((size) => size >= 2 ** 20, "expected at least 1MiB").prefault("128MiB"),
          age: duration(3600, 3660 * DAY).prefault("14d"),
        })
        .prefault({}),
      api: z
        .strictObject({
          listen: address.prefault(DEFAULT_LISTEN),
          hosts: z.array(hostName).optional(),
          token: secret.optional(),
        })
        .prefault({}),
      notify: notifySchema(secret).optional(),
      log: z.strictObject({ level: oneOf(LOG_LEVELS).default("info") }).prefault({}),
    })
    .superRefine(checkWhole, { when: ({ issues }) => issues.length === 0 });
  return z.preprocess(applyDefaults, whole);
}

export function loadConfig(file: string): Config {
  return readYamlFile(file, configSchema(dirname(resolve(file))));
}

const EXAMPLES = {
  monitor: "{ type: prometheus, url: http://HOST:9090 }",
  platform: "{ type: openfaas, url: http://HOST:8080, password: { file: PATH } }",
} as const;

/** A section that `decide` can do without and other commands cannot. */
export function requireSection<Key extends keyof typeof EXAMPLES>(
  config: Config,
  key: Key,
  file: string,
): NonNullable<Config[Key]> {
  const section = config[key];
  if (!section) throw new InputError(`${file}: ${key}: is required for this command; add \`${key}: ${EXAMPLES[key]}\``);
  return section;
}

/** The section `monitor`, which only a config whose every load comes from NATS can do without. */
export function requireMonitor(config: Config, file: string): Config["monitor"] {
  const isFromNats = ({ metrics: { queue } }: PolicyConfig): boolean => queue !== undefined && queue.type !== "promql";
  const read = config.targets.filter(hasPolicy);
  return read.length > 0 && read.every(isFromNats) ? config.monitor : requireSection(config, "monitor", file);
}

const STATED = z.object({ api: z.object({ listen: address.optional() }).optional() });

/** A config, and its `api.listen` only if the file states it. The file is read once, since it may be a pipe. */
export function loadWithStatedListen(file: string): { config: Config; listen: Address | undefined } {
  const text = readYamlText(file);
  const config = parseYaml(file, text, configSchema(dirname(resolve(file))));
  return { config, listen: parseYaml(file, text, STATED).api?.listen };
}
