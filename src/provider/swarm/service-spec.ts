// A function as a Swarm service, and back. The labels are faas-swarm's, so its functions are ours as they stand.
import type { FunctionSpec, Resources } from "../../adapters/platforms/openfaas/function.ts";
import { NANO, resourcesSchema } from "../../adapters/platforms/swarm/records.ts";
import { quote } from "../../util/format.ts";
import { HttpError } from "../../util/http-server.ts";
import type { Deployment } from "../backend.ts";
import type { Network, RegistryLogin, Secret, Service, ServiceSpec, TaskTemplate } from "./docker.ts";

/** Docker starts no container with less. */
const MIN_BYTES = 6 * 1024 ** 2;
const MIN_NANO_CPUS = 1e6;

/** As in Docker, every unit is binary: 128m, 128M, 128MB and 128Mi are the same. */
function bytesOf(text: string, field: string): number {
  const [, number, unit = ""] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/.exec(text.trim().toLowerCase()) ?? [];
  const bytes = Math.round(Number(number) * 1024 ** (unit ? "kmgt".indexOf(unit) + 1 : 0));
  if (bytes === 0 || (bytes >= MIN_BYTES && Number.isSafeInteger(bytes))) return bytes;
  throw new HttpError(400, `${field}.memory: expected an amount such as 128Mi, of 6Mi or more, not ${quote(text)}`);
}

/** Stack files that were written for faas-swarm hold nano-CPUs. No node has a million cores, so these are plain. */
function nanoCpusOf(text: string, field: string): number {
  const [, digits, milli] = /^(\d*\.?\d+)(m)?$/.exec(text.trim()) ?? [];
  const number = Number(digits);
  const nano = Math.round(milli ? (number * NANO) / 1000 : number >= MIN_NANO_CPUS ? number : number * NANO);
  if (nano === 0 || (nano >= MIN_NANO_CPUS && nano <= 1000 * NANO)) return nano;
  throw new HttpError(400, `${field}.cpu: expected cores such as 0.5 or 500m, not ${quote(text)}`);
}

export function amountsOf({ memory, cpu }: Resources = {}, field: "limits" | "requests"): Record<string, number> {
  return { MemoryBytes: memory ? bytesOf(memory, field) : 0, NanoCPUs: cpu ? nanoCpusOf(cpu, field) : 0 };
}

function resourcesOf(amounts: unknown): Resources | undefined {
  const { MemoryBytes: bytes, NanoCPUs: nano } = resourcesSchema.parse(amounts) ?? {};
  if (!bytes && !nano) return undefined;
  const memory = bytes ? (bytes % 1024 ** 2 === 0 ? `${bytes / 1024 ** 2}Mi` : `${bytes}`) : undefined;
  return { memory, cpu: nano ? `${nano / (NANO / 1000)}m` : undefined };
}

const FUNCTION_LABEL = "function";
const NAME_LABEL = "com.openfaas.function";
const REVISION_LABEL = "com.openfaas.uid";
/** The image as it was stated, where we added a digest. */
const IMAGE_LABEL = "com.openfaas.image";
/** On a trial's service: the name of its function. */
const TRIAL_LABEL = "com.openfaas.trial";
const TRIAL_NODE_LABEL = "com.openfaas.trial.node";
const ANNOTATION_PREFIX = "com.openfaas.annotations.";
const OWN_LABELS = [FUNCTION_LABEL, NAME_LABEL, REVISION_LABEL, IMAGE_LABEL, TRIAL_LABEL];

const SECRET_FOLDER = "/var/openfaas/secrets/";
const RESTART_DELAY_SECONDS = 5;
/** A new replica that ends within this time rolls the update back. */
const MONITOR_SECONDS = 10;

/** What a deployment's names stand for in the swarm. */
export interface Resolved {
  readonly digest: string | null;
  readonly network: Network;
  readonly secrets: ReadonlyMap<string, Secret>;
}

const labelsOf = ({ ContainerSpec }: TaskTemplate): Readonly<Record<string, string>> => ContainerSpec?.Labels ?? {};

/** Of the function that the service tries an update for. */
export function trialName({ Spec }: Service): string | undefined {
  return Spec.Labels?.[TRIAL_LABEL];
}

