import { Failure } from "../../util/errors.ts";
import type { SecretSource } from "../../util/secret.ts";
import type { Remote } from "./remote.ts";

/** Swarm never shows a secret again, so the manager keeps a copy of each here. */
const SECRETS = "/var/lib/fuzzyscale/secrets";

export interface Login {
  readonly service: "gateway" | "broker" | "registry";
  readonly user: string;
  readonly password: string;
}

let heldCount = 0;

/** A secret from the cluster as our clients take one. They read a file or the environment, and a file could be left behind. */
export function held(secret: string): SecretSource {
  const env = `FUZZYSCALE_CLUSTER_SECRET_${++heldCount}`;
  process.env[env] = secret;
  return { env };
}

async function keptSecrets(manager: Remote): Promise<Map<string, string>> {
  // One line of PATH:VALUE for each file. grep's status 1, for no line at all, is no fault, and a daemon-only stack has no copies.
  const script = '[ ! -d "$1" ] || grep -r . "$1" || [ $? = 1 ]';
  const listing = await manager.run("read the secrets of `cluster up`", ["sh", "-c", script, "sh", SECRETS]);
  const lines = [...listing.matchAll(/^[^:\n]*\/([^/:\n]+):(.*)$/gm)];
  return new Map(lines.map(([, name = "", value = ""]) => [name, value]));
}

export async function keptSecret(manager: Remote, name: string): Promise<string | undefined> {
  return (await keptSecrets(manager)).get(name);
}

/** The gateway's login, the broker's by name, then the registry's if the stack has one. */
export async function readLogins(manager: Remote): Promise<[Login, ...Login[]]> {
  const secrets = await keptSecrets(manager);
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
  return [
    { service: "gateway", user: required("basic-auth-user"), password: required("basic-auth-password") },
    ...broker,
    ...registry,
  ];
}
