import { Failure, InputError } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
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
  const known = names.map((known) => known.replace(STACK_PREFIX, "")).join(", ");
  throw new InputError(`no service or function is named ${quote(name)}; there is ${known}`);
}

/** The id of the running container of one of the stack's services on the manager. */
export async function containerOf(manager: Remote, service: string): Promise<string> {
  const filter = `label=com.docker.swarm.service.name=${STACK_PREFIX}${service}`;
  const [id] = (await manager.run("list the containers", ["docker", "ps", "--quiet", "--filter", filter])).split("\n");
  if (id) return id;
  throw new Failure(`${service} is not running on ${manager.name}; see \`fuzzyscale cluster logs ${service}\``);
}