export function isFunction(service: Service): boolean {
  return FUNCTION_LABEL in labelsOf(service.Spec.TaskTemplate) && trialName(service) === undefined;
}

/** Tells one update from another. The image counts too, for those that are made by hand. */
export function revisionOf(template: TaskTemplate): string {
  return `${labelsOf(template)[REVISION_LABEL] ?? ""} ${template.ContainerSpec?.Image}`;
}

export function loginOf({ registryAuth }: Deployment): RegistryLogin {
  if (!registryAuth) return undefined;
  const [, username, password] = /^([^:]+):(.*)$/s.exec(Buffer.from(registryAuth, "base64").toString()) ?? [];
  if (!username) throw new HttpError(400, "registryAuth: expected USER:PASSWORD in base64");
  // The URL alphabet, but with the padding that Node's base64url leaves out.
  return Buffer.from(JSON.stringify({ username, password }))
    .toString("base64")
    .replaceAll("+", "-")
    .replaceAll("/", "_");
}

/** Whatever else `earlier` holds stays, such as a mount that was added with `docker service update`. */
export function templateFor(deployment: Deployment, resolved: Resolved, earlier: TaskTemplate = {}): TaskTemplate {
  const { service, image, envProcess, envVars, labels = {}, annotations = {}, constraints = [] } = deployment;
  const isReadOnly = deployment.readOnlyRootFilesystem === true;
  const mounts =
    earlier.ContainerSpec?.Mounts?.filter(({ Type, Target }) => Type !== "tmpfs" || Target !== "/tmp") ?? [];
  const needsTmp = isReadOnly && !mounts.some(({ Target }) => Target === "/tmp");
  const environment = { ...envVars, ...(envProcess ? { fprocess: envProcess } : {}) };
  const { Id, Name } = resolved.network;
  // Stack files that were written for faas-swarm name the provider's own network.
  const second = deployment.network && ![Id, Name].includes(deployment.network) ? [deployment.network] : [];
  return {
    // Docker's default has no limit, and would fill an SD card.
    LogDriver: { Name: "local", Options: { "max-size": "2m", "max-file": "2" } },
    ...earlier,
    ContainerSpec: {
      ...earlier.ContainerSpec,
      // With a digest all replicas run the same image, and a node that has it asks no registry.
      Image: resolved.digest ? `${image}@${resolved.digest}` : image,
      Labels: {
        ...Object.fromEntries(Object.entries(labels).filter(([key]) => !OWN_LABELS.includes(key))),
        ...Object.fromEntries(Object.entries(annotations).map(([key, value]) => [ANNOTATION_PREFIX + key, value])),
        [FUNCTION_LABEL]: "true",
        [NAME_LABEL]: service,
        [IMAGE_LABEL]: image,
      },
      Env: Object.entries(environment).map(([name, value]) => `${name}=${asText(value)}`),
      Secrets: Array.from(resolved.secrets, ([name, { ID, Spec }]) => ({
        SecretID: ID,
        SecretName: Spec.Name,
        File: { Name: SECRET_FOLDER + name, UID: "0", GID: "0", Mode: 0o444 },
      })),
      ReadOnly: isReadOnly,
      Mounts: needsTmp ? [...mounts, { Type: "tmpfs", Target: "/tmp" }] : mounts,
    },
    Resources: {
      Limits: { ...earlier.Resources?.Limits, ...amountsOf(deployment.limits, "limits") },
      Reservations: { ...earlier.Resources?.Reservations, ...amountsOf(deployment.requests, "requests") },
    },
    Placement: {
      ...earlier.Placement,
      Constraints: constraints.length > 0 ? [...constraints] : ["node.platform.os == linux"],
      // They were the earlier image's.
      Platforms: [],
    },
    Networks: [Id, ...second].map((Target) => ({ Target })),
  };
}

/** Swarm takes a value for a Go template, and would refuse or fill in whatever stands in double braces. */
const BRACES = '{{"{{"}}';
const asText = (value: string): string => value.replaceAll("{{", BRACES);

/** Each revision restarts without limit, and has the time to finish a call when it is stopped. */
export function newRevision(template: TaskTemplate, id: string, graceSeconds: number): TaskTemplate {
  const { ContainerSpec = { Image: "" } } = template;
  return {
    ...template,
    ContainerSpec: {
      ...ContainerSpec,
      Labels: { ...ContainerSpec.Labels, [REVISION_LABEL]: id },
      StopGracePeriod: Math.round(graceSeconds * NANO),
    },
    RestartPolicy: { Condition: "any", Delay: RESTART_DELAY_SECONDS * NANO, MaxAttempts: 0 },
  };
}

