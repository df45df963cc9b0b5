// The deployed stack as the manager knows it: its services, its secrets and logins, and its daemon.

import { posix } from "node:path";
import * as z from "zod";
import { type Config, configSchema } from "../../config/config.ts";
import { Failure, InputError } from "../../util/errors.ts";
import type { SecretSource } from "../../util/secret.ts";
import { noSuch } from "../../util/suggest.ts";
import { parseJson } from "../../util/values.ts";
import { parseYaml } from "../../util/yaml-file.ts";
import type { Remote } from "./remote.ts";

export const STACK_PREFIX = "fuzzyscale_";

async function serviceNames(manager: Remote): Promise<string[]> {
  const listing = await manager.run("list the services", ["docker", "service", "ls", "--format", "{{.Name}}"]);
  return listing.split("\n").filter(Boolean);
}

/** The stack's services, by the names that they have in docker-compose.yml. */
export async function stackServices(manager: Remote): Promise<string[]> {
  const names = await serviceNames(manager);
  return names.filter((name) => name.startsWith(STACK_PREFIX)).map((name) => name.slice(STACK_PREFIX.length));
}

/** Swarm's name for a service of the stack, or for a function. */
export async function findService(manager: Remote, name: string): Promise<string> {
  const names = await serviceNames(manager);
  const found = [STACK_PREFIX + name, name].find((candidate) => names.includes(candidate));
  if (found) return found;
  if (names.length === 0) throw new Failure(`${manager.name} runs no service; run \`fuzzyscale cluster up\``);
  const known = names.map((one) => one.replace(STACK_PREFIX, ""));
  throw new InputError(noSuch("service or function", name, known));
}

/** The id of the running container of one of the stack's services on the manager. */
export async function containerOf(manager: Remote, service: string): Promise<string> {
  const filter = `label=com.docker.swarm.service.name=${STACK_PREFIX}${service}`;
  const [id] = (await manager.run("list the containers", ["docker", "ps", "--quiet", "--filter", filter])).split("\n");
  if (id) return id;
  throw new Failure(`${service} is not running on ${manager.name}; see \`fuzzyscale cluster logs ${service}\``);
}

/** Swarm never shows a secret again, so the manager keeps a copy of each here. */
const SECRETS = "/var/lib/fuzzyscale/secrets";

export interface Login {
  readonly service: "gateway" | "broker" | "registry" | "daemon";
  readonly user: string;
  readonly password: string;
}

let envSecretCount = 0;

/** A secret from the cluster as our clients take one. They read a file or the environment, and a file could be left behind. */
export function secretInEnv(secret: string): SecretSource {
  const env = `FUZZYSCALE_CLUSTER_SECRET_${++envSecretCount}`;
  process.env[env] = secret;
  return { env };
}

async function storedSecrets(manager: Remote): Promise<Map<string, string>> {
  // One line of PATH:VALUE for each file. grep's status 1, for no line at all, is no fault, and a daemon-only stack has no copies.
  const script = '[ ! -d "$1" ] || grep -r . "$1" || [ $? = 1 ]';
  const listing = await manager.run("read the secrets of `cluster up`", ["sh", "-c", script, "sh", SECRETS]);
  const lines = [...listing.matchAll(/^[^:\n]*\/([^/:\n]+):(.*)$/gm)];
  return new Map(lines.map(([, name = "", value = ""]) => [name, value]));
}

export async function storedSecret(manager: Remote, name: string): Promise<string | undefined> {
  return (await storedSecrets(manager)).get(name);
}

/** The gateway's login, the broker's by name, then the registry's and the daemon's token if the stack has them. */
export async function readLogins(manager: Remote): Promise<[Login, ...Login[]]> {
  const secrets = await storedSecrets(manager);
  const required = (name: string): string => {
    const value = secrets.get(name);
    if (value) return value;
    throw new Failure(`${manager.name}: ${SECRETS}/${name} is missing or empty; run \`fuzzyscale cluster up\``);
  };
  const broker = [...secrets.keys()].sort().flatMap((name): Login[] => {
    const user = /^mqtt-(.+)-password$/.exec(name)?.[1];
    return user ? [{ service: "broker", user, password: required(name) }] : [];
  });
  const registry: Login[] = secrets.has("registry-password")
    ? [{ service: "registry", user: "fuzzyscale", password: required("registry-password") }]
    : [];
  const daemon: Login[] = secrets.has("daemon-api-token")
    ? [{ service: "daemon", user: "", password: required("daemon-api-token") }]
    : [];
  return [
    { service: "gateway", user: required("basic-auth-user"), password: required("basic-auth-password") },
    ...broker,
    ...registry,
    ...daemon,
  ];
}

// What follows holds for a daemon-only stack too.

/** The stack's health check and its Prometheus count on this port, whatever the config. */
export const DAEMON_PORT = 9470;

export const CONFIG_FILE = "/etc/fuzzyscale/fuzzyscale.yml";

const containerSchema = z.object({
  Env: z.array(z.string()).default([]),
  Configs: z.array(z.object({ ConfigName: z.string(), File: z.object({ Name: z.string() }) })),
});
const serviceSchema = z.object({ Spec: z.object({ TaskTemplate: z.object({ ContainerSpec: containerSchema }) }) });
/** The text of a Swarm config. */
export const swarmConfigText = z
  .object({ Spec: z.object({ Data: z.base64() }) })
  .transform(({ Spec }) => Buffer.from(Spec.Data, "base64").toString());

export interface StackDaemon {
  readonly config: Config;
  /** The broker that the stack's functions use. */
  readonly brokerUrl: string | null;
}

async function inspect<T>(manager: Remote, kind: string, name: string, schema: z.ZodType<T>): Promise<T> {
  const text = await manager.run(`look at the ${kind} ${name}`, ["docker", kind, "inspect", name]);
  const found = parseJson(z.tuple([schema]), text);
  if (found) return found[0];
  throw new Failure(`${manager.name}: the ${kind} ${name} is not as deployed; run \`fuzzyscale cluster up\``);
}

/** Asks Swarm and not the container, so it also works while the daemon is down. */
export async function readStackDaemon(manager: Remote): Promise<StackDaemon> {
  const service = await inspect(manager, "service", `${STACK_PREFIX}daemon`, serviceSchema);
  const { Env, Configs } = service.Spec.TaskTemplate.ContainerSpec;
  const name = Configs.find(({ File }) => File.Name === CONFIG_FILE)?.ConfigName;
  if (!name) throw new Failure(`${manager.name}: the daemon has no ${CONFIG_FILE}; run \`fuzzyscale cluster up\``);
  const text = await inspect(manager, "config", name, swarmConfigText);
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
    const copy = "file" in source && (await storedSecret(manager, posix.basename(source.file)));
    if (copy) return copy;
    throw error;
  }
  const reader = "file" in source ? ["cat", source.file] : ["printenv", source.env];
  return manager.run("read a secret of the daemon", ["docker", "exec", container, ...reader]);
}
