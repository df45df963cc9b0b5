import { dirname, resolve } from "node:path";
import { validate as isCron } from "node-cron";
import * as z from "zod";
import { hasPolicy, type Settings } from "../control/settings.ts";
import type { MonitorSettings } from "../monitors/monitor.ts";
import type { PlatformSettings } from "../platforms/platform.ts";
import { InputError } from "../support/errors.ts";
import type { Address } from "../support/http-server.ts";
import { LOG_LEVELS, type LogLevel } from "../support/log.ts";
import { type TargetConfig, targets } from "./targets.ts";
import { address, duration, functionName, httpUrl, pathFrom, secretFrom } from "./values.ts";
import { readYamlFile } from "./yaml-file.ts";

/** docs/configuration.md describes each key. Durations are in seconds and paths are absolute. */
export interface Config extends Settings {
  readonly targets: readonly TargetConfig[];
  readonly monitor?: MonitorSettings;
  readonly platform?: PlatformSettings;
  readonly deploy?: { readonly stack: string; readonly functions?: readonly string[] };
  readonly calibration: { readonly history: number; readonly minimum: number; readonly schedule: string };
  readonly state: { readonly directory: string };
  readonly api: { readonly listen: Address };
  readonly log: { readonly level: LogLevel };
}

const DAY = 86400;

function checkMetrics({ monitor, targets }: Config, context: z.RefinementCtx): void {
  const refuse = (index: number, key: string, message: string): void =>
    context.addIssue({ code: "custom", path: ["targets", index, "metrics", key], message });
  for (const [index, target] of targets.entries()) {
    if (!hasPolicy(target)) continue;
    if (target.metrics.queries && monitor?.type === "scrape")
      refuse(index, "queries", "PromQL needs `monitor.type: prometheus`");
    if (target.metrics.url && monitor?.type === "prometheus")
      refuse(index, "url", "only `monitor.type: scrape` reads a metrics page");
  }
}

/** The schema of a config file in `directory`. */
export function configSchema(directory: string): z.ZodType<Config> {
  const path = pathFrom(directory);
  const secret = secretFrom(directory).optional();
  return z
    .strictObject({
      interval: duration(0.05, 3600).default(5),
      window: duration(0.1, 3600).default(20),
      targets,
      monitor: z
        .strictObject({
          type: z.enum(["prometheus", "scrape"]),
          url: httpUrl,
          user: z.string().optional(),
          password: secret,
          token: secret,
        })
        .optional(),
      platform: z
        .strictObject({
          type: z.literal("openfaas"),
          url: httpUrl,
          user: z.string().default("admin"),
          password: secret,
          namespace: functionName.optional(),
        })
        .optional(),
      deploy: z.strictObject({ stack: path, functions: z.array(functionName).min(1).optional() }).optional(),
      calibration: z
        .strictObject({
          history: duration(1, 366 * DAY).default(90 * DAY),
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
      api: z.strictObject({ listen: address.prefault("127.0.0.1:9470") }).prefault({}),
      log: z.strictObject({ level: z.enum(LOG_LEVELS).default("info") }).prefault({}),
    })
    .superRefine(checkMetrics, { when: ({ issues }) => issues.length === 0 });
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