/** `startSeconds` is how long a running replica takes to get ready. Swarm does not see that, and must wait it out. */
export function withTemplate(
  spec: Pick<ServiceSpec, "Name" | "Mode"> & Partial<ServiceSpec>,
  template: TaskTemplate,
  startSeconds = 0,
): ServiceSpec {
  const pace = {
    Parallelism: 1,
    Order: "start-first",
    Delay: Math.ceil(startSeconds) * NANO,
    Monitor: MONITOR_SECONDS * NANO,
  };
  const stated = labelsOf(spec.TaskTemplate ?? {});
  const addedByHand = Object.entries(spec.Labels ?? {}).filter(([key]) => !Object.hasOwn(stated, key));
  return {
    ...spec,
    Labels: { ...Object.fromEntries(addedByHand), ...labelsOf(template) },
    TaskTemplate: template,
    UpdateConfig: { ...pace, FailureAction: "rollback" },
    RollbackConfig: { ...pace, FailureAction: "continue" },
  };
}

export function withoutRollback(spec: ServiceSpec): ServiceSpec {
  return { ...spec, UpdateConfig: { ...spec.UpdateConfig, FailureAction: "continue" } };
}

function constrained(template: TaskTemplate, change: (constraints: string[]) => string[]): TaskTemplate {
  return {
    ...template,
    Placement: { ...template.Placement, Constraints: change(template.Placement?.Constraints ?? []) },
  };
}

/** With `node`, the trial runs only there. */
export function trialSpec(name: string, template: TaskTemplate, node?: string): ServiceSpec {
  // A service's name has at most 63 characters.
  const Name = `${name.slice(0, 40)}-trial-${labelsOf(template)[REVISION_LABEL]}`;
  return {
    Name,
    Labels: { [TRIAL_LABEL]: name, ...(node && { [TRIAL_NODE_LABEL]: node }) },
    TaskTemplate: node ? constrained(template, (stated) => [...stated, `node.id == ${node}`]) : template,
    Mode: { Replicated: { Replicas: 1 } },
  };
}

export function isHeldToNode(trial: ServiceSpec): boolean {
  return trial.Labels?.[TRIAL_NODE_LABEL] !== undefined;
}

/** The version that a trial is of. */
export function templateOnTrial(trial: ServiceSpec): TaskTemplate {
  return isHeldToNode(trial) ? constrained(trial.TaskTemplate, (all) => all.slice(0, -1)) : trial.TaskTemplate;
}

export function functionSpecOf(service: string, template: TaskTemplate): FunctionSpec {
  const { Image = "", Env, Secrets, ReadOnly } = template.ContainerSpec ?? {};
  const labels = Object.entries(labelsOf(template)).filter(([key]) => !OWN_LABELS.includes(key));
  const isAnnotation = ([key]: [string, string]): boolean => key.startsWith(ANNOTATION_PREFIX);
  const { fprocess, ...envVars } = Object.fromEntries(
    (Env ?? []).map((entry): [string, string] => {
      const [name = "", ...value] = entry.split("=");
      return [name, value.join("=").replaceAll(BRACES, "{{")];
    }),
  );
  const stated = labelsOf(template)[IMAGE_LABEL];
  return {
    service,
    image: stated && Image.startsWith(`${stated}@`) ? stated : Image,
    envProcess: fprocess,
    envVars,
    labels: Object.fromEntries(labels.filter((label) => !isAnnotation(label))),
    annotations: Object.fromEntries(
      labels.filter(isAnnotation).map(([key, value]) => [key.slice(ANNOTATION_PREFIX.length), value]),
    ),
    secrets: (Secrets ?? []).map(({ File, SecretName }) => File?.Name.replace(SECRET_FOLDER, "") ?? SecretName),
    constraints: template.Placement?.Constraints ?? [],
    limits: resourcesOf(template.Resources?.Limits),
    requests: resourcesOf(template.Resources?.Reservations),
    readOnlyRootFilesystem: ReadOnly ?? false,
  };
}
