import type { Hazard } from "../../core/observation.ts";
import type { Reservation, Routing } from "../../core/settings.ts";
import { Failure } from "../../util/errors.ts";
import { quote } from "../../util/format.ts";
import type { Endpoint } from "../../util/http-client.ts";

export interface GatewaySettings extends Endpoint {
  readonly type: "openfaas";
  readonly namespace?: string;
}

export interface SwarmSettings {
  readonly type: "swarm";
  readonly socket: string;
  /** A socket proxy, used instead of the socket. */
  readonly url?: string;
}

/** A function or service, with its labels. */
export interface Labelled {
  readonly name: string;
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

/** For a rollout that began after the count was decided. */
export function rolloutRefusal(name: string): Failure {
  return new Failure(`${name} was not scaled, since that would disturb its rollout; wait for the rollout to end`);
}

export function unplacedNotice(name: string, reason: string): string {
  return `replicas of ${name} cannot be placed: ${quote(reason, 200)}; free a node or add one, or lower the service's reservations`;
}
