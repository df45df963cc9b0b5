// The part of the Docker API that the provider uses.
import type { Readable } from "node:stream";
import * as z from "zod";
import type { PlatformNode } from "../../adapters/platforms/platform.ts";
import { type Engine, NotFound } from "../../adapters/platforms/swarm/engine.ts";
import { NodeList } from "../../adapters/platforms/swarm/nodes.ts";
import { labelsSchema as labels, taskStateSchema } from "../../adapters/platforms/swarm/records.ts";
import { withDeadline } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { monotonicSeconds } from "../../util/time.ts";

// Loose objects keep the fields that we know nothing of, which must go back as they came.
// A 64-bit integer may come as marked text, and one service that did not fit would hide all the others.
const amounts = z.looseObject({}).nullish();
const templateSchema = z.looseObject({
  ContainerSpec: z
    .looseObject({
      Image: z.string(),
      Labels: labels,
      Env: z.array(z.string()).nullish(),
      Secrets: z
        .array(
          z.looseObject({
            SecretID: z.string(),
            SecretName: z.string(),
            File: z.looseObject({ Name: z.string() }).nullish(),
          }),
        )
        .nullish(),
      Mounts: z.array(z.looseObject({ Type: z.string().optional(), Target: z.string().optional() })).nullish(),
      ReadOnly: z.boolean().optional(),
    })
    .optional(),
  Resources: z.looseObject({ Limits: amounts, Reservations: amounts }).nullish(),
  RestartPolicy: z.looseObject({ MaxAttempts: z.unknown().optional() }).nullish(),
  Placement: z.looseObject({ Constraints: z.array(z.string()).nullish() }).nullish(),
});
const specSchema = z.looseObject({
  Name: z.string(),
  Labels: labels,
  TaskTemplate: templateSchema,
  Mode: z.looseObject({ Replicated: z.looseObject({ Replicas: z.int() }).optional() }),
  UpdateConfig: z.looseObject({}).nullish(),
});
const serviceSchema = z.object({
  ID: z.string(),
  Version: z.object({ Index: z.int() }),
  CreatedAt: z.string(),
  UpdatedAt: z.string(),
  Spec: specSchema,
  UpdateStatus: z.object({ State: z.string().optional(), Message: z.string().optional() }).nullish(),
});
const taskSchema = taskStateSchema.extend({
  ID: z.string(),
  CreatedAt: z.string(),
  ServiceID: z.string(),
  NodeID: z.string().optional(),
  Spec: templateSchema,
  NetworksAttachments: z
    .array(
      z.object({ Network: z.object({ Spec: z.object({ Labels: labels }) }), Addresses: z.array(z.string()).nullish() }),
    )
    .nullish(),
});
const networkSchema = z.object({
  Id: z.string(),
  Name: z.string(),
  IPAM: z.object({ Config: z.array(z.object({ Subnet: z.string().optional() })).nullish() }).nullish(),
});
const secretSchema = z.object({
  ID: z.string(),
  Version: z.object({ Index: z.int() }),
  Spec: z.object({ Name: z.string(), Labels: labels }),
});
const [servicesSchema, tasksSchema] = [z.array(serviceSchema), z.array(taskSchema)];
const distributionSchema = z.object({ Descriptor: z.object({ digest: z.string() }) });

export type TaskTemplate = z.infer<typeof templateSchema>;
export type ServiceSpec = z.infer<typeof specSchema>;
export type Service = z.infer<typeof serviceSchema>;
export type Task = z.infer<typeof taskSchema>;
export type Network = z.infer<typeof networkSchema>;
export type Secret = z.infer<typeof secretSchema>;

/** The value of the header X-Registry-Auth. Without one, a service keeps the login that it has. */
export type RegistryLogin = string | undefined;

/** A manager on an SD card can be this slow. */
const ANSWER_SECONDS = 30;
const REGISTRY_SECONDS = 5;

const headersFor = (login: RegistryLogin): Record<string, string> => (login ? { "x-registry-auth": login } : {});

export class Docker {
  readonly #engine: Engine;
  readonly #nodes: NodeList;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#nodes = new NodeList(engine, monotonicSeconds);
  }

  nodes(): Promise<PlatformNode[]> {
    return withDeadline(ANSWER_SECONDS, undefined, (signal) => this.#nodes.read(signal));
  }

  /** Never with `insertDefaults`: posted back, the defaults would count as a new template and restart every task. */
  services(): Promise<Service[]> {
    return this.#list("/services", {}, servicesSchema);
  }

  /** Those that run, or are about to. */
  liveTasks(services: readonly Service[]): Promise<Task[]> {
    return this.#tasks(services, { "desired-state": ["running", "ready"] });
  }

  /** With those that have ended. */
  allTasks(services: readonly Service[]): Promise<Task[]> {
    return this.#tasks(services, {});
  }

  networks(label: string): Promise<Network[]> {
    return this.#list("/networks", { label: [label], scope: ["swarm"] }, z.array(networkSchema));
  }

  secrets(): Promise<Secret[]> {
    return this.#list("/secrets", {}, z.array(secretSchema));
  }

  /** Null if no registry tells, as with an image that was built on each node. */
  digestOf(image: string, login: RegistryLogin): Promise<string | null> {
    const path = `/distribution/${encodeURIComponent(image)}/json`;
    return withDeadline(REGISTRY_SECONDS, undefined, async (signal) => {
      try {
        return (await this.#engine.get(path, undefined, distributionSchema, signal, headersFor(login))).Descriptor
          .digest;
      } catch (error) {
        if (error instanceof Failure) return null;
        throw error;
      }
    });
  }

  createService(spec: ServiceSpec, login: RegistryLogin): Promise<void> {
    return this.#post("/services/create", {}, spec, login);
  }

  updateService({ ID, Version }: Service, spec: ServiceSpec, login?: RegistryLogin): Promise<void> {
    return this.#post(`/services/${ID}/update`, { version: `${Version.Index}` }, spec, login);
  }

  rollBack({ ID, Version, Spec }: Service): Promise<void> {
    return this.#post(`/services/${ID}/update`, { version: `${Version.Index}`, rollback: "previous" }, Spec);
  }

  createSecret(spec: Secret["Spec"], value: Buffer): Promise<void> {
    return this.#post("/secrets/create", {}, { ...spec, Data: value.toString("base64") });
  }

  /** One that is gone already counts as removed. */
  async remove(kind: "services" | "secrets", { ID }: Service | Secret): Promise<void> {
    try {
      await withDeadline(ANSWER_SECONDS, undefined, (signal) => this.#engine.delete(`/${kind}/${ID}`, signal));
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
    }
  }

  logs({ ID }: Service, query: Readonly<Record<string, string>>, signal: AbortSignal): Promise<Readable> {
    return this.#engine.stream(`/services/${ID}/logs`, query, signal);
  }

  async #tasks(services: readonly Service[], filters: object): Promise<Task[]> {
    if (services.length === 0) return [];
    return this.#list("/tasks", { service: services.map(({ ID }) => ID), ...filters }, tasksSchema);
  }

  #list<T>(path: string, filters: object, schema: z.ZodType<T>): Promise<T> {
    const query = { filters: JSON.stringify(filters) };
    return withDeadline(ANSWER_SECONDS, undefined, (signal) => this.#engine.get(path, query, schema, signal));
  }

  #post(path: string, query: Record<string, string>, body: object, login?: RegistryLogin): Promise<void> {
    return withDeadline(ANSWER_SECONDS, undefined, (signal) =>
      this.#engine.post(path, query, body, signal, headersFor(login)),
    );
  }
}
