import * as z from "zod";
import { isWithin } from "../../../util/address.ts";
import type { PlatformNode } from "../platform.ts";
import { type Engine, Refused } from "./engine.ts";
import { amountsOf, labelsSchema, resourcesSchema, termsOf } from "./records.ts";

// Which nodes Swarm's scheduler may choose for a service.

const text = z.string().optional();
const platformSchema = z.object({ Architecture: text, OS: text });

const placementSchema = z.object({
  Constraints: z.array(z.string()).nullish(),
  /** Those that the image was built for. */
  Platforms: z.array(platformSchema).nullish(),
});

/** What a placement can ask of a node. */
const traitsSchema = z.object({
  ID: z.string(),
  Spec: z.object({ Role: text, Labels: labelsSchema }).optional(),
  Description: z
    .object({
      Hostname: text,
      Platform: platformSchema.optional(),
      Engine: z.object({ Labels: labelsSchema }).optional(),
    })
    .optional(),
  Status: z.object({ Addr: text }),
});

export type Placement = z.infer<typeof placementSchema>;
export type Traits = z.infer<typeof traitsSchema>;

const ARCHITECTURES = new Map([
  ["x86_64", "amd64"],
  ["aarch64", "arm64"],
]);

/** What the node lacks is empty. Null for a key that Swarm does not know. Only a label's own name has a case. */
function traitOf({ ID, Spec, Description }: Traits, key: string): string | null {
  const [, owner, label] = /^(node|engine)\.labels\.(.+)$/i.exec(key) ?? [];
  if (owner && label) {
    const all = owner.toLowerCase() === "node" ? Spec?.Labels : Description?.Engine?.Labels;
    return new Map(Object.entries(all ?? {})).get(label) ?? "";
  }
  const traits = new Map([
    ["node.id", ID],
    ["node.hostname", Description?.Hostname ?? ""],
    ["node.role", Spec?.Role ?? ""],
    ["node.platform.os", Description?.Platform?.OS ?? ""],
    ["node.platform.arch", Description?.Platform?.Architecture ?? ""],
  ]);
  return traits.get(key.toLowerCase()) ?? null;
}

/** No node meets a constraint that makes no sense, be it one of `==` or of `!=`. */
function meets(node: Traits, constraint: string): boolean {
  const [key = "", operator, value = ""] = constraint.split(/(==|!=)/).map((part) => part.trim());
  if (key.toLowerCase() === "node.ip") return isWithin(node.Status.Addr ?? "", value) === (operator === "==");
  const trait = traitOf(node, key);
  return trait !== null && (trait.toLowerCase() === value.toLowerCase()) === (operator === "==");
}

export function allows({ Constraints, Platforms }: Placement, node: Traits): boolean {
  const own = node.Description?.Platform;
  const usual = (architecture = ""): string => ARCHITECTURES.get(architecture) ?? architecture;
  const runs = ({ Architecture, OS }: z.infer<typeof platformSchema>): boolean =>
    (!Architecture || usual(Architecture) === usual(own?.Architecture)) && (!OS || OS === own?.OS);
  return (Constraints ?? []).every((one) => meets(node, one)) && (!Platforms?.length || Platforms.some(runs));
}

const placedSchema = z.object({ Placement: placementSchema });
const nodeSchema = z
  .object({
    Spec: z.object({ Availability: z.string().optional() }).optional(),
    Description: z.object({ Resources: resourcesSchema }).optional(),
    Status: z.object({ State: z.string() }),
  })
  .and(traitsSchema);
const servicesSchema = z.array(
  z.object({ ID: z.string(), Spec: z.object({ Name: z.string(), TaskTemplate: z.unknown().optional() }) }),
);
const tasksSchema = z.array(
  z.object({ ServiceID: z.string().optional(), NodeID: z.string().optional(), DesiredState: z.string() }),
);

type Node = z.infer<typeof nodeSchema>;
type Placed = PlatformNode["tasks"][number] & { readonly node: string };

