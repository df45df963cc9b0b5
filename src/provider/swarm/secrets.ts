// OpenFaaS secrets as Swarm secrets. Those cannot change, so an update makes a new one, labelled with the same name.
import { randomBytes } from "node:crypto";
import { Rejected } from "../../adapters/platforms/swarm/engine.ts";
import { quote } from "../../util/format.ts";
import { HttpError } from "../../util/http-server.ts";
import { noSuchSecret, secretExists } from "../backend.ts";
import type { Docker, Secret, TaskTemplate } from "./docker.ts";

/** faas-swarm's. Functions may use any secret of the swarm, but only these can be listed, changed and removed. */
const OWNER_LABEL = "com.openfaas.owner";
const NAME_LABEL = "com.openfaas.secret";

const nameOf = ({ Spec }: Secret): string => Spec.Labels?.[NAME_LABEL] ?? Spec.Name;
const isOwned = ({ Spec }: Secret): boolean => Spec.Labels?.[OWNER_LABEL] === "openfaas";

/** The swarm's secrets at one moment. */
export class Secrets {
  readonly #docker: Docker;
  /** Newest first. */
  readonly #all: readonly Secret[];

  private constructor(docker: Docker, all: readonly Secret[]) {
    this.#docker = docker;
    this.#all = all.toSorted((a, b) => b.Version.Index - a.Version.Index);
  }

  static async read(docker: Docker): Promise<Secrets> {
    return new Secrets(docker, await docker.secrets());
  }

  get names(): string[] {
    return [...new Set(this.#all.filter(isOwned).map(nameOf))].sort();
  }

  /** Not a 404, which would tell faas-cli that the function is unknown. */
  resolve(names: readonly string[] = []): Map<string, Secret> {
    return new Map(
      names.map((name) => {
        const [secret] = this.#versionsOf(name);
        if (secret) return [name, secret];
        throw new HttpError(400, `there is no secret ${quote(name)}; make it with faas-cli secret create`);
      }),
    );
  }

  /** The template with the newest value of the secret, or null if it holds no older one. */
  refreshed(template: TaskTemplate, name: string): TaskTemplate | null {
    const [newest, ...older] = this.#versionsOf(name);
    const container = template.ContainerSpec;
    const isOlder = ({ SecretID }: { SecretID: string }): boolean => older.some(({ ID }) => ID === SecretID);
    if (!newest || !container?.Secrets?.some(isOlder)) return null;
    const fresh = { SecretID: newest.ID, SecretName: newest.Spec.Name };
    const Secrets = container.Secrets.map((secret) => (isOlder(secret) ? { ...secret, ...fresh } : secret));
    return { ...template, ContainerSpec: { ...container, Secrets } };
  }

  async create(name: string, value: Buffer): Promise<void> {
    if (this.#versionsOf(name).length > 0) throw secretExists(name);
    await this.#docker.createSecret({ Name: name, Labels: { [OWNER_LABEL]: "openfaas" } }, value);
  }

  async update(name: string, value: Buffer): Promise<void> {
    this.#owned(name);
    // A secret's name has at most 64 characters.
    const Name = `${name.slice(0, 50)}-${randomBytes(6).toString("hex")}`;
    await this.#docker.createSecret({ Name, Labels: { [OWNER_LABEL]: "openfaas", [NAME_LABEL]: name } }, value);
  }

  /** Oldest first, so that a refusal leaves the value as it is. */
  async remove(name: string): Promise<void> {
    for (const secret of this.#owned(name).toReversed()) await this.#docker.remove("secrets", secret);
  }

  /** Removes the older values. The engine refuses for those that a service still holds. */
  async prune(): Promise<void> {
    for (const secret of this.names.flatMap((name) => this.#versionsOf(name).slice(1).filter(isOwned))) {
      await this.#docker.remove("secrets", secret).catch((error: unknown) => {
        if (!(error instanceof Rejected)) throw error;
      });
    }
  }

  #versionsOf(name: string): Secret[] {
    return this.#all.filter((secret) => nameOf(secret) === name);
  }

  #owned(name: string): Secret[] {
    const versions = this.#versionsOf(name).filter(isOwned);
    if (versions.length === 0) throw noSuchSecret(name);
    return versions;
  }
}
