import type { Endpoint } from "../support/http-client.ts";

export interface PlatformSettings extends Endpoint {
  readonly type: "openfaas";
  readonly namespace?: string;
}

export interface ReplicaStatus {
  /** Requested. */
  readonly replicas: number;
  /** Serving. */
  readonly ready: number;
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
}