interface Services {
  readonly placements: readonly (readonly [service: string, Placement])[];
  readonly tasks: readonly Placed[];
}

/** Seconds for which the services and their tasks are kept while no node changes. Their lists are long, and seldom news. */
const TASKS_LIFETIME = 30;

function stateOf({ Spec, Status }: Node): PlatformNode["state"] {
  if (Spec?.Availability === "drain") return "drained";
  if (Status.State === "ready") return "ready";
  // A manager that has just started or been elected has every node as unknown.
  return Status.State === "unknown" ? "unknown" : "lost";
}

/** A node that was set up anew leaves its old entry behind, and fresh Pis all have the same host name. */
function byName(nodes: readonly Node[]): Map<string, Node> {
  const named = new Map<string, Node>();
  const isLost = (node: Node): boolean => node.Status.State === "down";
  for (const node of nodes.toSorted((a, b) => Number(isLost(a)) - Number(isLost(b)) || a.ID.localeCompare(b.ID))) {
    const name = node.Description?.Hostname;
    // Without a host name, its join did not finish.
    if (!name) continue;
    if (!named.has(name)) named.set(name, node);
    else if (!isLost(node)) named.set(`${name}.${node.ID}`, node);
  }
  return named;
}

/** A swarm's nodes, with the reservations that lie on each and the services that may not. */
export class NodeList {
  readonly #engine: Engine;
  readonly #now: () => number;
  #services: (Services & { readonly states: string; readonly until: number }) | undefined;

  constructor(engine: Engine, now: () => number) {
    this.#engine = engine;
    this.#now = now;
  }

  async read(signal: AbortSignal): Promise<PlatformNode[]> {
    const nodes = await this.#engine.get("/nodes", undefined, z.array(nodeSchema), signal).catch((error: unknown) => {
      // A socket proxy need not allow it.
      if (error instanceof Refused) return [];
      throw error;
    });
    if (nodes.length === 0) return [];
    const states = nodes.map((node) => `${node.ID} ${stateOf(node)}`).join();
    if (this.#services?.states !== states || this.#now() > this.#services.until) {
      this.#services = { states, until: this.#now() + TASKS_LIFETIME, ...(await this.#readServices(signal)) };
    }
    const { placements, tasks } = this.#services;
    return Array.from(byName(nodes), ([name, node]) => ({
      name,
      state: stateOf(node),
      ...amountsOf(node.Description?.Resources),
      excludes: placements.flatMap(([service, placement]) => (allows(placement, node) ? [] : service)),
      tasks: tasks.filter((task) => task.node === node.ID),
    }));
  }

  async #readServices(signal: AbortSignal): Promise<Services> {
    const services = await this.#engine.get("/services", undefined, servicesSchema, signal);
    const placements = services.map(
      ({ Spec }) => [Spec.Name, placedSchema.safeParse(Spec.TaskTemplate).data?.Placement ?? {}] as const,
    );
    return { placements, tasks: await this.#readPlaced(services, signal) };
  }

  async #readPlaced(services: z.infer<typeof servicesSchema>, signal: AbortSignal): Promise<Placed[]> {
    const reserving = new Map(
      services
        .map(({ ID, Spec }) => [ID, { service: Spec.Name, ...termsOf(Spec.TaskTemplate).reservation }] as const)
        .filter(([, { memory, cpu }]) => memory || cpu),
    );
    if (reserving.size === 0) return [];
    const filters = JSON.stringify({ service: [...reserving.keys()], "desired-state": ["running"] });
    const tasks = await this.#engine.get("/tasks", { filters }, tasksSchema, signal);
    return tasks.flatMap(({ ServiceID = "", NodeID, DesiredState }) => {
      const reserved = reserving.get(ServiceID);
      return reserved && NodeID && DesiredState === "running" ? { ...reserved, node: NodeID } : [];
    });
  }
}
