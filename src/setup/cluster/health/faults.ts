// What Swarm's own records say is wrong. Its replica counts are not used: they include the tasks of a node that is
// gone, and want an agent on a node that never joined.

import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { Engine } from "../../../adapters/platforms/swarm/engine.ts";
import { isRunning } from "../../../adapters/platforms/swarm/records.ts";
import { STACK_PREFIX } from "../stack.ts";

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

export interface Fault {
  /** A service, a function or a node. */
  readonly subject: string;
  readonly cause: string;
  /** `permanent` will not pass by waiting. `external` is not the stack's doing, so a rollback would not help. */
  readonly kind?: "permanent" | "external";
}

/** The image of each function that the daemon deploys, by name. */
export type Bundled = ReadonlyMap<string, string>;

const isReady = ({ Status }: SwarmNode): boolean => Status.State === "ready";
const nameOf = ({ Description, ID }: SwarmNode): string => Description?.Hostname ?? ID;

function tasksOf({ tasks }: Swarm, { ID }: Service): Task[] {
  return tasks.filter(({ ServiceID }) => ServiceID === ID);
}

function newestFirst(tasks: readonly Task[]): Task[] {
  return [...tasks].sort((a, b) => Date.parse(b.Status.Timestamp) - Date.parse(a.Status.Timestamp));
}

function runningTasks(swarm: Swarm, service: Service): Task[] {
  const ready = new Set(swarm.nodes.filter(isReady).map(({ ID }) => ID));
  return tasksOf(swarm, service).filter((task) => isRunning(task) && ready.has(task.NodeID ?? ""));
}

function latestError(tasks: readonly Task[]): string | undefined {
  return newestFirst(tasks).find(({ Status }) => Status.Err)?.Status.Err;
}

/** Why none of `tasks` runs: what the one that should is doing, and the latest error. */
function whyNot({ nodes }: Swarm, tasks: readonly Task[]): string {
  const wanted = newestFirst(tasks).find(({ DesiredState }) => DesiredState === "running" || DesiredState === "ready");
  const node = nodes.find(({ ID }) => ID === wanted?.NodeID);
  if (node && !isReady(node)) return `its node ${nameOf(node)} is ${node.Status.State}`;
  if (wanted?.Status.Err) return wanted.Status.Err;
  const state = wanted ? `its task is ${wanted.Status.State}` : "Swarm starts no task";
  const error = latestError(tasks);
  return error ? `${state}, and the last error was: ${error}` : state;
}

function stackServiceFault(swarm: Swarm, service: Service): Omit<Fault, "subject"> | null {
  const tasks = tasksOf(swarm, service);
  const update = service.UpdateStatus?.State ?? "";
  if (update.startsWith("rollback")) {
    const error = latestError(tasks);
    const cause = `Swarm rolled its update back${error ? `: ${error}` : ""}`;
    return update === "rollback_started" ? { cause } : { cause, kind: "permanent" };
  }
  // Just after a deployment, the old tasks still run.
  const isCurrent = ({ Spec }: Task): boolean => isDeepStrictEqual(Spec, service.Spec.TaskTemplate);
  const current = tasks.filter(isCurrent);
  const running = runningTasks(swarm, service).filter(isCurrent);
  if (service.Spec.Mode.Replicated) {
    if (running.length === 0) return { cause: `is not running: ${whyNot(swarm, current)}` };
  } else {
    for (const node of swarm.nodes.filter((each) => isReady(each) && each.Spec.Availability === "active")) {
      const isHere = ({ NodeID }: Task): boolean => NodeID === node.ID;
      if (!running.some(isHere))
        return { cause: `is not running on ${nameOf(node)}: ${whyNot(swarm, current.filter(isHere))}` };
    }
  }
  return update === "updating" ? { cause: "Swarm is still updating it" } : null;
}

export function stackFaults(swarm: Swarm): Fault[] {
  return swarm.services
    .filter(({ Spec }) => Spec.Name.startsWith(STACK_PREFIX))
    .flatMap((service) => {
      const fault = stackServiceFault(swarm, service);
      return fault ? { subject: service.Spec.Name, ...fault } : [];
    });
}

/** Only the nodes that `cluster up` has labelled are its concern. */
export function nodeFaults({ nodes }: Swarm): Fault[] {
  return nodes
    .filter((node) => "fuzzyscale.node" in node.Spec.Labels && !isReady(node))
    .map((node) => ({
      subject: nameOf(node),
      cause: `this node is ${node.Status.State} in the swarm${node.Status.Message ? ` (${node.Status.Message})` : ""}`,
      kind: "external",
    }));
}

export interface FunctionReview {
  readonly faults: readonly Fault[];
  /** The functions that Swarm has nothing against. A call must tell whether they answer. */
  readonly toCall: readonly string[];
  /** The daemon's functions that still have another image. */
  readonly outdated: readonly string[];
}

export function reviewFunctions(swarm: Swarm, bundled: Bundled): FunctionReview {
  const functions = swarm.services.filter(
    ({ Spec: { Labels } }) => "com.openfaas.function" in Labels && !("com.openfaas.trial" in Labels),
  );
  const faults: Fault[] = [...bundled.keys()]
    .filter((name) => !functions.some(({ Spec }) => Spec.Name === name))
    .map((subject) => ({ subject, cause: "the daemon has not deployed it; see `fuzzyscale cluster logs`" }));
  const toCall: string[] = [];
  const outdated: string[] = [];
  for (const service of functions) {
    const { Name: subject, Mode, TaskTemplate } = service.Spec;
    const image = bundled.get(subject);
    // The provider may have added a digest.
    if (image && image !== TaskTemplate.ContainerSpec?.Image.split("@")[0]) outdated.push(subject);
    // A call would wake it.
    else if (Mode.Replicated?.Replicas === 0) continue;
    else if (runningTasks(swarm, service).length === 0) {
      const cause = `no replica is running: ${whyNot(swarm, tasksOf(swarm, service))}`;
      faults.push(image ? { subject, cause } : { subject, cause, kind: "external" });
    } else if (image && /^(updating|rollback_started)$/.test(service.UpdateStatus?.State ?? "")) {
      faults.push({ subject, cause: "Swarm is still updating it" });
    } else toCall.push(subject);
  }
  return { faults, toCall, outdated };
}
