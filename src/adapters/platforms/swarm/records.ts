// What Swarm's records of services and tasks say, for the platform, the provider and the health check alike.
import * as z from "zod";
import type { Reservation } from "../../../core/settings.ts";

/** Durations are in nanoseconds, and cores in billionths. */
export const NANO = 1e9;

export const labelsSchema = z.record(z.string(), z.string()).nullish();

/** One that a JavaScript number cannot hold is unknown. */
const amount = z.number().min(0).optional().catch(undefined);
export const resourcesSchema = z.object({ NanoCPUs: amount, MemoryBytes: amount }).nullish();
const templateSchema = z.object({
  Resources: z.object({ Reservations: resourcesSchema }).nullish(),
  ContainerSpec: z.object({ StopGracePeriod: amount, Image: z.string().optional() }).nullish(),
});

export function amountsOf(resources: z.infer<typeof resourcesSchema>): Reservation {
  const { MemoryBytes, NanoCPUs } = resources ?? {};
  return { ...(MemoryBytes ? { memory: MemoryBytes } : {}), ...(NanoCPUs ? { cpu: NanoCPUs / NANO } : {}) };
}

/** What a service's task template says. It is read from a copy, since the spec must go back as it came. */
export function termsOf(template: unknown): { reservation: Reservation; stopGrace?: number } {
  const { Resources, ContainerSpec } = templateSchema.safeParse(template).data ?? {};
  const grace = ContainerSpec?.StopGracePeriod;
  return {
    reservation: amountsOf(Resources?.Reservations),
    ...(grace === undefined ? {} : { stopGrace: grace / NANO }),
  };
}

export function imageOf(template: unknown): string | undefined {
  return templateSchema.safeParse(template).data?.ContainerSpec?.Image;
}

export function withCount<Spec extends { Mode: { Replicated?: object } }>(spec: Spec, replicas: number): Spec {
  return { ...spec, Mode: { ...spec.Mode, Replicated: { ...spec.Mode.Replicated, Replicas: replicas } } };
}

export const taskStateSchema = z.object({
  DesiredState: z.string(),
  Status: z.object({ State: z.string(), Err: z.string().optional() }),
});
type TaskState = z.infer<typeof taskStateSchema>;

/** A task that is being stopped is still in the state `running`. Swarm sends it SIGTERM 2 s after it says so here. */
export function isRunning({ DesiredState, Status }: TaskState): boolean {
  return DesiredState === "running" && Status.State === "running";
}

/** The scheduler's reasons, for the tasks that it has no room for. */
export function whyUnplaced(tasks: readonly TaskState[]): string[] {
  const pending = tasks.filter(({ DesiredState, Status }) => DesiredState === "running" && Status.State === "pending");
  return [...new Set(pending.flatMap(({ Status }) => Status.Err || []))];
}

/**
 * Swarm gives up on a task that waits for a node once its service is written to, even if only the count changes. The
 * task then holds its slot for good. A lower count removes such tasks first, and the full count then makes new ones.
 */
export function isWaiting({ Status }: TaskState): boolean {
  return Status.State === "new" || Status.State === "pending";
}
