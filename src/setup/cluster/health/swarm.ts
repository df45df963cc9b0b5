// What the health check reads of Swarm.
import * as z from "zod";
import type { Engine } from "../../../adapters/platforms/swarm/engine.ts";

const labels = z.record(z.string(), z.string()).default({});

const container = z.looseObject({
  Image: z.string(),
  Env: z.array(z.string()).optional(),
  Configs: z.array(z.object({ ConfigID: z.string(), File: z.object({ Name: z.string() }).optional() })).optional(),
});
// The task of a plugin or of a network attachment has no container.
const template = z.object({ ContainerSpec: container.optional() });

const node = z.object({
  ID: z.string(),
  Spec: z.object({ Labels: labels, Availability: z.string() }),
  Description: z.object({ Hostname: z.string().optional() }).optional(),
  Status: z.object({ State: z.string(), Message: z.string().optional() }),
});

const service = z.object({
  ID: z.string(),
  Spec: z.object({
    Name: z.string(),
    Labels: labels,
    TaskTemplate: template,
    Mode: z.object({ Replicated: z.object({ Replicas: z.number() }).optional() }),
  }),
  UpdateStatus: z.object({ State: z.string().optional() }).optional(),
});

const task = z.object({
  ServiceID: z.string().optional(),
  NodeID: z.string().optional(),
  Spec: template,
  DesiredState: z.string(),
  Status: z.object({ Timestamp: z.string(), State: z.string(), Err: z.string().optional() }),
});

export type SwarmNode = z.infer<typeof node>;
export type Service = z.infer<typeof service>;
export type Task = z.infer<typeof task>;

export interface Swarm {
  readonly nodes: readonly SwarmNode[];
  readonly services: readonly Service[];
  readonly tasks: readonly Task[];
}

export async function readSwarm(engine: Pick<Engine, "get">, signal: AbortSignal): Promise<Swarm> {
  return {
    nodes: await engine.get("/nodes", undefined, z.array(node), signal),
    services: await engine.get("/services", undefined, z.array(service), signal),
    tasks: await engine.get("/tasks", undefined, z.array(task), signal),
  };
}
