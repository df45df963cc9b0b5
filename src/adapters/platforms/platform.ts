import type * as z from "zod";
import type { Hazard } from "../../core/observation.ts";
import type { Reservation, Routing } from "../../core/settings.ts";
import { batched } from "../../util/async.ts";
import { Failure } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import type { Endpoint } from "../../util/http-client.ts";
import type { SecretSource } from "../../util/secret.ts";

/** The config's `platform` section. A platform takes whichever of these keys it needs, and may add its own. */
export interface PlatformSettings extends Partial<Endpoint> {
  readonly type: string;
  /** What the functions' names are qualified with in their metrics. */
  readonly namespace?: string;
}

/** Where the OpenFaaS API is: at a gateway, or at a provider that is asked directly. */
export interface GatewaySettings extends Endpoint {
  readonly namespace?: string;
}

/** Where a Docker engine is. */
export interface EngineSettings {
  readonly socket: string;
  /** A socket proxy, used instead of the socket. */
  readonly url?: string;
}

/** What is known of a platform before it is contacted. The optional methods of `Platform` tell the rest. */
export interface Capabilities {
  /** What it scales, in messages. */
  readonly noun: string;
  /** Its OpenFaaS API, if it has one. Functions can then be deployed, and their calls show in its metrics. */
  readonly gateway?: GatewaySettings;
  /** Its swarm manager, if it talks to one. */
  readonly engine?: EngineSettings;
}

/** The kinds of value that a config file holds. A path is relative to that file. */
export interface ValueSchemas {
  readonly url: z.ZodType<string>;
  readonly name: z.ZodType<string>;
  readonly path: z.ZodType<string>;
  readonly secret: z.ZodType<SecretSource>;
}

/** An entry of the table in platforms.ts. */
export interface PlatformDefinition<Settings extends PlatformSettings = PlatformSettings> {
  /** What an editor shows for its `type`. */
  readonly description: string;
  /** The keys of its section besides `type`, each with a description for editors. */
  keys(values: ValueSchemas): z.ZodRawShape;
  capabilities(settings: Settings): Capabilities;
  /** Whatever reads a config loads every definition, so a heavy client is imported only here. */
  create(settings: Settings): Promise<Platform>;
}

/** A function or service, with its labels. */
export interface Labelled {
  readonly name: string;
  readonly namespace?: string;
  readonly image?: string;
  readonly labels: Readonly<Record<string, string>>;
}

export interface ReplicaStatus {
  /** Requested. */
  readonly replicas: number;
  /** Serving. */
  readonly ready: number;
  /** Whether a new version is being rolled out, where the platform tells. */
  readonly rollout?: boolean;
  readonly hazard?: Hazard;
  /** Whether it has no room for a requested replica, where it tells. */
  readonly unplaced?: boolean;
  /** What it sets aside for each replica, where it tells. */
  readonly reservation?: Reservation;
  /** The seconds that a leaving replica gets for its running calls, where it tells. */
  readonly stopGrace?: number;
  /** How calls reach the replicas. Only our own provider tells this, the concurrency and the objective. */
  readonly routing?: Routing;
  /** The calls that one replica is sent at once, if the function states a limit. */
  readonly concurrency?: number;
  /** The seconds after which the router counts a call as late. Null while it has no objective. */
  readonly objective?: number | null;
  /** Whether the router queues async calls, and so counts them from their arrival. */
  readonly queuesAsync?: boolean;
  /** What the operator should know, such as why replicas cannot be placed. Worded the same each time. */
  readonly notices?: readonly string[];
}

/** A node, with all its bytes and cores. */
export interface PlatformNode extends Reservation {
  readonly name: string;
  readonly state: "ready" | "lost" | "drained" | "unknown";
  /** The services that may not run on it. */
  readonly excludes: readonly string[];
  /** What each of the tasks on it reserves. */
  readonly tasks: readonly (Reservation & { readonly service: string })[];
}

/** What the platform held when a write was read back. `message` names the cause and the fix. */
export type ScaleOutcome =
  | { readonly kind: "applied"; readonly replicas: number }
  /** The platform accepted the request but has a limit of its own. */
  | { readonly kind: "clamped"; readonly replicas: number; readonly message: string }
  /** It holds some other count, as when a second scaler writes too. */
  | { readonly kind: "overridden"; readonly replicas: number; readonly message: string };

/** The E of MAPE-K. Methods reject with a `Failure` that names the cause and the fix. */
export interface Platform {
  status(name: string, signal: AbortSignal): Promise<ReplicaStatus>;
  scale(name: string, replicas: number, signal: AbortSignal): Promise<ScaleOutcome>;
  /** Everything that could be a target. */
  labelled(signal: AbortSignal): Promise<Labelled[]>;
  /** Tells the router after how many seconds a call is late. False if no router takes it, as behind a gateway. */
  setObjective?(name: string, seconds: number, signal: AbortSignal): Promise<boolean>;
  /** Its nodes, where it tells. */
  nodes?(signal: AbortSignal): Promise<PlatformNode[]>;
}

/**
 * Lets the reads that begin together share one call of `readAll`. A name that it fails on or leaves out is read alone,
 * so each error is that target's own, and so is its deadline's.
 */
export function readTogether(
  readAll: (names: readonly string[], signal: AbortSignal) => Promise<ReadonlyMap<string, ReplicaStatus>>,
  readOne: Platform["status"],
  limit?: number,
): Platform["status"] {
  const together = batched<{ name: string; signal: AbortSignal }, ReadonlyMap<string, ReplicaStatus> | null>(
    async (reads) => {
      const names = reads.map(({ name }) => name);
      if (names.length === 1) return null;
      return readAll(names, reads[0].signal).catch((error: unknown) => {
        if (error instanceof Failure) return null;
        throw error;
      });
    },
    limit,
  );
  return async (name, signal) => (await together({ name, signal }))?.get(name) ?? readOne(name, signal);
}

/** For a rollout that began after the count was decided. */
export function rolloutRefusal(name: string): Failure {
  return new Failure(`${name} was not scaled, since that would disturb its rollout; wait for the rollout to end`);
}

export function unplacedNotice(name: string, reason: string): string {
  return `replicas of ${name} cannot be placed: ${quote(reason, 200)}; free a node or add one, or lower the service's reservations`;
}
