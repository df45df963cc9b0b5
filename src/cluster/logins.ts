import { Failure } from "../support/errors.ts";
import type { Remote } from "./remote.ts";

/** Swarm never shows a secret again, so the manager keeps a copy of each here. */
const SECRETS = "/var/lib/fuzzyscale/secrets";

export interface Login {
  readonly service: "gateway" | "broker" | "registry";
  readonly user: string;
  readonly password: string;
}

/** The gateway's login, the broker's by name, then the registry's if the stack has one. */
export async function readLogins(manager: Remote): Promise<[Login, ...Login[]]> {
  // One line of PATH:VALUE for each file. grep's status 1, for no line at all, is dealt with below.
  const script = 'grep -r . "$1" || [ $? = 1 ]';
  const listing = await manager.run("read the secrets of `cluster up`", ["sh", "-c", script, "sh", SECRETS]);
  const lines = [...listing.matchAll(/^[^:\n]*\/([^/:\n]+):(.*)$/gm)];
  const secrets = new Map(lines.map(([, name = "", value = ""]) => [name, value]));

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
