// The daemon of a cluster's stack, as the manager knows it. All of it holds for a daemon-only stack too.
import { posix } from "node:path";
import * as z from "zod";
import { type Config, configSchema } from "../../config/config.ts";
import { Failure } from "../../util/errors.ts";
import type { SecretSource } from "../../util/secret.ts";
import { parseYaml } from "../../util/yaml-file.ts";
import { keptSecret } from "./logins.ts";
import type { Remote } from "./remote.ts";
import { containerOf, STACK_PREFIX } from "./services.ts";

/** The stack's health check and its Prometheus count on this port, whatever the config. */
export const DAEMON_PORT = 9470;

export const CONFIG_FILE = "/etc/fuzzyscale/fuzzyscale.yml";

const containerSchema = z.object({
  Env: z.array(z.string()).default([]),
  Configs: z.array(z.object({ ConfigName: z.string(), File: z.object({ Name: z.string() }) })),
});
const serviceSchema = z.object({ Spec: z.object({ TaskTemplate: z.object({ ContainerSpec: containerSchema }) }) });
const storedSchema = z.object({ Spec: z.object({ Data: z.base64() }) });

export interface StackDaemon {
  readonly config: Config;
  /** The broker that the stack's functions use. */
  readonly brokerUrl: string | null;
}

async function inspect<T>(manager: Remote, kind: string, name: string, schema: z.ZodType<T>): Promise<T> {
  const text = await manager.run(`look at the ${kind} ${name}`, ["docker", kind, "inspect", name]);
  try {
    return z.tuple([schema]).parse(JSON.parse(text))[0];
  } catch {
    throw new Failure(`${manager.name}: the ${kind} ${name} is not as deployed; run \`fuzzyscale cluster up\``);
  }
}

/** Asks Swarm and not the container, so it also works while the daemon is down. */
export async function readStackDaemon(manager: Remote): Promise<StackDaemon> {
  const service = await inspect(manager, "service", `${STACK_PREFIX}daemon`, serviceSchema);
  const { Env, Configs } = service.Spec.TaskTemplate.ContainerSpec;
  const name = Configs.find(({ File }) => File.Name === CONFIG_FILE)?.ConfigName;
  if (!name) throw new Failure(`${manager.name}: the daemon has no ${CONFIG_FILE}; run \`fuzzyscale cluster up\``);
  const text = Buffer.from((await inspect(manager, "config", name, storedSchema)).Spec.Data, "base64").toString();
  return {
    config: parseYaml(`${manager.name}:${CONFIG_FILE}`, text, configSchema(posix.dirname(CONFIG_FILE))),
    brokerUrl: Env.find((line) => line.startsWith("MQTT_URL="))?.slice("MQTT_URL=".length) || null,
  };
}

/** A secret that the daemon's config names, as the daemon reads it. While it is down, the manager's copy stands in. */
export async function readDaemonSecret(manager: Remote, source: SecretSource): Promise<string> {
  let container: string;
  try {
    container = await containerOf(manager, "daemon");
  } catch (error) {
    const copy = "file" in source && (await keptSecret(manager, posix.basename(source.file)));
    if (copy) return copy;
    throw error;
  }
  const reader = "file" in source ? ["cat", source.file] : ["printenv", source.env];
  return manager.run("read a secret of the daemon", ["docker", "exec", container, ...reader]);
}
